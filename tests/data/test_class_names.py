import pytest

from vizbow.data.class_names import sort_class_names


@pytest.mark.parametrize(
    "expected", [("1", "2", "10"), ("-1", "0.25", "0.5", "10"), ("class2", "class10", "dog")]
)
def test_class_names_sort_as_numbers(expected):
    assert sort_class_names(reversed(expected)) == expected
