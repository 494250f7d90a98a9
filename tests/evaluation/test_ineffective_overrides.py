import pytest

from vizbow.evaluation.ineffective_overrides import find_ineffective_overrides
from vizbow.recipe.presets import get_preset


@pytest.mark.parametrize(
    ("preset_name", "overrides", "expected_keys"),
    [
        ("scc", {"levels": "1,2", "alpha": 0.3}, ["levels"]),
        ("scc", {"levels": "1,2", "pyramids": "x"}, []),
        ("scc", {"coded": "none", "alpha": 0.3, "parts": 3}, ["alpha", "parts"]),
        ("constellations", {"features": "sift", "constellations": 0}, []),
    ],
)
def test_only_removable_overrides_are_reported(preset_name, overrides, expected_keys):
    assert list(find_ineffective_overrides(get_preset(preset_name), overrides)) == expected_keys


def test_override_that_affects_one_variation_is_not_reported():
    variations = [{"coded": "none"}, {"coded": "x"}]
    assert find_ineffective_overrides(get_preset("bow"), {"alpha": 0.3}, variations[:1])
    assert not find_ineffective_overrides(get_preset("bow"), {"alpha": 0.3}, variations)
