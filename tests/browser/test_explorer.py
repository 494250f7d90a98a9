"""The keypoints, words and histograms pages, by pointer and by keyboard."""

import re

from playwright.sync_api import expect


def is_highlighted(panel):
    return panel.locator("canvas").nth(1).is_visible()


def test_alpha_preview_redraws_histograms_and_matches_stored_value(app):
    app.open_page("histograms", recipe="words=200")
    before = app.capture_canvas("histograms")
    app.drag_slider("alpha", 0.2)
    dragged = app.capture_canvas("histograms")
    assert all(dragged[bars] != before[bars] for bars in (1, 4, 7))
    assert "alpha" not in app.query["recipe"]

    app.page.mouse.up()
    app.wait_until_idle()
    assert re.search(r"alpha=0\.[12]", app.query["recipe"])
    assert app.capture_canvas("histograms")[1::3] == dragged[1::3]

    app.page.get_by_role("button", name="6/11").click()
    app.wait_until_idle()
    assert "alpha=0.59" in app.query["recipe"]


def test_levels_add_bins_and_bins_and_features_highlight_each_other(app):
    app.open_page("histograms", preset="bow", recipe="words=4000")
    app.main.get_by_text("1, 2, 3, 4").click()
    expect(app.main.get_by_label("Size: 120,000 bins")).to_be_visible()
    app.wait_until_idle()
    expect(app.locate_canvas("cells")).to_have_count(3)

    photo, bars = app.locate_canvas("histograms").nth(0), app.locate_canvas("histograms").nth(1)
    assert not is_highlighted(photo)
    bars.press("ArrowUp")
    assert is_highlighted(photo)
    word = re.search(r"word (\d+)", app.main.locator(".tip").nth(1).inner_text())[1]
    unzoomed = app.capture_canvas("histograms")
    bars.press("+")
    assert app.capture_canvas("histograms")[4] != unzoomed[4]
    bars.press("Enter")
    app.wait_until_idle()
    assert app.query["word"] == word

    bars.blur()
    assert not is_highlighted(bars)
    photo.hover()
    assert is_highlighted(bars)


def test_rotation_changes_the_upright_descriptor_and_not_the_normalised_one(app):
    app.open_page("keypoints")
    app.drag_slider("rotation", 0.2)
    captions = app.page.locator(".st-key-close-up .caption").all_inner_texts()
    upright, normalised = (float(caption.split()[-1]) for caption in captions[1:])
    assert upright > 0.5
    assert normalised < upright / 3


def test_keyboard_selects_keypoint(app):
    app.open_page("keypoints")
    points = []
    for keys in (["ArrowRight", "Enter"], ["ArrowRight", "Enter"]):
        for key in keys:
            app.locate_canvas("features").press(key)
        app.wait_until_idle()
        points.append(int(app.query["point"]))
    assert points[1] == points[0] + 1


def test_click_selects_word_with_its_codes_and_patch_images(app):
    app.open_page("words")
    before = app.capture_canvas("patches")
    app.locate_canvas("painted").click(position={"x": 150, "y": 250})
    word = re.fullmatch(r"word (\d+)", app.page.locator(".st-key-painted .tip").inner_text())[1]
    expect(app.main.get_by_role("heading", name=f"Word {word} in")).to_be_visible()
    app.wait_until_idle()
    assert app.capture_canvas("patches") != before

    hard, soft, sparse = app.capture_canvas("codes")
    app.drag_slider("sigma multiplier", 0.8)
    after = app.capture_canvas("codes")
    assert (after[0] == hard, after[1] == soft, after[2] == sparse) == (True, False, True)
    app.page.mouse.up()
    app.wait_until_idle()

    patch = app.locate_canvas("patches").nth(1)
    name = patch.get_attribute("aria-label").removeprefix("Patch of ")
    patch.click()
    app.wait_until_idle()
    assert (app.query["image"], app.query["word"]) == (name, word)

    app.main.get_by_text("Formulas and code").click()
    expect(app.main.get_by_text("def assign_soft")).to_be_visible()
    expect(app.main.locator(".katex-error")).to_have_count(0)
