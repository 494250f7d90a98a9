"""The contract of every classifier."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from tests.support.classification import compute_scores, create_labels, create_source
from vizbow.classifiers.base import KernelSource
from vizbow.classifiers.registry import CLASSIFIERS

CLASSES = np.repeat(np.arange(3), [8, 12, 16])
LABELS = create_labels(CLASSES, class_count=4)  # the last class has no images


def create_mixed_source(seed):
    rng, indicators = np.random.default_rng(seed), np.eye(10, dtype=np.float32)[CLASSES]
    histograms = rng.random((len(CLASSES), 10), np.float32) + 2 * indicators
    signed = rng.standard_normal((len(CLASSES), 6), np.float32) + 3 * indicators[:, :6]
    return KernelSource([histograms, signed], ["chi2", "euclidean"], [3, 1])


@pytest.fixture(params=CLASSIFIERS)
def classifier(request):
    settings = {"classifier": request.param, "regularisation": 0.1, "learn_weights": False}
    return CLASSIFIERS.create_component(settings)


@pytest.fixture
def fitted(classifier):
    return classifier.fit(create_mixed_source(0), LABELS)


def test_fit_returns_copy_that_classifies_unseen_images(classifier, fitted):
    scores = fitted.decision_function(create_mixed_source(1))
    assert scores.shape == LABELS.shape and scores.dtype == np.float32
    assert (scores.argmax(axis=1) == CLASSES).all()
    assert (fitted.bin_counts, fitted.class_count, classifier.class_count) == ((10, 6), 4, 0)
    assert f"{scores[0].max():.2f}" in fitted.create_formula(scores[0]).lines[-1]


def test_attributions_sum_to_score(fitted):
    image = create_mixed_source(1).select(np.array([10]))
    for class_index, score in enumerate(fitted.decision_function(image)[0]):
        baseline, bins = fitted.attribute_score(image, class_index)
        assert [channel.shape for channel in bins] == [(10,), (6,)]
        assert baseline + sum(map(np.sum, bins)) == pytest.approx(score, abs=1e-4)


def test_training_image_is_most_similar_to_itself(fitted):
    source = create_mixed_source(0)
    training_histograms = None if fitted.keeps_training_histograms else source.histograms
    similarities = fitted.compute_similarities(source, training_histograms)
    assert similarities.argmax(axis=1).tolist() == list(range(len(CLASSES)))
    assert similarities.diagonal() == pytest.approx(1, abs=1e-5)


def test_arrays_and_pickle_round_trip(classifier, fitted):
    arrays, source = fitted.get_arrays(), create_mixed_source(1)
    expected_names = {"shares", "scales", "coefficients", "biases", "0.references", "1.references"}
    assert set(arrays) == expected_names
    for restored in (classifier.with_arrays(arrays), pickle.loads(pickle.dumps(fitted))):
        assert np.array_equal(restored.decision_function(source), fitted.decision_function(source))


def test_invalid_arrays_are_rejected(classifier, fitted):
    arrays = fitted.get_arrays()
    for name, array in arrays.items():
        for invalid in (array[None], array.astype(np.int32), np.full_like(array, np.nan)):
            with pytest.raises(ValueError, match=name):
                classifier.with_arrays(arrays | {name: invalid})
        with pytest.raises(ValueError, match="must be float32"):
            classifier.with_arrays(arrays | {name: array[:-1]})
        with pytest.raises(ValueError, match=f"{name!r} is missing"):
            classifier.with_arrays({key: value for key, value in arrays.items() if key != name})


def test_class_without_training_images_is_never_predicted(classifier):
    training = create_mixed_source(0).histograms[0]
    training /= training.sum(axis=1, keepdims=True)
    test = np.random.default_rng(3).dirichlet(np.ones(10), 200).astype(np.float32)
    assert 3 not in compute_scores(classifier, training, LABELS, test).argmax(axis=1)


def test_empty_histograms_give_finite_scores_and_attributions(classifier):
    source = create_source(np.zeros((len(CLASSES), 10), np.float32))
    fitted = classifier.fit(source, LABELS)
    baseline, (bins,) = fitted.attribute_score(source.select(np.array([0])), 0)
    assert np.isfinite(fitted.decision_function(source)).all()
    assert np.isfinite(baseline) and not bins.any()


@pytest.mark.usefixtures("fitted")  # imports and compiles before memory is traced
def test_memory_estimate_covers_kernel_matrices(classifier):
    classes = np.arange(900) % 3
    source = create_source(np.eye(3, dtype=np.float32)[classes] + 1)
    tracemalloc.start()
    try:
        classifier.fit(source, create_labels(classes)).decision_function(source)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes <= classifier.estimate_cost(900, 3, 3).memory_bytes < 3 * peak_bytes


def test_import_loads_no_heavy_dependency():
    program = """
import sys, vizbow.classifiers.registry, vizbow.constellations.learner
assert not {"numba", "scipy.linalg", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
