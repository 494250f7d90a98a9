import json
import os
import shutil
import sqlite3
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from tests.support.experiments import SMALL_OPTIONS, record_calls
from tests.support.pretrained import OFFLINE_PRESETS
from vizbow.evaluation import experiment
from vizbow.evaluation.snippets import build_evaluate_arguments
from vizbow.jobs import policy
from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.pipeline.model import NO_CLASS
from vizbow.runtime import disk_cache
from vizbow.runtime.directory_cache import get_or_build_directory
from vizbow.storage.workspace import Workspace


def find_stored_run(summary):
    return Workspace.for_owner().run_store.find_run(summary["run"])


def test_evaluate_prints_json_and_skips_a_broken_file(vizbow, photos):
    (photos / "fish" / "broken.jpg").write_bytes(b"not a picture")
    result = vizbow("evaluate", photos, "--preset", "spm", *SMALL_OPTIONS, "--json")
    summary = json.loads(result.stdout)
    confusion = np.array(summary["confusion"])
    assert summary["classes"] == ["fish", "monuments", "tools"]
    assert confusion.sum(axis=1).tolist() == [3, 3, 3]
    assert summary["accuracy"] == pytest.approx(np.trace(confusion) / 9)
    assert (summary["dimensions"], summary["images"]) == (14 * 16, 18)
    assert [entry["path"] for entry in summary["skipped"]] == ["fish/broken.jpg"]
    assert "fish/broken.jpg" in result.stderr


def test_default_recipe_recognises_most_sample_photos(vizbow):
    assert json.loads(vizbow("evaluate", "samples", "--json").stdout)["accuracy"] > 0.6


def test_exported_command_repeats_the_run(vizbow, photos):
    options = ("--set", "pyramids=y:1,2;angle:3", "--seed", 4, "--train-per-class", 2)
    first = json.loads(vizbow("evaluate", photos, *SMALL_OPTIONS, *options, "--json").stdout)
    vizbow("cache", "--clear")
    repeated = vizbow(*build_evaluate_arguments(find_stored_run(first).setup)[1:], "--json")
    assert json.loads(repeated.stdout) | {"seconds": 0} == first | {"seconds": 0}


@pytest.mark.parametrize("name", OFFLINE_PRESETS)
def test_model_file_predicts_what_evaluate_reported(vizbow, photos, tmp_path, name):
    data, fish_directory = tmp_path / "data", tmp_path / "data" / "test" / "fish"
    for index, path in enumerate(sorted(photos.glob("*/*"))):
        directory = data / ("test" if index % 3 == 0 else "train") / path.parent.name
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, directory)
    Image.new("RGB", (200, 150), "white").save(fish_directory / "blank.png")
    Image.new("RGB", (1, 1)).save(fish_directory / "pixel.png")
    Image.effect_noise((3620, 39), 60).save(fish_directory / "strip.png")
    recipe, model = ("--preset", name, *SMALL_OPTIONS), tmp_path / "model"

    summary = json.loads(vizbow("evaluate", data, *recipe, "--json").stdout)
    assert vizbow("train", data, *recipe, "--out", model).exit_code == 0
    shutil.rmtree(data / "train")
    run = find_stored_run(summary)
    paths = [data / image.name for image in run.test]
    records = json.loads(vizbow("predict", model, *paths, "--json").stdout)
    has_class = run.predicted_classes != NO_CLASS
    assert ["error" not in record for record in records] == has_class.tolist()
    records = [record for record in records if "label" in record]
    expected_labels = [run.classes[index] for index in run.predicted_classes[has_class]]
    assert [record["label"] for record in records] == expected_labels
    scores = np.array([list(record["scores"].values()) for record in records])
    assert scores == pytest.approx(run.scores[has_class], abs=1e-4)


def test_predict_and_encode_skip_a_missing_file_and_exit_with_1(vizbow, photos, tmp_path):
    model, output_path, photo = (
        tmp_path / "model",
        tmp_path / "out.npz",
        next(photos.glob("tools/*")),
    )
    vizbow("train", photos, *SMALL_OPTIONS, "--out", model)
    predicted = vizbow("predict", model, "missing.jpg", photo, "--json")
    first, second = json.loads(predicted.stdout)
    assert (predicted.exit_code, set(first), second["label"]) == (1, {"path", "error"}, "tools")
    assert vizbow("encode", model, "missing.jpg", photo, "--out", output_path).exit_code == 1
    assert np.load(output_path)["paths"].tolist() == [str(photo)]


def test_output_never_replaces_a_photo_or_a_file_of_the_other_kind(vizbow, photos, tmp_path):
    model, photo = tmp_path / "model", next(photos.glob("fish/*"))
    vizbow("train", photos, *SMALL_OPTIONS, "--out", model)
    shutil.copy(model, tmp_path / "other")
    for output_path in (photo, model, tmp_path / "other"):
        before = output_path.read_bytes()
        assert vizbow("encode", model, photo, "--out", output_path).exit_code == 2
        assert output_path.read_bytes() == before
    assert vizbow("train", photos, *SMALL_OPTIONS, "--seed", 1, "--out", model).exit_code == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate nowhere", "no file or"),
        ("evaluate samples --preset fancy", 'no preset "fancy"'),
        ("evaluate samples --set words", "KEY=VALUE"),
        ("evaluate samples --set alpha=2", "alpha is '2'"),
        ("evaluate samples --train-per-class 500", "too few"),
        ("evaluate {photos}/fish", "at least two classes"),
        ("evaluate samples --set max_side=4", "No features"),
        ("predict {photo} {photo}", "not a VizBoW model"),
        ("evaluate samples --recipe {photo}", "not a recipe file"),
        ("sweep samples --vary alpha=0.5,7", "alpha is '7'"),
        ("sweep samples --vary levels=1/1,2", "pyramids=x,y"),
        ("reproduce flowers samples", "not Flowers-17"),
    ],
)
def test_invalid_input_gets_one_message_and_status_2(vizbow, photos, command, message):
    photo = next(photos.glob("fish/*"))
    result = vizbow(*(argument.format(photos=photos, photo=photo) for argument in command.split()))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_more_words_than_features_and_a_class_of_one_image_still_give_a_result(vizbow, photos):
    for path in list(photos.glob("tools/*"))[1:]:
        path.unlink()
    result = vizbow("evaluate", photos, "--set", "words=40000", "--set", "max_side=80", "--json")
    summary = json.loads(result.stdout)
    assert np.sum(summary["confusion"], axis=1).tolist() == [3, 3, 0]
    assert 2 < summary["dimensions"] < 7 * summary["features"]


def test_help_loads_no_heavy_library():
    program = (
        "import sys; from vizbow.cli.main import vizbow\n"
        "for arguments in (['--help'], ['evaluate', '--help']):\n"
        "    vizbow(arguments, standalone_mode=False)\n"
        "print({'cv2', 'numpy', 'pydantic', 'streamlit'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert output.splitlines()[-1] == "set()"


def test_cache_counts_and_clears_collections_that_are_not_in_use(vizbow, tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    old, in_use = (
        get_or_build_directory(
            name, lambda directory: (directory / "image").write_bytes(bytes(10**7))
        )
        for name in ("old", "in-use")
    )
    os.utime(old, (0, 0))
    assert "teaching sets take 0.02 GB" in vizbow("cache").stdout
    assert "teaching sets take 0.01 GB" in vizbow("cache", "--clear").stdout
    assert (old.exists(), in_use.exists()) == (False, True)


def test_cache_is_counted_and_cleared_on_a_full_disk(vizbow, tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    DEFAULT_CACHES.load_or_compute("large", lambda: bytes(10**7))
    with monkeypatch.context() as patch:
        patch.setattr(
            disk_cache, "_open_database", Mock(side_effect=sqlite3.OperationalError("disk is full"))
        )
        assert "results take 0.01 GB" in vizbow("cache").stdout
        assert "results take 0.00 GB" in vizbow("cache", "--clear").stdout
    assert DEFAULT_CACHES.load_or_compute("large", lambda: "computed again") == "computed again"


def test_set_warns_of_a_setting_without_effect(vizbow, photos):
    result = vizbow("evaluate", photos, *SMALL_OPTIONS, "--set", "levels=1,2", "--json")
    assert (result.exit_code, json.loads(result.stdout)["dimensions"]) == (0, 16)
    assert "levels has no effect in this recipe. It applies with pyramids=x,y." in result.stderr


def test_sweep_merges_a_repeated_key_and_accepts_an_override_that_it_activates(vizbow, photos):
    options = ("--preset=bow", "--set=alpha=0.3", "--vary=coded=none", "--vary=coded=x,y/")
    result = vizbow("sweep", photos, *SMALL_OPTIONS, *options)
    heading, first, second = result.stdout.splitlines()
    assert heading == "coded,accuracy,low,high,mean_ap,bins"
    assert first.startswith("none,") and second.startswith('"x,y",')
    assert "no effect" not in result.stderr


@pytest.mark.parametrize(
    "command", ["evaluate", "train --out=model", "sweep --vary=alpha=0,1", "reproduce scenes"]
)
def test_fit_that_exceeds_the_memory_is_refused_before_it_starts(
    vizbow, photos, monkeypatch, command
):
    monkeypatch.chdir(photos.parent)
    monkeypatch.setattr(policy, "get_available_bytes", lambda: 1000)
    fits = record_calls(monkeypatch, experiment, "fit_model")
    result = vizbow(*command.split(), photos, *SMALL_OPTIONS)
    assert (result.exit_code, fits) == (2, [])
    assert "memory" in result.stderr


def test_train_uses_every_vocabulary_image_when_nothing_is_held_out(
    vizbow, photos, tmp_path, monkeypatch
):
    fits = record_calls(monkeypatch, experiment, "fit_model")
    vizbow(
        "train", photos, *SMALL_OPTIONS, "--vocabulary-from", photos, "--out", tmp_path / "model"
    )
    ((training, *_),) = fits
    assert len(training.vocabulary_items) == len(training.items) == 18
