import pytest

from vizbow.errors import InputError
from vizbow.recipe.overrides import apply_overrides, format_settings, parse_overrides
from vizbow.recipe.presets import find_nearest_preset, format_recipe_name, get_preset, load_presets
from vizbow.storage.recipe_format import parse_recipe, serialize_recipe


@pytest.mark.parametrize(
    ("name", "cell_count"),
    {
        "bow": 1,
        "scc": 1,
        "spm": 14,
        "semi-spatial": 6,
        "sparse-spm": 30,
        "angle-coded": 1,
        "angle-pyramid": 31,
        "angle-spm": 45,
        "colour-pyramid": 6,
    }.items(),
)
def test_presets_have_the_papers_sizes(name, cell_count):
    assert get_preset(name).channels[0].stages.cell_count == cell_count


def test_the_four_grey_presets_differ_only_in_their_cues():
    no_cues = {"coded": "", "pyramids": ""}
    assert {
        apply_overrides(get_preset(name), no_cues) for name in ("scc", "spm", "semi-spatial")
    } == {get_preset("bow")}


def test_override_applies_to_every_channel_unless_one_is_numbered():
    recipe = apply_overrides(
        get_preset("paper-flowers"), {"words": "50", "2.alpha": "0.1", "levels": "1,4"}
    )
    assert [channel.words for channel in recipe.channels] == [50, 50]
    assert [channel.alpha for channel in recipe.channels] == [0.5, 0.1]
    assert [channel.stages.cell_count for channel in recipe.channels] == [5, 1]


@pytest.mark.parametrize("name", load_presets())
def test_recipe_round_trips_through_file_text_and_name(name):
    recipe = apply_overrides(
        get_preset(name), {"1.words": 77, "pyramids": "angle:2;y:1,3", "max_side": 99}
    )
    assert parse_recipe(serialize_recipe(recipe)) == recipe
    assert apply_overrides(get_preset(name), format_settings(recipe)) == recipe
    base, overrides = find_nearest_preset(recipe)
    assert apply_overrides(get_preset(base), overrides) == recipe
    assert format_recipe_name(get_preset(name)) == name


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"wrods": "5"}, 'Did you mean "words"'),
        ({"words": "many"}, "words is 'many'"),
        ({"words": "9000000"}, "less than or equal to 50000"),
        ({"alpha": "0,5"}, "alpha is '0,5'"),
        ({"alpha": "nan"}, "alpha is 'nan'"),
        ({"coded": "x,z"}, "coded is 'z'"),
        ({"coding": "sift"}, "coding is 'sift', but it should be one of hard, soft"),
        ({"3.words": "5"}, 'no channel "3"'),
        ({"constellations": "5"}, "need features=keypoints"),
        ({"words": "50000", "pyramids": "x,y:32"}, "the limit is 2,000,000"),
    ],
)
def test_invalid_override_is_named_in_the_error(overrides, message):
    with pytest.raises(InputError, match=message):
        apply_overrides(get_preset("scc"), overrides)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_recipe_file_is_read_with_bom_and_crlf(encoding):
    text = serialize_recipe(get_preset("spm")).decode().replace("\n", "\r\n")
    assert parse_recipe(text.encode(encoding)) == get_preset("spm")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ("vizbow-recipe", "vizbow-run", "not a recipe file"),
        ('"beta"', '"alpha"', '"alpha" is given twice'),
        ('"beta"', '"betta"', 'no setting "betta"'),
        ("0.3,", "0.3,,", "line"),
    ],
)
def test_damaged_recipe_file_error_names_the_cause(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_recipe(serialize_recipe(get_preset("scc")).decode().replace(old, new).encode())


@pytest.mark.parametrize(
    ("preset_name", "assignment", "name"),
    [
        ("spm", "levels=1,2", "spm levels=1,2"),
        ("bow", "pyramids=y:2", "bow pyramids=y:2"),
        ("angle-pyramid", "levels=4", "angle-pyramid levels=4"),
        ("angle-spm", "levels=2", "angle-invariant pyramids=angle:2;x,y:2"),
    ],
)
def test_recipe_is_named_after_the_nearest_preset(preset_name, assignment, name):
    assert (
        format_recipe_name(apply_overrides(get_preset(preset_name), parse_overrides([assignment])))
        == name
    )
