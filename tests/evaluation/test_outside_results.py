"""Outside predictions, scores and embeddings as runs, and the ranking."""

import csv
import json

import numpy as np
import pytest

from tests.support.jobs import create_setup
from vizbow.errors import InputError
from vizbow.evaluation.comparison import Comparison, find_differing_settings
from vizbow.evaluation.experiment import prepare_experiment, reopen_experiment
from vizbow.evaluation.outside.scoring import score_results_file
from vizbow.jobs import outside_results, policy
from vizbow.plots.results import tabulate_predictions
from vizbow.plots.spec.tables import render_csv
from vizbow.storage.run_format import parse_run, serialize_run
from vizbow.storage.workspace import Workspace


@pytest.fixture(scope="module")
def experiment():
    return prepare_experiment(create_setup())


@pytest.fixture
def score_lines(experiment, tmp_path):
    def score(lines):
        (path := tmp_path / "results.csv").write_text("\n".join(lines))
        return score_results_file(path, "mine", experiment)

    return score


@pytest.fixture
def score_arrays(experiment, tmp_path):
    def score(*unnamed, **arrays):
        np.savez(path := tmp_path / "results.npz", *unnamed, **arrays)
        return score_results_file(path, "mine", experiment)

    return score


def list_lines(experiment):
    return ["image,predicted", *(f"{item.name},{item.label}" for item in experiment.split.test)]


def get_one_hot(experiment, items):
    return np.array([item.label for item in items])[:, None] == experiment.collection.classes


@pytest.mark.parametrize(
    ("header", "format_row"),
    [
        ("File;Label", lambda name, label: f"{name.upper()};{label.title()}"),
        ("id,y_pred", lambda name, label: f"{name.split('/')[-1].split('.')[0]},{label}"),
        (",path,label,prediction", lambda name, label: f"1,C:\\data\\{name},fish,{label}"),
    ],
)
def test_rows_match_by_name_in_any_order(experiment, score_lines, header, format_row):
    rows = [format_row(item.name, item.label) for item in reversed(experiment.split.test)]
    assert score_lines([header, *rows]).id == score_lines(list_lines(experiment)).id


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda lines, train: lines[:-1], "1 of the .* test images are missing"),
        (lambda lines, train: [*lines, lines[1]], "is repeated: line 2 and line"),
        (lambda lines, train: [*lines, f"{train.name},fish"], "Extra rows are not test images"),
        (lambda lines, train: [*lines, "absent.jpg,fish"], "no image .* 'absent.jpg'"),
        (lambda lines, train: [*lines[:-1], lines[-1] + "x"], "line .* has the unknown class"),
        (
            lambda lines, train: ["image,label,mine", *(f"{line},fish" for line in lines[1:])],
            "label, mine all hold classes",
        ),
    ],
)
def test_message_names_the_cause(experiment, score_lines, edit, expected):
    with pytest.raises(InputError, match=expected):
        score_lines(edit(list_lines(experiment), experiment.split.train[0]))


def test_scores_follow_their_class_and_image_names(experiment, score_arrays, score_lines):
    test, classes = experiment.split.test, experiment.collection.classes
    scores = np.random.default_rng(0).random((len(test), len(classes))) * 1e-8
    run = score_arrays(scores)
    np.testing.assert_array_equal(run.predicted_classes, scores.argmax(axis=1))
    np.testing.assert_allclose(run.scores, scores, rtol=1e-6)
    names = [item.name for item in test]
    assert (
        score_arrays(scores=scores[::-1, ::-1], names=names[::-1], classes=classes[::-1]).id
        == run.id
    )
    assert score_lines([render_csv(tabulate_predictions(run)).decode()]).id == run.id
    scores[3, 1] = np.nan
    with pytest.raises(InputError, match=r"scores\[3\] has a NaN"):
        score_arrays(scores)
    with pytest.raises(InputError, match="never unpickled"):
        score_arrays(predictions=np.array(names, object))


def test_embeddings_are_fitted_on_training_images_only(experiment, score_arrays):
    train, _, test = experiment.split
    names = [item.name for item in (*test, *train)]
    embeddings = get_one_hot(experiment, (*test, *train)) + 1e6
    run = score_arrays(names=names, embeddings=embeddings)
    assert run.accuracy == 1
    embeddings[0] = -50
    changed_run = score_arrays(names=names, embeddings=embeddings)
    np.testing.assert_array_equal(changed_run.scores[1:], run.scores[1:])
    with pytest.raises(InputError, match="training and test images are missing"):
        score_arrays(names=names[:-1], embeddings=embeddings[:-1])


def test_stored_run_has_its_images_and_no_recipe(experiment, score_lines):
    run = score_lines(list_lines(experiment))
    content = serialize_run(run)
    assert b"recipe" not in content
    assert parse_run(content).id == run.id
    assert reopen_experiment(run).split.test == experiment.split.test
    assert not run.has_scores and not Comparison(run, run).repeatable_setups
    assert not find_differing_settings([run, run])


def test_costly_upload_becomes_a_task(experiment, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "MAX_INLINE_SECONDS", 0)
    monkeypatch.setattr(outside_results, "submit_job", lambda workspace, task: task)
    workspace, content = Workspace(tmp_path), "\n".join(list_lines(experiment)).encode()
    task = outside_results.submit_results(workspace, experiment, "a.CSV", "a", content)
    assert not workspace.list_runs()
    assert task.parse_result(task.execute(workspace, tmp_path)).accuracy == 1
    assert not task.get_path(workspace).exists()


def test_command_ranks_every_valid_submission(vizbow, experiment, tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    assert vizbow("rank", "samples", "--template", "empty.csv").exit_code == 0
    template = (tmp_path / "empty.csv").read_text("utf-8-sig")
    (tmp_path / "constant.csv").write_text(template.replace(",\n", ",fish\n"))
    for name in ("ada.csv", "bob.csv"):
        (tmp_path / name).write_text("\n".join(list_lines(experiment)))
    files = ["constant.csv", "empty.csv", "ada.csv", "absent.npz", "bob.csv"]
    result = vizbow("rank", "samples", *files, "--json", "--out", "grades.csv")
    assert result.exit_code == 1
    rows, errors = json.loads(result.stdout).values()
    assert [(row["rank"], row["name"]) for row in rows] == [(1, "ada"), (1, "bob"), (3, "constant")]
    assert [error["path"] for error in errors] == ["empty.csv", "absent.npz"]
    chance = 1 / len(experiment.collection.classes)
    assert rows[2]["difference"]["mean"] == pytest.approx(chance - 1)
    grades = list(csv.DictReader((tmp_path / "grades.csv").read_text("utf-8-sig").splitlines()))
    assert float(grades[2]["accuracy"]) == pytest.approx(100 * chance, abs=1e-3)
    assert len(Workspace.for_owner().list_runs()) == 3
