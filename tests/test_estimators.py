import json
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tests.support.experiments import record_calls
from vizbow import BagOfWords, ImageClassifier, InputError, load_split
from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.runtime import parallel


def get_paths_and_labels(items):
    return [item.path for item in items], [item.label for item in items]


def test_api_and_command_line_give_the_same_scores(vizbow, photos, tmp_path):
    paths, labels = get_paths_and_labels(open_collection(photos).items)
    vizbow("train", photos, "--preset", "spm", "--set", "words=30", "--out", tmp_path / "model")
    records = json.loads(vizbow("predict", tmp_path / "model", *paths, "--json").stdout)
    expected = np.array([list(record["scores"].values()) for record in records])

    fitted = ImageClassifier("spm", words=30).fit(paths[::-1], labels[::-1])
    fitted.save(tmp_path / "saved")
    arrays = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    copies = (pickle.loads(pickle.dumps(fitted)), ImageClassifier.load(tmp_path / "saved"))
    for classifier in (fitted, *copies):
        assert classifier.decision_function(paths) == pytest.approx(expected, abs=1e-5)
    assert fitted.predict(arrays).tolist() == labels


def test_python_repeats_an_evaluation(vizbow):
    options = ("--set", "words=30", "--seed", 5, "--train-per-class", 7, "--json")
    summary = json.loads(vizbow("evaluate", "samples", *options).stdout)
    train, test, train_labels, test_labels = load_split("samples", seed=5, train_per_class=7)
    predicted = ImageClassifier(words=30, seed=5).fit(train, train_labels).predict(test)
    assert confusion_matrix(test_labels, predicted).tolist() == summary["confusion"]


def test_grid_search_finds_that_position_needs_alpha(tmp_path):
    split = split_collection(open_collection("position"), train_per_class=12)
    paths, labels = get_paths_and_labels(split.train)
    pipeline = make_pipeline(BagOfWords(words=100, n_jobs=None), RidgeClassifier(1e-4))
    search = GridSearchCV(pipeline, {"bagofwords__alpha": [0, 0.9]}, cv=2).fit(paths, labels)
    assert search.best_params_ == {"bagofwords__alpha": 0.9}
    classifier = ImageClassifier(words=100, n_jobs=2, memory=tmp_path)
    search = GridSearchCV(classifier, {"alpha": np.array([0, 0.9])}, cv=2)
    assert search.fit(paths, labels).best_params_ == {"alpha": 0.9}


def test_labels_keep_their_type_and_two_classes_give_one_score(photos):
    paths = [*photos.glob("fish/*"), *photos.glob("tools/*")]
    labels = np.repeat([10, 2], 6)
    classifier = ImageClassifier(words=30, settings={"classifier": "nearest"}).fit(paths, labels)
    assert classifier.predict(paths).tolist() == labels.tolist()
    assert ((classifier.decision_function(paths) > 0) == (labels == 10)).all()


def test_invalid_input_is_named(photos):
    paths = list(photos.glob("fish/*"))
    with pytest.raises(NotFittedError):
        ImageClassifier().predict(paths)
    with pytest.raises(InputError, match="6 images and 2 labels"):
        ImageClassifier().fit(paths, [0, 1])
    with pytest.raises(InputError, match="not one image"):
        BagOfWords().fit(np.zeros((64, 64, 3), np.uint8))
    with pytest.raises(InputError, match="needs labels"):
        BagOfWords("constellations").fit(paths)
    with pytest.raises(InputError, match="n_jobs is 0"):
        BagOfWords(n_jobs=0).fit(paths)
    with pytest.raises(InputError, match="memory is True"):
        BagOfWords(memory=True).fit(paths)


@pytest.mark.parametrize("estimator", [ImageClassifier(), BagOfWords()], ids=repr)
@pytest.mark.parametrize(
    "labels",
    [
        ["a", None, "b", None],
        ["a", float("nan"), "b", float("nan")],
        ["a", "", "b", " "],
        np.array([0, np.nan, 1, np.nan]),
        pd.Series([0, pd.NA, 1, pd.NA], dtype="Int64"),
        pd.Series(["a", None, "b", None], dtype="string"),
        pd.Series(["a", None, "b", None], dtype="category"),
    ],
)
def test_missing_labels_are_refused(estimator, labels):
    with pytest.raises(InputError, match="2 labels are missing, the first at index 1"):
        estimator.fit([np.eye(8)] * 4, labels)


@pytest.mark.parametrize("estimator", [ImageClassifier(), BagOfWords("constellations")], ids=repr)
@pytest.mark.parametrize(
    "labels", [[0.5, 1], np.array([0, np.inf]), pd.Series([0.1, 2], dtype=object)]
)
def test_continuous_labels_are_refused(estimator, labels):
    with pytest.raises(InputError, match="continuous"):
        estimator.fit([np.eye(8)] * 2, labels)


@pytest.mark.parametrize("classes", [(10, -2), (True, False), (1.0, 2.0), ("10", "2")], ids=str)
def test_label_type_and_seed_survive_save_and_load(photos, tmp_path, classes):
    paths, labels = [*photos.glob("fish/*"), *photos.glob("tools/*")], np.repeat(classes, 6)
    fitted = ImageClassifier(words=16, max_side=96, seed=7).fit(paths, labels.tolist())
    fitted.save(tmp_path / "model")
    loaded = ImageClassifier.load(tmp_path / "model")
    assert loaded.predict(paths).dtype == labels.dtype
    assert loaded.score(paths, labels) == fitted.score(paths, labels) > 0.5
    refitted = clone(loaded).fit(paths, labels)
    assert (refitted.decision_function(paths) == fitted.decision_function(paths)).all()


def test_palette_images_give_the_histograms_of_their_files(photos, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(6)]
    for source, path in zip(photos.glob("fish/*"), paths, strict=True):
        Image.open(source).convert("RGB").quantize(64).save(path)
    transformer = BagOfWords(words=16).fit(paths)
    assert (transformer.transform(map(Image.open, paths)) == transformer.transform(paths)).all()


def test_setting_without_effect_warns_at_the_callers_line(photos):
    with pytest.warns(UserWarning, match="alpha has no effect.*coded=") as records:
        BagOfWords("bow", words=8, max_side=64, alpha=0.3).fit(list(photos.glob("fish/*")))
    assert [record.filename for record in records] == [__file__]


@pytest.mark.parametrize(
    ("n_jobs", "context_jobs", "expected_threads"),
    [(None, None, 1), (None, 3, 3), (2, 3, 2), (-1, None, joblib.cpu_count())],
)
def test_n_jobs_sets_the_threads_of_every_pool(
    photos, monkeypatch, n_jobs, context_jobs, expected_threads
):
    paths, labels = get_paths_and_labels(open_collection(photos).items[::2])
    DEFAULT_CACHES.clear_memory()
    pools = record_calls(monkeypatch, parallel, "ThreadPoolExecutor")
    with joblib.parallel_config(n_jobs=context_jobs):
        classifier = ImageClassifier(words=8, max_side=64, n_jobs=n_jobs).fit(paths, labels)
        classifier.predict(paths)
        classifier.score(paths, labels)
        BagOfWords(words=9, max_side=64, n_jobs=n_jobs).fit_transform(paths)
    assert set(pools) == {(expected_threads,)}


def test_results_are_written_only_under_memory(photos, tmp_path, monkeypatch):
    paths, labels = get_paths_and_labels(open_collection(photos).items[::2])
    monkeypatch.setenv("VIZBOW_HOME", str(home := tmp_path / "home"))
    classifier = ImageClassifier(words=8, max_side=64).fit(paths, labels)
    classifier.save(tmp_path / "model")
    expected = ImageClassifier.load(tmp_path / "model").decision_function(paths)
    for name, create_memory in (("path", str), ("joblib", joblib.Memory)):
        DEFAULT_CACHES.clear_memory()
        cached = clone(classifier.set_params(memory=create_memory(tmp_path / name)))
        restored = pickle.loads(pickle.dumps(cached.fit(paths, labels)))
        assert restored.decision_function(paths) == pytest.approx(expected, abs=1e-5)
        assert list((tmp_path / name / "vizbow-results").rglob("*.val"))
    # Compiled kernels are code, and are cached as Python caches its bytecode.
    assert not [path for path in home.rglob("*") if "results" in path.parts]


HOST_STATE_PROGRAM = """
import gc, os, sys, warnings
from pathlib import Path
import cv2, numba, numpy, scipy.linalg, scipy.special, sklearn.decomposition, sklearn.svm
from PIL import Image, ImageFile

def read_host_state():
    return {
        "OpenCV": cv2.getNumThreads(),
        "Pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "warnings": list(warnings.filters),
        "imports": (sys.get_lazy_imports(), sys.get_lazy_imports_filter()),
        "collector": gc.get_threshold(),
        "environment": dict(os.environ),
    }

cv2.setNumThreads(3)
Image.MAX_IMAGE_PIXELS = 123_456_789
paths = sorted(Path(sys.argv[1]).glob("*/*"))[::2]
labels = [path.parent.name for path in paths]
arrays = [numpy.asarray(Image.open(path).convert("RGB")) for path in paths]
expected = read_host_state()

from vizbow import BagOfWords, ImageClassifier

settings = {"pca": 8, "classifier": "svm"}
ImageClassifier(words=8, max_side=64, settings=settings).fit(paths, labels).predict(arrays)
BagOfWords(words=8, max_side=64).fit(arrays).transform(paths)
print({name: value for name, value in read_host_state().items() if value != expected[name]})
"""


def test_importing_and_using_the_estimators_changes_no_state_of_the_host(photos):
    command = [sys.executable, "-c", HOST_STATE_PROGRAM, photos]
    assert subprocess.check_output(command, text=True, timeout=300).strip() == "{}"
