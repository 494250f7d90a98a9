"""Links are a public interface: each must keep showing the same view."""

from urllib.parse import parse_qsl

import pytest

from tests.support.app_test import get_canvas_text, get_messages, get_visible_text, open_page
from vizbow.runtime.paths import TOP_LEVEL

SMALL = "recipe=words%3D24+max_side%3D128"
TWO_CHANNELS = 'recipe={"channels":[{"words":8},{"words":12,"features":"colour"}],"max_side":96}'
EXPECTED_TEXTS = {
    f"start?{SMALL}&image=fish/fish2.webp": ["119 patches", "among 24 words", "fish `, rightly"],
    f"start?{SMALL}&image=fish/fish2.webp&seed=3&train=1": ["having trained on this image"],
    f"images?{SMALL}&class=tools&part=test&seed=2": ["hammer1.webp", "screwDriver2.webp"],
    f"keypoints?{SMALL}&image=fish/fish2.webp&scale=16&point=7&turn=400": [
        "Angles of 240 features",
        "This patch: 69",
        "moved by 0.81",
    ],
    f"keypoints?{SMALL}&preset=constellations&present=1": ["Angles of 135 features"],
    f"words?{SMALL}&point=7&paint=none": ["Word 16 in the", "16 of 151 features favour word 16"],
    f"words?{SMALL}&word=5&paint=patches": ["Word 5 in the", "Patch of energy/dam3.webp"],
    f"histograms?{SMALL}&preset=spm&pair=2&word=3": [
        "Size: 336 bins",
        "Same class: monuments/colosseum.webp, where 5 features vote for word 3",
    ],
    f"histograms?{SMALL}&moved=1": ["Size: 24 bins", "arcDeTriomphe.webp, shifted"],
    f"histograms?{TWO_CHANNELS}&channel=1": ["Size: 12 bins", "52 features vote for word 10"],
    f"predict?{SMALL}": ["fish/fish11.webp", "Why “` energy `” and not “` fish `”"],
    f"predict?{SMALL}&image=fish/fish2.webp&picture=upload&reason=word-1-3": [
        "Why “` fish `” and not “` monuments `”",
        "Word 3 in this image",
    ],
}


@pytest.mark.parametrize("link", EXPECTED_TEXTS)
def test_link_shows_its_view(link):
    page, _, query_text = link.partition("?")
    query = dict(parse_qsl(query_text))
    app = open_page(page, **query)
    text = get_visible_text(app) + get_canvas_text(app)
    assert [expected for expected in EXPECTED_TEXTS[link] if expected not in text] == []
    assert query.items() <= app.query_params.items()


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"recipe": "alpha=7"}, "alpha"),
        ({"recipe": '{"channels":[{"wo'}, "cut short"),
        ({"preset": "nothing"}, "no preset"),
        ({"seed": "-1"}, "seed"),
        ({"image": "missing.png"}, "not in the collection"),
        ({"collection": "saved:nothing"}, "saved here"),
        ({"collection": "upload:../.."}, "not in your workspace"),
        ({"collection": str(TOP_LEVEL / "sample_data" / "fish")}, "cannot open a directory"),
    ],
)
def test_invalid_link_shows_message_and_defaults(query, cause):
    app = open_page("images", **query)
    assert cause in get_messages(app)
    assert app.selectbox("collection").value == "samples"
    assert list(app.query_params) == ["collection"]


def test_out_of_range_or_malformed_parameter_uses_default():
    recipe = "words=24 max_side=128"
    expected = open_page("words", recipe=recipe).number_input("word").value
    app = open_page("words", recipe=recipe, word="24", point="first")
    assert app.number_input("word").value == expected
    assert "point" in get_messages(app)


@pytest.mark.parametrize(
    ("widget_key", "value", "expected_reset"),
    [
        ("collection", None, {"image", "point", "word", "pair", "class", "gallery", "train"}),
        ("image", "fish/fish3.webp", {"point"}),
        ("more-presets", "vlad", {"recipe", "channel", "point", "word"}),
    ],
)
def test_change_resets_parameters_of_all_pages(
    widget_key, value, expected_reset, edge_case_collection
):
    query = dict.fromkeys(("point", "word", "pair", "gallery", "train", "turn", "moved"), "1")
    query |= {"image": "fish/fish2.webp", "class": "fish", "recipe": "max_side=96", "channel": "0"}
    menu = open_page("images", **query).selectbox(widget_key)
    app = menu.select(value or edge_case_collection).run()
    assert query.keys() - app.query_params.keys() == expected_reset
