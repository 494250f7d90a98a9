"""The Search page without a browser."""

import re

import pytest

from tests.support.app_test import assert_page_complete, get_canvas_text, get_messages, open_page

pytestmark = pytest.mark.xdist_group("lessons")


def get_summary(app):
    return next(block.value for block in app.markdown if re.search("verified|by sim", block.value))


def test_page_opens_on_the_posters_and_keeps_the_view():
    view = {"collection": "samples", "image": "fish/fish1.webp", "preset": "spm"}
    app = open_page("search", **view)
    assert_page_complete(app)
    assert "Rank 1, right: test/colosseum/" in get_canvas_text(app)
    next(button for button in app.button if button.label == "Next image").click().run()
    expected = view | {"wall": "test/colosseum/002.jpg"}
    assert {name: app.query_params[name] for name in expected} in (
        expected,
        {name: [value] for name, value in expected.items()},
    )


def test_switch_shows_the_change_of_ranks_and_of_average_precision():
    app = open_page("search", off="verification")
    assert ", was " not in get_canvas_text(app)
    app.toggle(key="switch-signatures").set_value(False).run()
    before, after = map(float, re.search(r"([\d.]+) → ([\d.]+)", get_summary(app)).groups())
    assert before > after
    assert "Signatures off" in get_summary(app)
    assert ", was " in get_canvas_text(app)


@pytest.mark.parametrize("box", ["1,2,3", "a,b,c,d", "9,9,3,3", "900,900,950,950", "nan,0,9,9"])
def test_invalid_box_in_a_link_gives_the_default_and_a_message(box):
    app = open_page("search", box=box)
    assert "link's box" in get_messages(app)
    assert "AP" in get_summary(app)
