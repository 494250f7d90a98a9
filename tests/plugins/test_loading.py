"""Plugin files and entry points, in commands, jobs and stored files."""

import json
import sys

import numpy as np
import pytest

from tests.support.jobs import create_setup, wait_for_job
from tests.support.plugins import PLUGIN_SOURCE, remove_plugins  # noqa: F401
from vizbow.evaluation.snippets import build_evaluate_arguments
from vizbow.jobs.queue import find_job, submit_job
from vizbow.jobs.tasks import EvaluationTask
from vizbow.plots.results import tabulate_runs
from vizbow.plugins import loading
from vizbow.plugins.registration import list_plugins
from vizbow.storage.run_format import parse_run, serialize_run
from vizbow.storage.workspace import Workspace

RECIPE = ["--preset", "bow", "--set", "words=8", "--set", "max_side=96"]
RECIPE += ["--set", "features=pixels", "--set", "coding=nearest-word"]


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (path := tmp_path / "stages.py").write_text(PLUGIN_SOURCE)
    yield path
    loading.unload_plugin_files()


def test_edit_of_the_file_or_its_neighbour_changes_a_saved_models_output(vizbow, plugin, photos):
    neighbour, model, output = (plugin.with_name(name) for name in ("factor.py", "m", "out.npz"))
    neighbour.write_text("FACTOR = 1")
    plugin.write_text("import factor\n" + PLUGIN_SOURCE.replace("np.eye", "factor.FACTOR * np.eye"))
    assert vizbow("--plugin", plugin, "train", photos, *RECIPE, "--out", model).exit_code == 0

    def sum_histogram():
        image = next(photos.rglob("*.webp"))
        assert vizbow("encode", model, image, "--out", output, "--plugin", plugin).exit_code == 0
        return np.load(output)["histograms"].sum()

    assert sum_histogram() == pytest.approx(1)
    neighbour.write_text("FACTOR = 2")
    with pytest.warns(UserWarning, match="coding=nearest-word gives other results"):
        assert sum_histogram() == pytest.approx(2)
    plugin.write_text(plugin.read_text().replace("factor.FACTOR", "3"))
    with pytest.warns(UserWarning, match="Train it again"):
        assert sum_histogram() == pytest.approx(3)


def test_stored_files_name_a_missing_plugin_and_import_nothing(vizbow, plugin, photos):
    model = plugin.with_name("model")
    vizbow("train", photos, *RECIPE, "--out", model, "--plugin", plugin)
    vizbow("evaluate", photos, *RECIPE, "--plugin", plugin)
    result = vizbow("predict", model, next(photos.rglob("*.webp")))
    assert result.exit_code == 2
    assert "'pixels'" in result.stderr and "--plugin" in result.stderr
    assert "damaged" not in result.stderr
    [run] = Workspace.for_owner().list_runs()
    assert "features=pixels" in run.unrepeatable_reason
    assert parse_run(serialize_run(run)).id == run.id
    assert len(tabulate_runs([run]).rows) == 1
    assert json.loads(vizbow("rank", photos, "--json").stdout)["rows"][0]["id"] == run.id
    assert not list_plugins()


def test_sweep_varies_a_plugin(vizbow, plugin, photos):
    vary = ["--vary", "coding=hard,nearest-word"]
    result = vizbow("sweep", photos, *RECIPE[:-2], *vary, "--plugin", plugin)
    _, hard, nearest = (line.split(",") for line in result.stdout.splitlines())
    assert "nearest-word" in nearest[0]
    assert float(nearest[1]) == pytest.approx(float(hard[1]))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def broken(:", "SyntaxError"),
        ("import os\nos.nothing", "(stages.py, line 2)"),
        ("raise SystemExit", "SystemExit"),
        ("x = 1", "registers no stage"),
        (PLUGIN_SOURCE.replace('"pixels"', '"sift"'), "features=sift is built in"),
        (PLUGIN_SOURCE.replace("image[y, x]", "image[y, x] * np.nan"), ".webp: descriptors"),
    ],
)
def test_broken_plugin_gets_one_message(vizbow, plugin, photos, source, expected):
    plugin.write_text(source)
    result = vizbow("--plugin", plugin, "evaluate", photos, *RECIPE)
    assert result.exit_code == 2
    assert expected in result.stderr


def test_job_gets_the_plugin_and_an_edit_gives_another_job(plugin, photos):
    loading.load_plugin_files([plugin])
    workspace = Workspace.for_owner()
    task = EvaluationTask(setup=create_setup(photos, features="pixels"))
    status = wait_for_job(submit_job(workspace, task))
    assert status.state == "done", status.message
    assert find_job(workspace, task, "digest")
    assert build_evaluate_arguments(task.setup)[-2:] == ["--plugin", "stages.py"]
    plugin.write_text(PLUGIN_SOURCE.replace("STEP = 24", "STEP = 25"))
    loading.refresh_plugins()
    assert find_job(workspace, task, "digest") is None


def test_entry_point_is_loaded_and_a_broken_one_only_warns(tmp_path, monkeypatch):
    (tmp_path / "installed_stages.py").write_text(PLUGIN_SOURCE)
    (metadata := tmp_path / "stages-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: stages\nVersion: 1\n")
    entries = "[vizbow.plugins]\nbroken = absent_module\nstages = installed_stages\n"
    (metadata / "entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    loading._load_entry_points.cache_clear()
    with pytest.warns(UserWarning, match="broken failed: ModuleNotFoundError"):
        loading.refresh_plugins()
    assert {plugin.name for plugin in list_plugins()} == {"pixels", "nearest-word"}
