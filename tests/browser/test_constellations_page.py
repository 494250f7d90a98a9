from playwright.sync_api import expect

from tests.support.accessibility import find_serious_violations
from tests.support.drawings import select_test_items

FILE_INPUT = "[data-testid=stPopoverBody] input[type=file]"


def test_held_sliders_redraw_and_an_upload_survives_every_choice(app):
    app.open_page("constellations", preset="bow")
    assert [app.locate_canvas(key).count() for key in ("chart", "matches")] == [1, 6]
    assert find_serious_violations(app) == []
    for name, query_key in (("rotation", "turn"), ("scale", "zoom"), ("cover", "cover")):
        before = app.capture_canvas("matches")[0]
        app.drag_slider(name, 0.2)
        assert app.capture_canvas("matches")[0] != before
        assert query_key not in app.query
        app.page.mouse.up()
        app.page.wait_for_url(f"**{query_key}=*")
        app.wait_until_idle()

    app.main.get_by_role("button", name="Upload").click()
    path = select_test_items("car", 1)[0].path
    app.page.locator(FILE_INPUT).set_input_files(path)
    expect(app.main).to_contain_text(f"{path.name}: No face found")
    app.page.keyboard.press("Escape")
    app.main.get_by_text("car", exact=True).click()
    app.wait_until_idle()
    app.sidebar.get_by_text("Presentation").click()
    app.wait_until_idle()
    expect(app.locate_canvas("matches")).to_have_count(1)
    expect(app.main).to_contain_text("parts found")
    assert (app.query["collection"], app.query["preset"]) == ("samples", "bow")
