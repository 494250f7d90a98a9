"""The Lessons page, as a student, a lecturer and a teacher use it."""

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import find_serious_violations

MARKUP_LESSON = """
title = "![t](/from-the-title.png) **bold**"
summary = "<img src=/from-the-summary.png>"
image = "{image}"
preset = "spm"
settings = "words=150 max_side=320"

[[steps]]
question = "<img src=/from-the-question.png>"
text = "![t](/from-the-text.png) $x$"
choices = ["`![t](/from-a-choice.png)", "<b>no</b>"]
answer = "<b>no</b>"
claim = "<style>* {{ background: url(/from-the-claim.png) }}</style>"
explanation = "<iframe src=/from-the-explanation></iframe>"
evidence = "histograms"
against = "shuffled"
cases = [{{ name = "<img src=/from-a-case.png>" }}, {{ name = "![t](/from-b.png)" }}]
check = ["A.apart > 0"]
"""


def click_button(app, label):
    app.main.get_by_role("button", name=label).first.click()
    app.wait_until_idle()


def locate_headline(app):
    return app.main.get_by_role("heading", level=1)


def test_changed_controls_fail_the_checks_until_the_step_is_restored(app):
    app.open_page("lessons")
    assert app.locate_canvas("lessons").count() == 13
    assert find_serious_violations(app) == []
    app.locate_canvas("lessons").nth(1).click()
    expect(locate_headline(app)).to_contain_text("What happens to the histogram?")
    app.wait_until_idle()
    assert (app.query["preset"], app.query["image"]) == ("bow", "monuments/colosseum.webp")
    assert app.locate_canvas("lesson-figure").count() == 2
    assert find_serious_violations(app) == []

    click_button(app, "It is scrambled")
    expect(locate_headline(app)).to_have_text("Shuffle the patches, and the histogram stays")
    expect(app.main).to_contain_text("The answer is “Nothing”")
    assert find_serious_violations(app) == []
    app.main.get_by_text("Formulas and code").click()
    expect(app.main).to_contain_text("def compute_scaled_distance")

    app.main.get_by_role("link", name="Explore this").click()
    expect(locate_headline(app)).to_contain_text("levels")
    app.wait_until_idle()
    expect(app.sidebar).to_contain_text("words=150")
    app.sidebar.get_by_text("spm", exact=True).click()
    app.wait_until_idle()
    app.navigate_to("Lessons")
    expect(app.main).to_contain_text("These numbers do not bear the claim out")
    expect(locate_headline(app)).to_contain_text("What happens to the histogram?")
    click_button(app, "Restore the step")
    expect(locate_headline(app)).to_have_text("Shuffle the patches, and the histogram stays")


def test_presentation_works_by_keyboard_and_its_url_reproduces_the_frame(create_session):
    app = create_session(color_scheme="dark")
    app.open_page("lessons", lesson="1-words", present=1)
    expect(locate_headline(app)).to_contain_text("k-means")
    app.wait_until_idle()
    app.page.keyboard.press("PageDown")
    slider = app.page.get_by_role("slider", name="Round")
    slider.wait_for()
    app.wait_until_idle()
    expect(app.main.get_by_role("table")).to_be_in_viewport(ratio=1)
    assert find_serious_violations(app) == []
    first_frame = app.capture_canvas("lesson-figure")
    slider.press("ArrowRight")
    app.page.wait_for_url("**frame=1**")
    app.wait_until_idle()
    assert all(
        a != b for a, b in zip(first_frame, app.capture_canvas("lesson-figure"), strict=True)
    )

    student = create_session(color_scheme="dark")
    student.open_page("lessons", **app.query)
    assert student.capture_canvas("lesson-figure") == app.capture_canvas("lesson-figure")

    app.main.get_by_role("button", name="Play").press("Enter")
    expect(slider).not_to_have_value("1")
    app.page.keyboard.press("PageDown")
    expect(locate_headline(app)).to_contain_text("have in common?")
    app.wait_until_idle()
    assert app.query["step"] == "2"
    assert "guess" not in app.query


@pytest.fixture
def lesson_directory(vizbow_home):
    (directory := vizbow_home / "lessons").mkdir(exist_ok=True)
    yield directory
    for file in directory.iterdir():
        file.unlink()


def test_lesson_text_is_escaped_and_an_invalid_file_affects_no_other(app, lesson_directory):
    (lesson_directory / "markup.toml").write_text(MARKUP_LESSON.format(image="fish/fish1.webp"))
    (lesson_directory / "bad-image.toml").write_text(
        MARKUP_LESSON.format(image="![t](/from-a-name.png)")
    )
    (lesson_directory / "typo.toml").write_text(
        MARKUP_LESSON.format(image="").replace("check", "chek")
    )
    app.open_page("lessons")
    expect(app.main).to_contain_text('typo.toml, step 1: there is no key "chek"')
    assert app.locate_canvas("lessons").count() == 15

    app.open_page("lessons", lesson="bad-image")
    expect(app.main).to_contain_text("bad-image.toml, step 1: samples has no image")
    click_button(app, "Lessons")
    app.locate_canvas("lessons").last.click()
    expect(locate_headline(app)).to_have_text("<img src=/from-the-question.png>")
    expect(app.main).to_contain_text("![t](/from-the-text.png) $x$")
    click_button(app, "![t](/from-a-choice.png)")
    expect(app.main).to_contain_text("<iframe src=/from-the-explanation></iframe>")
    expect(app.main.get_by_role("table")).to_contain_text("<img src=/from-a-case.png>")
    assert [url for url in app.requests if "/from-" in url] == []
