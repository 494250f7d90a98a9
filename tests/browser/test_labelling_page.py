"""Labelling: from unlabelled photos to a confusion matrix, without leaving the browser."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from vizbow.runtime.paths import SAMPLE_DIRECTORY

PHOTOS = [
    *sorted(SAMPLE_DIRECTORY.glob("fish/*"))[:15],
    *sorted(SAMPLE_DIRECTORY.glob("monuments/*"))[:15],
]


def click_button(app, name, parent=None):
    (parent or app.main).get_by_role("button", name=name).first.click()
    app.wait_until_idle()


def locate_card(app, label):
    name_input = app.page.locator(f'input[value="{label}"]')
    return app.main.locator("[class*=st-key-card-]").filter(has=name_input)


def list_image_names(card):
    return card.locator(".stage").evaluate_all("(stages) => stages.map((s) => s.ariaLabel)")


def test_unlabelled_photos_are_grouped_corrected_and_evaluated(create_session):
    app = create_session(extra_http_headers={"X-Forwarded-For": "192.0.2.1"})
    app.open_page("images", preset="bow", recipe="words=50 max_side=128")
    click_button(app, "Upload")
    app.page.locator("[data-testid=stPopoverBody] input[type=file]").first.set_input_files(PHOTOS)
    app.page.wait_for_url("**collection=upload*")
    app.navigate_to("Predict")
    click_button(app, "Group my photos")
    expect(locate_card(app, "Group 2")).to_be_visible()
    app.main.get_by_label("Number of groups").fill("2")
    app.page.keyboard.press("Enter")
    expect(app.main.get_by_label("Class name")).to_have_count(2)
    app.wait_until_idle()

    fish_names = {path.name for path in PHOTOS[:15]}
    groups = sorted(
        ("Group 1", "Group 2"),
        key=lambda group: len(fish_names.intersection(list_image_names(locate_card(app, group)))),
    )
    for group, label in zip(groups, ("stone", "fish"), strict=True):
        locate_card(app, group).get_by_label("Class name").fill(label)
        app.page.keyboard.press("Enter")
        app.wait_until_idle()
    for source, target in (("stone", "fish"), ("fish", "stone")):
        names = list_image_names(locate_card(app, source))
        misplaced_names = [name for name in names if (name in fish_names) == (target == "fish")]
        for name in misplaced_names:
            app.main.get_by_role("button", name=name, exact=True).click()
            app.wait_until_idle()
        if misplaced_names:
            click_button(app, "Move here", locate_card(app, target))
    fish_images = locate_card(app, "fish").locator(".stage")
    assert set(list_image_names(locate_card(app, "fish"))) == fish_names

    fish_images.first.click()
    app.wait_until_idle()
    click_button(app, "Exclude")
    expect(fish_images).to_have_count(14)
    click_button(app, "Undo")
    expect(fish_images).to_have_count(15)
    click_button(app, "Add", locate_card(app, "fish"))
    extra_photo = SAMPLE_DIRECTORY / "fish" / "fish9.webp"
    locate_card(app, "fish").locator("input[type=file]").set_input_files(extra_photo)
    expect(fish_images).to_have_count(16)
    app.wait_until_idle()

    click_button(app, "Export or reset")
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name="Labels as CSV").click()
    rows = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    expected = {path.name: "fish" if path.name in fish_names else "stone" for path in PHOTOS}
    assert {row["path"]: row["label"] for row in rows} == expected | {"added/fish9.webp": "fish"}
    app.page.keyboard.press("Escape")

    click_button(app, "See the confusion matrix")
    expect(app.locate_canvas("matrices")).to_have_count(3)
    click_button(app, "Export")
    expect(app.page.get_by_text("vizbow evaluate labelled-images.zip").first).to_be_visible()
