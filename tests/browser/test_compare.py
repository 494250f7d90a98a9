"""The Compare and Predict pages in Chromium."""

import io
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.accessibility import find_serious_violations
from tests.support.browser import run_server
from tests.support.runs import MARKUP_CLASS_NAMES, create_markup_named_files, create_run, encode_png
from vizbow.data.collection import Item
from vizbow.data.loader import open_collection
from vizbow.jobs.queue import cancel_job, list_jobs
from vizbow.storage.model_format import load_model
from vizbow.storage.workspace import Workspace

SMALL_RECIPE = "words=60 max_side=128"


def wait_for_canvas(session, key):
    expect(session.locate_canvas(key).first).to_be_visible(timeout=120_000)
    session.wait_until_idle()


def press_keys(session, panel, *keys):
    for key in keys:
        panel.press(key)
    session.wait_until_idle()


def download_file(session, button):
    with session.page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_bytes()


def test_deep_link_and_keyboard_navigation_from_cell_to_patches(create_session, tmp_path):
    with run_server(tmp_path) as address:
        app = create_session(address)
        app.page.goto(f"{address}/compare")
        wait_for_canvas(app, "matrices")
        assert app.locate_canvas("matrices").count() == 3
        expect(app.main).to_contain_text("paired on the same 60 test images")

        press_keys(
            app,
            app.locate_canvas("matrices").first,
            "ArrowDown",
            "ArrowDown",
            "ArrowRight",
            "Enter",
        )
        assert app.query["cell"] == "a-1-1"
        expect(app.main).to_contain_text(f"A finds fish in {app.locate_canvas('cases').count()} of")
        press_keys(app, app.locate_canvas("cases").nth(1), "Enter")
        wait_for_canvas(app, "training-patches")
        expect(app.main).to_contain_text("Why A rightly says “fish”")
        expect(app.locate_canvas("evidence").first).to_be_in_viewport()
        initial_patches = app.capture_canvas("training-patches")
        press_keys(app, app.locate_canvas("reasons").nth(5), "Enter")
        assert app.capture_canvas("training-patches") != initial_patches
        assert find_serious_violations(app) == []

        second_session = create_session(address)
        second_session.open_page("compare", **app.query)
        assert second_session.capture_canvas("training-patches") == app.capture_canvas(
            "training-patches"
        )
        second_session.main.get_by_text("Formulas and code").click()
        expect(second_session.main).to_contain_text("def compute_paired_gain")


def test_job_survives_reload_and_can_be_cancelled(app):
    app.open_page("compare", tab="sweep", vary2="words", **{"words-values": "3000 4000 5000 6000"})
    app.main.get_by_role("button", name="Sweep").click()
    expect(app.main.get_by_role("progressbar")).to_be_visible()
    job = list_jobs(Workspace.for_owner())[0]
    try:
        app.page.reload()
        expect(app.main).to_contain_text(" left")
        app.main.get_by_role("button", name="Cancel").click()
        expect(app.main).to_contain_text("Cancelled.")
        assert job.find_process() is None
    finally:
        cancel_job(job)


def test_matrix_of_100_classes_supports_tooltips_and_zoom(app):
    true_classes = np.repeat(np.arange(100), 4)
    predictions = np.where((true_classes == 97) & (np.arange(400) % 4 > 0), 12, true_classes)
    a, b = (
        Workspace.for_owner().save_run(create_run(true_classes, classes))
        for classes in (true_classes, predictions)
    )
    app.open_page("compare", a=f"run:{a.id}", b=f"run:{b.id}")
    matrix, tooltip = (
        app.locate_canvas("matrices").nth(1),
        app.page.locator(".st-key-matrices .tip").nth(1),
    )
    press_keys(app, matrix, "ArrowDown")
    expect(tooltip).to_have_text("true class 97, predicted class 12: 3")
    expect(app.main).to_contain_text("say where they are")

    app.main.get_by_text("All 100 classes").click()
    expect(app.main).to_contain_text("Zoom in for names")
    app.wait_until_idle()
    unzoomed = app.capture_canvas("matrices")
    press_keys(app, matrix, "ArrowDown", "+", "+", "ArrowDown", "Enter")
    assert app.query["cell"] == "b-98-12"
    assert app.capture_canvas("matrices")[0] != unzoomed[0]


def test_class_names_are_escaped_on_page_and_in_exports(app):
    collection_key = Workspace.for_owner().add_upload(create_markup_named_files())
    app.open_page(
        "compare", collection=collection_key, recipe=SMALL_RECIPE, a="recipe", tab="precision"
    )
    wait_for_canvas(app, "cases")
    app.locate_canvas("cases").first.click()
    wait_for_canvas(app, "reasons")
    title = app.main.locator(".js-plotly-plot .gtitle").text_content()
    assert title.removeprefix("Precision and recall of ") in MARKUP_CLASS_NAMES
    question = app.main.get_by_role("heading", name="Why").inner_text()
    assert sum(f"“{name}”" in question for name in MARKUP_CLASS_NAMES) == 2

    app.main.get_by_role("button", name="Export").first.click()
    menu = app.page.get_by_test_id("stPopoverBody")
    assert b"**x**" in download_file(app, menu.get_by_role("button", name="SVG").last)
    assert b'"\'=1+1"' in download_file(app, menu.get_by_role("button", name="CSV").last)
    expect(menu).to_contain_text("--preset scc --set words=60 --set max_side=128")
    assert find_serious_violations(app) == []


def test_run_is_exported_deleted_and_imported(app):
    workspace = Workspace.for_owner()
    run = workspace.save_run(create_run([0, 1, 1], [0, 1, 0], name="<b>**mine**", collection="<i>"))
    app.open_page("compare", tab="runs", **{"runs-on": "<i>"})
    expect(app.main.get_by_role("table")).to_contain_text("<b>**mine**75.0")
    assert find_serious_violations(app) == []
    content = download_file(app, app.main.get_by_role("button", name="Run file"))
    app.main.get_by_role("button", name="Delete").click()
    app.page.get_by_role("button", name="Delete this run").click()
    expect(app.main).not_to_contain_text("**mine**")

    app.main.get_by_role("button", name="Import").click()
    file_input = app.page.get_by_test_id("stPopoverBody").locator("input[type=file]")
    file_input.set_input_files(
        {"name": "run.json", "mimeType": "application/json", "buffer": content}
    )
    expect(app.main.get_by_role("table")).to_contain_text("<b>**mine**")
    assert run.id in [stored.id for stored in workspace.list_runs()]


@pytest.mark.parametrize("delay_ms", [0, 300])
def test_double_click_deletes_one_run_and_restores_it_after_reload(app, delay_ms):
    workspace, classes = Workspace.for_owner(), ("a", "b")
    run_ids = {
        workspace.save_run(
            create_run([0, 1], [0, 1], classes, "run", 1000 + delay_ms, "twice", words=words)
        ).id
        for words in (10, 20, 30)
    }

    def count_runs():
        return len(run_ids & {run.id for run in workspace.list_runs()})

    app.open_page("compare", tab="runs", **{"runs-on": "twice"})
    app.main.get_by_role("button", name="Delete").click()
    app.page.get_by_role("button", name="Delete this run").dblclick(delay=delay_ms)
    app.wait_until_idle()
    assert count_runs() == 2
    app.open_page("compare", tab="runs")
    app.main.get_by_role("button", name="Trash").click()
    app.page.get_by_test_id("stPopoverBody").get_by_role("button", name="Restore").first.dblclick()
    app.wait_until_idle()
    assert count_runs() == 3


def test_picking_point_of_alpha_curve_sets_slider(app):
    app.open_page("histograms", recipe=SMALL_RECIPE)
    wait_for_canvas(app, "alpha-curve")
    initial_jobs = list_jobs(Workspace.for_owner())
    press_keys(
        app, app.locate_canvas("alpha-curve"), "ArrowLeft", "Shift+ArrowLeft", "ArrowRight", "Enter"
    )
    expect(app.page.get_by_role("slider", name="alpha")).to_have_value("0.1")
    assert list_jobs(Workspace.for_owner()) == initial_jobs


def test_predict_scores_upload_like_downloaded_model(create_session):
    app = create_session(color_scheme="dark")
    app.open_page("predict", recipe=SMALL_RECIPE)
    wait_for_canvas(app, "training-patches")
    assert app.locate_canvas("nearest").count() == 5
    assert find_serious_violations(app) == []
    model = load_model(io.BytesIO(download_file(app, app.main.get_by_role("button", name="Model"))))

    def upload_file(name, content):
        file = {"name": name, "mimeType": "image/png", "buffer": content}
        app.main.locator("input[type=file]").set_input_files(file)
        expect(app.main).to_contain_text(name)

    app.main.get_by_text("Upload", exact=True).click()
    pixels = np.ascontiguousarray(open_collection("samples").items[-1].read()[:, ::-1])
    upload_file("**mine**.png", encode_png(pixels))
    expect(app.main).to_contain_text("They are not probabilities")
    scores = model.score_traces(model.trace_image(Item.from_pixels(pixels)))
    press_keys(app, app.locate_canvas("scores"), "ArrowDown")
    expected = f"{model.classes[scores.argmax()]}: {scores.max():.3f}".replace("-", "−")
    expect(app.page.locator(".st-key-scores .tip")).to_have_text(expected)
    upload_file("broken.png", b"no picture")
    expect(app.main.get_by_test_id("stAlert")).to_contain_text("broken.png")
