"""One function as a stage, through the Python API."""

import pickle

import numpy as np
import pytest
from joblib.externals.loky import ProcessPoolExecutor
from scipy import sparse

import vizbow
from tests.support.plugins import create_images, extract_pixels, remove_plugins  # noqa: F401
from vizbow import BagOfWords, ImageClassifier, InputError
from vizbow.data.collection import Item
from vizbow.pipeline.trace import trace_image
from vizbow.plugins.digest import compute_function_digest

IMAGES, LABELS = create_images()
SETTINGS = {"features": "pixels", "coding": "mine"}


def encode_nearest(vectors, words):
    return np.eye(len(words))[((vectors[:, None] - words) ** 2).sum(axis=2).argmin(axis=1)]


def create_estimator(kind=BagOfWords, preset="bow", **settings):
    return kind(preset, words=8, settings=SETTINGS | settings)


@pytest.fixture(autouse=True)
def register_defaults():
    vizbow.register_extractor("pixels")(extract_pixels)
    vizbow.register_coder("mine")(encode_nearest)


@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_matrix, lambda codes: codes > 0])
@pytest.mark.parametrize("preset", ["bow", "spm"])
def test_coder_equals_builtin_hard_assignment(convert, preset):
    vizbow.register_extractor("pixels")(lambda image: extract_pixels(image / 255))
    vizbow.register_coder("mine")(lambda *arrays: convert(encode_nearest(*arrays)))
    expected = create_estimator(preset=preset, coding="hard").fit_transform(IMAGES)
    actual = create_estimator(preset=preset).fit_transform(IMAGES)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_trace_holds_the_results_of_the_functions():
    [encoder] = create_estimator().fit(IMAGES).encoders_
    trace = trace_image(encoder, Item.from_pixels(IMAGES[0]))
    keypoints, descriptors = extract_pixels(trace.pixels)
    np.testing.assert_array_equal(trace.features.descriptors, descriptors)
    np.testing.assert_array_equal(trace.features.x, keypoints[:, 0])
    np.testing.assert_allclose(trace.features.angle, 1.5 * np.pi, rtol=1e-6)
    expected = encode_nearest(trace.vectors, encoder.coder.word_vectors)
    np.testing.assert_array_equal(trace.displayed_codes.to_dense(8), expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"power": 0.5, "tf_idf": True, "pyramids": "x,y"},
        {"pca": 2, "classifier": "svm"},
        *({"coding": name} for name in ("soft", "vlad", "fisher", "llc")),
    ],
)
def test_signed_codes_and_large_descriptors_survive_saving(settings, tmp_path):
    vizbow.register_coder("mine")(lambda vectors, words: vectors @ (words - words.mean(axis=0)).T)
    classifier = create_estimator(ImageClassifier, **settings).fit(IMAGES[:6], LABELS[:6])
    if "coding" not in settings:
        assert classifier.model_.encoders[0].coder.metric == "euclidean"
    classifier.save(tmp_path / "model.npz")
    loaded = ImageClassifier.load(tmp_path / "model.npz")
    scores = classifier.decision_function(IMAGES)
    np.testing.assert_allclose(loaded.decision_function(IMAGES), scores, atol=1e-5)
    assert loaded.score(IMAGES[:6], LABELS[:6]) == 1


def test_image_without_keypoints_has_an_empty_histogram():
    def extract_from_red(image):
        return extract_pixels(image) if image[..., 0].mean() > 150 else ([], None)

    vizbow.register_extractor("pixels")(extract_from_red)
    totals = create_estimator(pca=2).fit_transform(IMAGES[::-1]).sum(axis=1)
    np.testing.assert_allclose(totals, [0, 1] * 4, atol=1e-6)


def test_redefinition_is_never_answered_from_a_cache(tmp_path):
    cell = {"__name__": "__main__", "np": np, "vizbow": vizbow}
    exec(
        "class Options: factor = 1\n"
        "options, WEIGHTS = Options(), np.ones(1)\n"
        "def get_factor(): return options.factor * WEIGHTS[0]\n"
        "@vizbow.register_coder('mine')\n"
        "def encode(vectors, words): return np.full((len(vectors), len(words)), get_factor())",
        cell,
    )
    estimator = create_estimator().set_params(memory=tmp_path)
    edits = {
        "pass": 1,
        "Options.factor = 2": 2,
        "options.factor = 3": 3,
        "WEIGHTS[0] = 2": 6,
        "def get_factor(): return 7": 7,
        "vizbow.register_coder('mine')(lambda v, w: np.full((len(v), len(w)), 8))": 8,
    }
    for edit, expected in edits.items():
        exec(edit, cell)
        assert estimator.fit_transform(IMAGES)[0, 0] == expected, edit


def test_fitted_estimator_follows_a_changed_closure():
    channel = 0

    @vizbow.register_extractor("pixels")
    def extract_channel(image):
        keypoints, descriptors = extract_pixels(image)
        return keypoints, descriptors[:, [channel]]

    estimator = create_estimator().fit(IMAGES)
    before = estimator.transform(IMAGES)
    channel = 2
    assert not np.allclose(estimator.transform(IMAGES), before)


def test_digest_is_stable_for_equal_cyclic_values():
    def create_function():
        values = [{"a": sparse.eye_array(2)}]
        values.append(values)
        return lambda: values

    assert compute_function_digest(create_function()) == compute_function_digest(create_function())


def test_worker_processes_get_each_new_definition():
    def transform_images(estimator, images):
        # A grid search sets the parameters in the worker.
        return estimator.set_params(settings=SETTINGS).fit_transform(images)

    with ProcessPoolExecutor(1) as executor:
        for value in (1, 2):
            vizbow.register_coder("mine")(lambda v, w, c=value: np.full((len(v), len(w)), c))
            future = executor.submit(transform_images, BagOfWords("bow", words=8), IMAGES)
            assert (future.result(timeout=120) == value).all()


def test_pickled_estimator_keeps_its_function_and_replaces_no_newer_one():
    estimator = create_estimator().fit(IMAGES)
    content, expected = pickle.dumps(estimator), estimator.transform(IMAGES)
    vizbow.register_coder("mine")(lambda vectors, words: np.ones((len(vectors), len(words))))
    np.testing.assert_array_equal(pickle.loads(content).transform(IMAGES), expected)
    assert (create_estimator().fit_transform(IMAGES) == 1).all()


KEYPOINT = [[1, 1, 1, 0]]


@pytest.mark.parametrize(
    ("setting", "function", "expected"),
    [
        ("features", lambda image: None, r"type NoneType; expected the pair"),
        ("features", lambda image: ([[1, 2]], [[1]]), r"shape \(1, 2\); expected \(n, 4\)"),
        ("features", lambda image: (KEYPOINT, [1, 2]), r"shape \(2,\); expected \(1, d\)"),
        ("features", lambda image: (KEYPOINT, [[np.nan]]), "contains NaN; expected finite"),
        ("features", lambda image: ([[900, 1, 1, 0]], [[1]]), "x=900"),
        ("features", lambda image: (KEYPOINT, [[1] * (1 + image[0, 0, 0])]), "same length"),
        ("features", lambda image: 1 / 0, r"ZeroDivisionError.*test_registration.py, line"),
        ("coding", lambda vectors, words: words, r"shape \(8, 3\); expected \(\d+, 8\)"),
        ("coding", lambda *arrays: encode_nearest(*arrays) + np.inf, "contains inf"),
    ],
)
def test_error_names_the_function_the_image_and_the_expectation(setting, function, expected):
    register = vizbow.register_extractor if setting == "features" else vizbow.register_coder
    register(SETTINGS[setting])(function)
    with pytest.raises(InputError, match=rf"<lambda> \({setting}=\w+\) failed on X\[.*{expected}"):
        create_estimator().fit_transform(IMAGES)


@pytest.mark.parametrize("name", ["sift", "two words", "", extract_pixels])
def test_invalid_or_builtin_name_is_refused(name):
    with pytest.raises(InputError):
        vizbow.register_extractor(name)
