"""The Compare and Predict pages under AppTest, on edge-case collections and runs."""

import shlex
import time

import numpy as np
import pytest
import streamlit as st

from tests.support.app_test import assert_no_exception, get_visible_text, open_page, wait_for_jobs
from tests.support.runs import (
    create_markup_named_files,
    create_run,
    create_run_from_scores,
    encode_png,
)
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.run import Setup
from vizbow.evaluation.shell_quoting import join_command
from vizbow.evaluation.snippets import build_evaluate_arguments, format_python_snippet
from vizbow.jobs import policy
from vizbow.jobs.queue import get_job_status, list_jobs, submit_job
from vizbow.jobs.tasks import FitModelTask, ReproductionTask
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.recipe.schema import list_choices
from vizbow.runtime.paths import get_data_directory
from vizbow.storage.workspace import Workspace

SMALL_OVERRIDES = {"words": 24, "max_side": 96}
SMALL_RECIPE = "words=24 max_side=96"


@pytest.fixture(scope="module")
def markup_collection():
    """Class names that look like markup, with a blank image, a single pixel and a strip."""
    noise = np.random.default_rng(0).integers(0, 256, (39, 3620, 3), np.uint8)
    images = {"blank": np.full((90, 90, 3), 200, np.uint8), "pixel": noise[:1, :1], "strip": noise}
    files = [(f"001/{name}.png", encode_png(pixels)) for name, pixels in images.items()]
    return Workspace.for_owner().add_upload(create_markup_named_files() + files)


@pytest.fixture
def manual_jobs(monkeypatch):
    """Make all work a job that needs a click."""
    monkeypatch.setattr(policy, "MAX_INLINE_SECONDS", 0)
    monkeypatch.setattr(policy, "MAX_AUTOMATIC_SECONDS", 0)


def save_run(run):
    """Store `run` in the owner's workspace, and return its key in links."""
    return f"run:{Workspace.for_owner().save_run(run).id}"


def evaluate_preset(directory, preset_name, name=""):
    recipe = apply_overrides(get_preset(preset_name), SMALL_OVERRIDES)
    return evaluate_experiment(
        prepare_experiment(Setup(source=str(directory), recipe=recipe)), name
    )


def click_button(app, label):
    button = next(button for button in app.button if button.label == label)
    return assert_no_exception(button.click().run())


def rerun_and_get_text(app):
    return get_visible_text(assert_no_exception(app.run()))


@pytest.mark.parametrize(
    "preset_name",
    ["angle-spm", "sparse-scc", "paper-flowers", "constellations", "best", "vlad", "llc"],
)
def test_predict_explains_each_kind_of_recipe(preset_name, markup_collection, monkeypatch):
    monkeypatch.setattr(policy, "MAX_INLINE_SECONDS", np.inf)
    query = {"collection": markup_collection, "preset": preset_name, "recipe": SMALL_RECIPE}
    for image in ("<b>/*12*.png", "001/strip.png"):
        app = open_page("predict", image=image, **query)
        assert app.latex
        assert not app.warning
        assert "that count most" in get_visible_text(app)


@pytest.mark.parametrize("image", ["001/blank.png", "001/pixel.png"])
def test_predict_reports_featureless_image(image, markup_collection):
    app = open_page("predict", collection=markup_collection, image=image, recipe=SMALL_RECIPE)
    assert "no features" in get_visible_text(app).lower()
    assert "It says" not in get_visible_text(app)


def test_costly_work_shows_estimate_and_waits_for_click(markup_collection, manual_jobs):
    query = {"collection": markup_collection, "recipe": "words=25 max_side=96"}
    workspace = Workspace.for_owner()
    initial_jobs = list_jobs(workspace)
    for tab, button_key in (("matrices", "start-b"), ("sweep", "start-sweep")):
        app = open_page("compare", tab=tab, **query)
        assert app.button(key=button_key)
        assert "It takes about" in get_visible_text(app)
    app = open_page("predict", **query)
    assert (list_jobs(workspace), app.latex.len) == (initial_jobs, 0)
    app.button(key="start-model").click().run()
    wait_for_jobs(workspace)
    assert "It says" in rerun_and_get_text(app)


def test_evidence_of_costly_run_is_fitted_in_a_job(photos, manual_jobs, tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    run = evaluate_preset(photos, "vlad")
    key = save_run(run)
    case = next(image.name for image in run.test if image.predicted in image.labels)
    true_class = next(image.predicted for image in run.test if image.name == case)
    app = open_page("compare", a=key, b=key, case=case, cell=f"a-{true_class}-{true_class}")
    assert "that count most" not in get_visible_text(app)
    assert app.button(key="start-evidence")
    # AppTest cannot parse the output of a click on this button, which is inside a fragment.
    submit_job(Workspace.for_owner(), FitModelTask(setup=run.setup, run=run))
    wait_for_jobs(Workspace.for_owner())
    assert "that count most" in rerun_and_get_text(app)
    assert not app.warning


def test_visitors_share_one_job_and_each_stores_the_run(monkeypatch):
    monkeypatch.setenv("VIZBOW_CLASSROOM", "1")
    monkeypatch.setattr(type(st.context), "cookies", {})
    query = {"a": "recipe", "recipe": "words=26 max_side=64"}
    apps = [open_page("compare", **query) for _ in range(2)]
    common_workspace = Workspace(get_data_directory() / "common")
    wait_for_jobs(common_workspace)
    (job,) = list_jobs(common_workspace)
    for app in apps:
        assert "+0.0 points" in rerun_and_get_text(app)
        assert "The papers' tables" not in [tab.label for tab in app.tabs]
        workspace = Workspace.for_visitor(app.session_state["visitor"])
        assert (len(workspace.list_runs()), list_jobs(workspace)) == (1, [])

    deadline = time.monotonic() + 30
    while job.find_process():
        assert time.monotonic() < deadline, "The worker did not exit within 30 s."
        time.sleep(0.05)
    (job.directory / "outcome.json").unlink()
    assert "stopped" in get_job_status(job).message
    later_app = open_page("compare", **query)
    wait_for_jobs(common_workspace)
    assert "+0.0 points" in rerun_and_get_text(later_app)


def test_run_with_moved_images_keeps_scores_and_can_be_relocated(photos, tmp_path, monkeypatch):
    # In a shared workspace, the page would find the same photos through another test's run.
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    run, workspace = evaluate_preset(photos, "spm"), Workspace.for_owner()
    new_directory, key = photos.rename(photos.with_name("elsewhere")), save_run(run)
    collection_key = workspace.save_collection("elsewhere", str(new_directory))
    app = open_page("compare", a=key, b=key)
    assert f"{run.accuracy:.1%}" in " ".join(text.value for text in app.markdown)
    assert "say where they are" in get_visible_text(app)

    def relocate_run(source):
        app.selectbox(key="moved-images").set_value(source).run()
        return get_visible_text(click_button(app, "Look there"))

    assert "not those that this run was made on" in relocate_run("samples")
    assert "Pick an image" in relocate_run(collection_key)
    assert workspace.run_store.find_run(run.id).setup.source == str(new_directory)


@pytest.mark.parametrize("tab", ["matrices", "changes", "precision", "runs"])
def test_each_tab_accepts_unpaired_incomparable_and_multi_label_runs(tab):
    true_classes, generator = [0, 0, 1, 1, 2, 2], np.random.default_rng(0)
    labels = [[0, 1], [], [1], [2], [0], [0, 2]]
    single_label_key = save_run(create_run(true_classes, true_classes))
    unpaired_key = save_run(create_run(true_classes, [0, 1, 1, 1, 2, 0], first_image=3))
    other_classes_key = save_run(create_run([0, 1], [0, 1], ("cat", "dog")))
    multi_label_keys = [
        save_run(create_run_from_scores(generator.random((6, 3)), labels, ("a", "b", "c")))
        for _ in range(2)
    ]
    for a, b, expected in (
        (single_label_key, unpaired_key, "not paired"),
        (single_label_key, other_classes_key, "Not comparable"),
        (single_label_key, multi_label_keys[0], "Not comparable"),
        (*multi_label_keys, "mean AP"),
    ):
        app = open_page("compare", tab=tab, a=a, b=b, cell="change-9-x", case="none", page="7")
        assert ("these runs differ" if tab == "runs" else expected) in get_visible_text(app)


def test_selecting_run_on_other_classes_selects_comparable_run():
    first_key, second_key = (
        save_run(create_run([0, 1], predictions, ("x", "y"))) for predictions in ([0, 0], [0, 1])
    )
    initial_key = save_run(create_run([0, 1], [1, 0]))
    app = open_page("compare", a=initial_key, b=initial_key)
    assert_no_exception(app.selectbox(key="side-b").set_value(second_key).run())
    assert app.selectbox(key="side-a").value == first_key


def test_multi_label_run_shows_curves_and_evidence(tmp_path):
    (list_directory := tmp_path / "ImageSets/Main").mkdir(parents=True)
    (tmp_path / "JPEGImages").mkdir()
    for index, (_, content) in enumerate(create_markup_named_files()):
        (tmp_path / f"JPEGImages/{index}.jpg").write_bytes(content)
    for subset, indices in (("train", range(10)), ("test", range(10, 20))):
        (list_directory / f"{subset}.txt").write_text("".join(f"{index}\n" for index in indices))
        for name, period in (("cat", 2), ("dog", 3)):
            lines = (f"{index} {-1 if index % period else 1}\n" for index in indices)
            (list_directory / f"{name}_{subset}.txt").write_text("".join(lines))
    run = evaluate_preset(tmp_path, "scc")
    key, case = save_run(run), next(image.name for image in run.test if 0 in image.labels)
    app = open_page("compare", a=key, b=key, case=case, **{"class": "cat"})
    text = get_visible_text(app)
    assert "no confusion matrix" in text
    assert "sees of “` cat `”" in text
    assert "that count most" in text
    app.session_state["export-precision"] = True
    snippets = [block.value for block in assert_no_exception(app.run()).code]
    assert join_command(build_evaluate_arguments(run.setup), "posix") in snippets
    assert format_python_snippet(run.setup) not in snippets, "The Python API is single-label."


def test_finished_reproduction_shows_tables_and_command(photos):
    changes = {"words": "8", "max_side": "96"}
    request = ReproductionRequest(
        study="scenes", data=str(photos), splits=1, only="spm", changes=changes
    )
    job = submit_job(Workspace.for_owner(), ReproductionTask(request=request))
    wait_for_jobs(Workspace.for_owner())
    app = open_page("compare", tab="reproduce", study="scenes")
    assert job.load_result()[0].title in [text.value for text in app.text]
    assert app.code[0].value.endswith("--splits 1 --only spm --set words=8 --set max_side=96")


def test_run_is_renamed_deleted_and_restored():
    run = create_run([0, 1], [1, 1], collection="to delete")
    app = open_page("compare", tab="runs", run=save_run(run), **{"runs-on": "to delete"})

    def list_stored_names():
        return [stored.name for stored in Workspace.for_owner().list_runs() if stored.id == run.id]

    assert_no_exception(app.text_input(key="run-name").set_value(" my baseline ").run())
    assert list_stored_names() == ["my baseline"]
    click_button(app, "Delete this run")
    assert list_stored_names() == []
    click_button(app, "Restore")
    assert list_stored_names() == ["my baseline"]
    assert app.text_input(key="run-name").value == "my baseline"


def test_runs_and_old_links_follow_renamed_collection(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    workspace = Workspace.for_owner()
    old_key = workspace.save_collection("Old", str(photos))
    run = workspace.add_run(evaluate_preset(photos, "bow", "mine"))
    workspace.names.rename("Old", "New")
    for query in ({"runs-on": "Old"}, {"runs-on": run.collection}, {"collection": old_key}):
        app = open_page("compare", tab="runs", **query)
        assert app.selectbox(key="selection-runs-on").value == "New"
        assert app.text_input(key="run-name").value == "mine"
    assert app.selectbox("collection").value == "saved:New"


def test_sweep_offers_only_active_settings(manual_jobs):
    def get_options(key, **query):
        return set(open_page("compare", tab="sweep", **query).selectbox(f"selection-{key}").options)

    assert {"alpha", "levels"} & get_options("vary", preset="scc") == {"alpha"}
    assert {"alpha", "levels"} & get_options("vary", preset="spm") == {"levels"}
    assert "tf_idf" not in get_options("vary", preset="vlad")
    assert "beta" not in get_options("vary2", preset="bow", vary="words")
    assert "beta" in get_options("vary2", preset="bow", vary="coding")


def test_sweep_defaults_to_every_registered_choice(manual_jobs):
    app = open_page("compare", tab="sweep", preset="bow", recipe=SMALL_RECIPE, vary="coding")
    assert app.text_input(key="values-vary").value.split() == list(list_choices("coding"))
    assert app.button(key="start-sweep")


def test_exported_command_repeats_sweep(markup_collection, vizbow):
    query = {"vary": "words", "words-values": "8, 16", "vary2": "levels", "levels-values": "1 1,2"}
    app = open_page(
        "compare",
        tab="sweep",
        collection=markup_collection,
        preset="spm",
        recipe=SMALL_RECIPE,
        **query,
    )
    wait_for_jobs(Workspace.for_owner())
    app.session_state["export-sweep"] = True
    command = assert_no_exception(app.run()).code[0].value
    points = list_jobs(Workspace.for_owner())[0].load_result().points
    lines = vizbow(*shlex.split(command)[1:]).stdout.splitlines()[1:]
    assert len(lines) == len(points) == 4
    for line, point in zip(lines, points, strict=True):
        assert line.endswith(f",{round(point.mean_ap, 4)},{point.dimensions}")
