"""Files from each released format still load, and give their original predictions."""

import json
import shutil
from pathlib import Path

import pytest

from vizbow.errors import InputError
from vizbow.evaluation.experiment import reopen_experiment
from vizbow.runtime.paths import TOP_LEVEL
from vizbow.storage.model_format import load_model, save_model
from vizbow.storage.recipe_format import parse_recipe
from vizbow.storage.run_format import parse_run, serialize_run
from vizbow.storage.run_store import REFERENCE_RUNS_DIRECTORY, load_reference_runs
from vizbow.storage.workspace import Workspace

STORED = Path(__file__).parents[1] / "stored"
VERSION_1 = STORED / "version-1"
EXAMPLES = sorted(path.parent for path in STORED.glob("*/*/run.json"))
# What the release that wrote the workspace computed for each run, by the run's id.
WORKSPACE_RESULTS = json.loads((VERSION_1 / "workspace-results.json").read_bytes())


@pytest.mark.parametrize("directory", EXAMPLES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_stored_recipe_run_and_model_agree(vizbow, directory):
    run = parse_run((directory / "run.json").read_bytes())
    recipe = parse_recipe((directory / "recipe.json").read_bytes())
    assert recipe == run.setup.recipe == load_model(directory / "model.npz").recipe

    paths = [TOP_LEVEL / "sample_data" / image.name for image in run.test]
    outputs = json.loads(vizbow("predict", directory / "model.npz", *paths, "--json").stdout)
    for output, image in zip(outputs, run.test, strict=True):
        assert output["label"] == run.classes[image.predicted]
        # Processors round differently, which can move a feature to another word or angle.
        assert list(output["scores"].values()) == pytest.approx(image.scores, abs=0.02)


def test_examples_exist_and_every_reference_run_loads():
    bundled_paths = list(REFERENCE_RUNS_DIRECTORY.iterdir())
    assert len(EXAMPLES) >= 3
    # Links and file names hold a run's id, so it must not change with the code.
    expected_names = {f"{run.setup.source}-{run.id}.json" for run in load_reference_runs()}
    assert expected_names == {path.name for path in bundled_paths} != set()
    assert not any("/" in run.setup.source for run in load_reference_runs())


@pytest.mark.parametrize("name", ["best", "spm"])
def test_migrated_run_keeps_its_id_and_round_trips(name):
    run = parse_run((VERSION_1 / name / "run.json").read_bytes())
    reloaded = parse_run(serialize_run(run))
    assert reloaded.legacy_pipeline
    assert (reloaded.id, reloaded.test) == (run.id, run.test)


def test_version_1_model_does_not_enlarge_images_even_after_saving(vizbow, tmp_path):
    directory = VERSION_1 / "32-pixels"
    expected = json.loads((directory / "predictions.json").read_bytes())
    paths = [directory / "images" / name for name in expected]
    save_model(load_model(directory / "model.npz"), tmp_path / "resaved.npz")
    for model_path in (directory / "model.npz", tmp_path / "resaved.npz"):
        outputs = json.loads(vizbow("predict", model_path, *paths, "--json").stdout)
        for output, prediction in zip(outputs, expected.values(), strict=True):
            assert output["label"] == prediction["label"]
            assert output["scores"] == pytest.approx(prediction["scores"], abs=0.02)


@pytest.fixture(params=[False, True], ids=["owner", "visitor"])
def workspace(request, tmp_path):
    root = shutil.copytree(VERSION_1 / "workspace", tmp_path / "workspace")
    return Workspace(root, is_visitor=request.param)


def test_stored_workspace_lists_its_runs_uploads_and_named_collection(workspace):
    assert {run.id for run in workspace.list_runs()} == set(WORKSPACE_RESULTS)
    assert len(workspace.list_uploads()) == 5
    collection = workspace.open_collection("saved:Numbered photos")
    assert (len(collection.items), collection.classes) == (12, ("1", "2", "10"))


@pytest.mark.parametrize("run_id", WORKSPACE_RESULTS, ids=lambda id: WORKSPACE_RESULTS[id]["name"])
def test_stored_run_reopens_with_its_own_images_and_model(workspace, run_id):
    expected = WORKSPACE_RESULTS[run_id]
    (run,) = (run for run in workspace.list_runs() if run.id == run_id)
    assert (run.accuracy, run.confusion_matrix.tolist()) == (
        expected["accuracy"],
        expected["confusion"],
    )

    experiment = reopen_experiment(run, workspace.open_collection)
    train, _, test = experiment.split
    assert [[item.name, item.label] for item in train] == expected["training"]
    assert [item.name for item in test] == [image.name for image in run.test]
    assert all(item.path.is_relative_to(workspace.root) for item in train + test)
    model, scores, _ = experiment.fit_and_score()
    assert model.classes == run.classes
    assert scores == pytest.approx(run.scores, abs=0.02)


@pytest.mark.parametrize("run_id", WORKSPACE_RESULTS, ids=lambda id: WORKSPACE_RESULTS[id]["name"])
def test_stored_run_is_refused_with_other_training_images(workspace, run_id):
    (run,) = (run for run in workspace.list_runs() if run.id == run_id)
    with pytest.raises(InputError, match="not those that this run was made on"):
        reopen_experiment(
            run.model_copy(update={"training_digest": "0" * 32}), workspace.open_collection
        )


def test_stored_run_reopens_if_its_source_is_now_refused(workspace):
    (run,) = (run for run in workspace.list_runs() if run.name == "kaggle directory")
    (table,) = workspace.root.glob("uploads/*/Uploaded images/kaggle/train.csv")
    table.with_name("labels.csv").write_bytes("image_id,label\na0,café\n".encode("cp1252"))
    with pytest.raises(InputError, match="UTF-8"):
        workspace.open_collection(run.setup.source)
    train = reopen_experiment(run, workspace.open_collection).split.train
    assert [[item.name, item.label] for item in train] == WORKSPACE_RESULTS[run.id]["training"]
