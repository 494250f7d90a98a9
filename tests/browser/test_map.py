from playwright.sync_api import expect


def test_map_selects_picks_and_animates(app):
    app.open_page("images", view="map")
    stage = app.locate_canvas("map")
    box = stage.bounding_box()
    corners = [(0.005, 0.01), (0.5, 0.01), (0.5, 0.99), (0.005, 0.99)]
    for index, (x, y) in enumerate(corners):
        app.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if index == 0:
            app.page.mouse.down()
    app.page.mouse.up()
    expect(app.main.get_by_text("images selected")).to_be_visible()

    stage.press("Escape")
    expect(app.main.get_by_text("images selected")).to_be_hidden()
    stage.press("ArrowRight")
    name = app.page.locator(".st-key-map .tip").inner_text().partition(" · ")[0]
    stage.press("Enter")
    app.wait_until_idle()
    assert app.query["image"] == name

    stage.evaluate("""(stage) => new MutationObserver(() => {
        if (stage.ariaBusy) stage.dataset.animated = "yes";
    }).observe(stage, { attributeFilter: ["aria-busy"] })""")
    app.page.get_by_role("slider", name="alpha").press("Home")
    expect(stage).to_have_attribute("data-animated", "yes")
