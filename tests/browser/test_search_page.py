"""Drawing the box of the Search page, with each kind of input."""

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import find_serious_violations
from vizbow.data.synthetic.posters import IMAGE_SIZE


def get_box(app):
    app.wait_until_idle()
    return [int(value) for value in app.query["box"].split(",")]


def test_mouse_touch_and_keyboard_draw_the_box_and_a_result_opens_its_matches(create_session):
    app = create_session(has_touch=True)
    app.open_page("search")
    canvas, (width, height) = app.locate_canvas("query"), IMAGE_SIZE
    bounds = canvas.bounding_box()

    def get_point(x, y):
        return {"x": bounds["x"] + x * bounds["width"], "y": bounds["y"] + y * bounds["height"]}

    app.page.mouse.move(**get_point(0.7, 0.8))
    app.page.mouse.down()
    app.page.mouse.move(**get_point(0.2, 0.3), steps=2)
    app.page.mouse.up()
    expected = [0.2 * width, 0.3 * height, 0.7 * width, 0.8 * height]
    assert get_box(app) == pytest.approx(expected, abs=3)

    devtools = app.page.context.new_cdp_session(app.page)
    for kind, points in (("Start", [(0.1, 0.2)]), ("Move", [(0.6, 0.7)]), ("End", [])):
        event = {"type": f"touch{kind}", "touchPoints": [get_point(*point) for point in points]}
        devtools.send("Input.dispatchTouchEvent", event)
    left, top, right, bottom = box = get_box(app)
    assert box == pytest.approx([0.1 * width, 0.2 * height, 0.6 * width, 0.7 * height], abs=3)

    for key in ("ArrowRight", "Shift+ArrowDown", "Enter"):
        canvas.press(key)
    step = width / 25
    assert get_box(app) == pytest.approx([left + step, top, right + step, bottom + step], abs=1)

    app.locate_canvas("results").nth(2).click()
    expect(app.main.get_by_role("heading", name="Result 3:")).to_be_visible()
    app.wait_until_idle()
    assert app.query["result"] in app.locate_canvas("results").nth(2).get_attribute("aria-label")
    assert find_serious_violations(app) == []
