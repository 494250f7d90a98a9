"""Images with no features get no class, and class names do not affect any score."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.support.experiments import (
    SMALL_OPTIONS,
    evaluate_small_experiment,
    prepare_small_experiment,
)
from vizbow import ImageClassifier, InputError
from vizbow.evaluation.experiment import evaluate_experiment
from vizbow.inspection.neighbours import find_nearest_images
from vizbow.pipeline.model import NO_CLASS
from vizbow.plots.confusion import plot_confusion_matrix
from vizbow.plots.results import tabulate_predictions
from vizbow.storage.run_format import parse_run, serialize_run


@pytest.fixture
def dataset(photos, tmp_path):
    """A given split with three training and three test photos a class."""
    for path in sorted(photos.glob("*/*")):
        split_name = "test" if len(list(path.parent.iterdir())) <= 3 else "train"
        (directory := tmp_path / "dataset" / split_name / path.parent.name).mkdir(
            parents=True, exist_ok=True
        )
        shutil.move(path, directory)
    return tmp_path / "dataset"


def write_blank(path, value=255):
    Image.new("L", (128, 96), value).save(path)
    return path


def rename_class(dataset, old_name, new_name):
    for directory in list(dataset.glob(f"*/{old_name}")):
        directory.rename(directory.with_name(new_name))


@pytest.mark.parametrize("features", ["sift", "keypoints"])
def test_featureless_test_image_is_an_error_under_any_class_name(dataset, features):
    clean = evaluate_small_experiment(dataset, features=features)
    write_blank(dataset / "test/fish/blank.png")
    run = parse_run(serialize_run(evaluate_small_experiment(dataset, features=features)))
    assert run.featureless_names == ["test/fish/blank.png"]
    assert run.confusion_matrix.tolist() == clean.confusion_matrix.tolist()
    recalls = np.diag(clean.confusion_matrix) / [4, 3, 3]
    assert run.accuracy == pytest.approx(recalls.mean()) == run.accuracy_interval.value
    assert np.diag(plot_confusion_matrix(run, "recall").values) == pytest.approx(100 * recalls)
    is_featureless = run.predicted_classes == NO_CLASS
    assert run.scores[is_featureless].max() < run.scores[~is_featureless].min()

    rename_class(dataset, "fish", "zebrafish")
    renamed = evaluate_small_experiment(dataset, features=features)
    assert (renamed.accuracy, renamed.mean_ap) == pytest.approx((run.accuracy, run.mean_ap))


def test_featureless_training_image_changes_no_score(dataset):
    clean = prepare_small_experiment(dataset)
    expected = evaluate_experiment(clean).scores
    for value in (0, 100, 255):
        write_blank(dataset / f"train/tools/blank{value}.png", value)
    run = evaluate_small_experiment(dataset)
    assert (run.scores == expected).all()
    assert "Left out of training, with no features: 3 images" in run.notes[-1]


@pytest.mark.parametrize("classifier", ["nearest", "kda"])
def test_tied_scores_are_resolved_independently_of_class_names(dataset, classifier):
    for path in (dataset / "train/tools").iterdir():
        path.unlink()
    for path in (dataset / "train/fish").iterdir():
        Image.open(path).save(dataset / "train/tools" / f"{path.stem}.png")
    run = evaluate_small_experiment(dataset, classifier=classifier)
    assert run.scores[:, 0] == pytest.approx(run.scores[:, 2], abs=1e-5)
    rename_class(dataset, "fish", "zebrafish")
    renamed = evaluate_small_experiment(dataset, classifier=classifier)
    assert [
        renamed.classes[index].removeprefix("zebra") for index in renamed.predicted_classes
    ] == [run.classes[index] for index in run.predicted_classes]


def test_commands_report_featureless_images(vizbow, dataset, tmp_path):
    blank, photo = write_blank(dataset / "test/fish/blank.png"), next(dataset.glob("train/*/*"))
    assert (
        "No features in 1 of the test images" in vizbow("evaluate", dataset, *SMALL_OPTIONS).stdout
    )
    summary = json.loads(vizbow("evaluate", dataset, *SMALL_OPTIONS, "--json").stdout)
    assert summary["featureless_images"] == ["test/fish/blank.png"]
    assert "test/fish/blank.png" in summary["notes"][-1]

    vizbow("train", dataset, *SMALL_OPTIONS, "--out", tmp_path / "model")
    result = vizbow("predict", tmp_path / "model", blank, photo, "--json")
    assert result.exit_code == 1
    assert [set(record) for record in json.loads(result.stdout)] == [
        {"path", "error"},
        {"path", "label", "scores"},
    ]


def test_estimator_names_a_featureless_image_and_scores_it_as_an_error(photos, tmp_path):
    paths = sorted(photos.glob("*/*"))
    labels = [path.parent.name for path in paths]
    blank = write_blank(tmp_path / "blank.png")
    with pytest.warns(UserWarning, match=r"Left out of training.*blank\.png"):
        classifier = ImageClassifier(
            words=24, max_side=128, settings={"classifier": "nearest"}
        ).fit([*paths, blank], [*labels, "tools"])
    with pytest.raises(InputError, match=r"No features.*blank\.png, X\[2\]"):
        classifier.predict([paths[0], blank, np.zeros((50, 50), np.uint8)])
    assert classifier.score([*paths, blank], [*labels, "tools"]) == 18 / 19


def test_commands_note_fewer_words_than_requested(vizbow, photos, tmp_path):
    options = ("--set", "words=5000", "--set", "max_side=80")
    summary = json.loads(vizbow("evaluate", photos, *options, "--json").stdout)
    assert f"{summary['dimensions']} of 5,000" in summary["notes"][-1]
    assert "of 5,000" in vizbow("train", photos, *options, "--out", tmp_path / "model").stderr
    assert "Fewer words" not in vizbow("evaluate", photos, *SMALL_OPTIONS).stderr


def test_neighbours_and_exports_leave_out_featureless_images(dataset):
    clean = prepare_small_experiment(dataset)
    item = clean.split.test[0]
    expected = find_nearest_images(clean.fit(), clean.training_set, item, 12)
    for value in (0, 100, 255):
        write_blank(dataset / f"train/tools/blank{value}.png", value)
    write_blank(dataset / "test/fish/blank.png", 50)
    experiment = prepare_small_experiment(dataset)
    assert find_nearest_images(experiment.fit(), experiment.training_set, item, 12) == expected
    rows = tabulate_predictions(evaluate_experiment(experiment)).rows
    assert [row[2] for row in rows if row[0] == "test/fish/blank.png"] == ["(no features)"]
