import pytest

from tests.support.app_test import (
    assert_no_exception,
    assert_page_complete,
    get_canvas_text,
    get_messages,
    get_visible_text,
    open_page,
)
from vizbow.storage.workspace import Workspace
from vizbow.ui.views.constellations.pictures import adapt_live_count

PAIR_QUERY = {"preset": "constellations", "recipe": "words=24 constellations=20 max_side=128"}
OBJECT_QUERY = {"preset": "objects", "recipe": "words=32 object_parts=100 max_side=128"}


def select_option(app, name, value):
    return assert_no_exception(app.button_group(f"constellations-{name}").set_value(value).run())


def get_query(app):
    return app.session_state["query-values"]


def save_collection(name, directory):
    return f"saved:{Workspace.for_owner().names.add(name, str(directory))}"


def test_page_opens_on_the_teaching_set_and_keeps_the_visitors_view():
    query = {"collection": "samples", "preset": "spm", "image": "fish/fish1.webp", "class": "fish"}
    app = open_page("constellations", **query)
    assert_page_complete(app)
    assert get_canvas_text(app).count('"caption": "No face found"') == 0
    assert " parts found" in get_canvas_text(app)
    for name, value in (("object", "house"), ("learned-on", "caltech"), ("section", "growth")):
        assert_page_complete(select_option(app, name, value))
        assert get_query(app).items() >= query.items()
    assert "without their photos" in get_messages(app)


def test_released_link_shows_its_pair_and_controls_keep_the_recipe(photos):
    query = PAIR_QUERY | {
        "collection": save_collection("pairs", photos),
        "image": "fish/fish1.webp",
    }
    pose = {"overlay": "class", "turn": "40", "zoom": "1.2", "cover": "10", "class": "tools"}
    app = open_page("constellations", constellation="3", **query, **pose)
    assert_page_complete(app)
    assert app.number_input("constellation-number").value == 3
    assert app.button_group("constellations-object").value == "tools"
    assert "fish1.webp: " in get_canvas_text(app)
    assert select_option(app, "overlay", "one").number_input("constellation-number").value == 3
    for name, value in (("members", 3), ("ranking", "frequent"), ("object", "fish")):
        assert_page_complete(select_option(app, name, value))
        assert get_query(app).items() >= query.items()
    assert " size. Word" in get_canvas_text(app)


def test_class_without_a_stable_arrangement_gets_no_chart():
    app = open_page("constellations", classes="energy", **OBJECT_QUERY)
    assert "has no stable arrangement" in get_messages(app)
    assert "Circles" not in get_canvas_text(app)


def test_unlabelled_images_are_one_class_for_objects_and_borrow_pairs(photos):
    collection = save_collection("unlabelled", photos / "monuments")
    app = open_page("constellations", collection=collection, **OBJECT_QUERY)
    assert app.button_group("constellations-object").value == "monuments"
    app = open_page("constellations", collection=collection, **PAIR_QUERY)
    assert "learned on the samples" in get_visible_text(app)


@pytest.mark.parametrize(
    ("count", "seconds", "expected"), [(6, 0.15, 6), (6, 0.24, 4), (1, 0.9, 1), (3, 0.06, 4)]
)
def test_live_image_count_follows_the_frame_time(count, seconds, expected):
    assert adapt_live_count(count, seconds) == expected
