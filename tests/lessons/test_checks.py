import pytest

from vizbow.lessons.checks import parse_check
from vizbow.metrics.intervals import Interval

MEASUREMENTS = [{"x": Interval(0.5, 0.3, 0.7)}, {"x": 7}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A.x > 0.4", True),
        ("A.x.low > 0.4", False),
        ("A.x.high<=.7", True),
        ("A.x.width = 0.4", True),
        ("B.x = 14 * A.x", True),
        ("B.x < 14*A.x.low", False),
        ("-1 >= B.x", False),
        ("B.missing >= 0", False),
    ],
)
def test_check_compares_terms(text, expected):
    assert parse_check(text, 2, ["x", "missing"]).is_satisfied(MEASUREMENTS) is expected


def test_check_formats_its_values():
    assert parse_check("B.x < 14*A.x.low", 2, ["x"]).format_values(MEASUREMENTS) == "7 < 4.2"
