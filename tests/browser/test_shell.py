"""Links, the recipe panel, presentation and accessibility, which all pages share."""

import json
from pathlib import Path

import psutil
from playwright.sync_api import expect

from tests.support.accessibility import find_serious_violations
from tests.support.browser import run_server


def test_deep_link_into_new_server_shows_its_view(create_session, tmp_path):
    with run_server(tmp_path) as address:
        app = create_session(address)
        app.open_page("histograms", preset="spm", recipe="words=50", image="fish/fish2.webp")
        expect(app.main.get_by_label("Size: 700 bins")).to_be_visible()
        expect(app.main.get_by_label("Histogram of fish/fish2.webp")).to_be_visible()
        port = int(address.rpartition(":")[2])
        endpoints = [entry.laddr for entry in psutil.net_connections() if entry.status == "LISTEN"]
        assert [endpoint.ip for endpoint in endpoints if endpoint.port == port] == ["127.0.0.1"]


def test_view_persists_across_pages_and_browsers(app, create_session):
    app.open_page("images")
    app.main.get_by_role("button", name="fish10.webp").click()
    app.wait_until_idle()
    app.sidebar.get_by_text("bow", exact=True).click()
    app.wait_until_idle()
    app.navigate_to("Keypoints")
    app.locate_canvas("features").click(position={"x": 120, "y": 90})
    app.wait_until_idle()
    assert app.query.keys() == {"collection", "image", "preset", "point"}
    assert (app.query["image"], app.query["preset"]) == ("fish/fish10.webp", "bow")

    other = create_session()
    other.open_page("keypoints", **app.query)
    assert other.capture_canvas("close-up") == app.capture_canvas("close-up")

    app.page.go_back()
    app.wait_until_idle()
    assert app.query.keys() == {"collection", "image", "preset"}
    assert other.capture_canvas("close-up") != app.capture_canvas("close-up")


def test_recipe_is_changed_saved_reset_and_loaded(app):
    app.open_page("images")
    app.sidebar.get_by_text("Words and codes").click()
    words = app.sidebar.get_by_role("spinbutton", name="Words", exact=True)
    words.fill("64")
    words.press("Enter")
    app.wait_until_idle()
    assert app.query["recipe"] == "words=64"
    expect(words).to_be_focused()

    with app.page.expect_download() as download:
        app.sidebar.get_by_role("button", name="Save").click()
    content = Path(download.value.path()).read_bytes()
    assert json.loads(content)["channels"][0]["words"] == 64

    app.sidebar.get_by_role("button", name="Reset").click()
    expect(words).to_have_value("1000")
    app.sidebar.get_by_role("button", name="Load").click()
    file = {"name": "mine.json", "mimeType": "application/json", "buffer": content}
    app.page.locator("[data-testid=stPopoverBody] input[type=file]").set_input_files(file)
    expect(words).to_have_value("64")


def test_start_page_links_to_each_step(app):
    app.open_page()
    expect(app.main.locator(".stage")).to_have_count(6)
    app.locate_canvas("step-words").press("Enter")
    expect(app.main.get_by_role("heading", name="What is a visual word?")).to_be_visible()


def test_presentation_enlarges_font_and_keeps_histograms_in_viewport(app):
    def get_font_size():
        title = app.main.locator(".title").first
        return title.evaluate("(title) => parseFloat(getComputedStyle(title).fontSize)")

    app.open_page("histograms", preset="bow")
    default_size = get_font_size()
    app.sidebar.get_by_text("Presentation").click()
    app.wait_until_idle()
    assert get_font_size() > 1.2 * default_size
    expect(app.main.get_by_role("combobox")).to_have_count(0)
    expect(app.locate_canvas("histograms").last).to_be_in_viewport(ratio=1)


def test_pages_are_accessible_in_both_themes_and_fit_a_tablet(app):
    app.open_page("images", preset="spm")
    for title in ("Images", "Start", "Keypoints", "Words", "Histograms"):
        app.page.set_viewport_size({"width": 1280, "height": 720})
        app.page.emulate_media(color_scheme="light")
        app.navigate_to(title)
        assert find_serious_violations(app) == []
        app.page.set_viewport_size({"width": 820, "height": 1180})
        app.page.emulate_media(color_scheme="dark")
        app.wait_until_idle()
        assert find_serious_violations(app) == []
        assert app.main.evaluate("(main) => main.scrollWidth <= main.clientWidth")
