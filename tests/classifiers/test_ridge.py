import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from tests.support.classification import compute_scores, create_labels, create_source
from vizbow.classifiers.least_squares import compute_leave_one_out_error
from vizbow.classifiers.registry import CLASSIFIERS
from vizbow.classifiers.ridge import RidgeRegression

CLASSES = np.repeat(np.arange(3), 20)
LABELS = create_labels(CLASSES)


def create_histograms(seed, signal):
    histograms = np.random.default_rng(seed).random((len(CLASSES), 40), np.float32)
    histograms[np.arange(len(CLASSES)), CLASSES] += signal
    return normalize(histograms)


def create_gram(seed, signal):
    histograms = create_histograms(seed, signal)
    return histograms @ histograms.T


def test_ridge_matches_scikit_learn_on_normalised_histograms():
    training, test = create_histograms(0, 1), create_histograms(1, 1)
    scores = compute_scores(RidgeRegression(), 5 * training, LABELS, 3 * test)

    def append_constant(histograms):
        return np.column_stack([histograms, np.full(len(histograms), 0.1**0.5)])

    targets = LABELS - LABELS.mean(axis=0)
    reference = Ridge(0.1, fit_intercept=False).fit(append_constant(training), targets)
    assert scores == pytest.approx(reference.predict(append_constant(test)), abs=1e-4)


def test_leave_one_out_error_matches_refitting():
    gram, expected = create_gram(2, 1), 0
    targets, system = LABELS - LABELS.mean(axis=0), gram + 0.1 + 0.1 * np.eye(len(CLASSES))
    for index in range(len(CLASSES)):
        mask = np.arange(len(CLASSES)) != index
        coefficients = np.linalg.solve(system[mask][:, mask], targets[mask])
        expected += np.sum((system[index, mask] @ coefficients - targets[index]) ** 2)
    assert compute_leave_one_out_error(gram, LABELS, 0.1)[0] == pytest.approx(expected, rel=1e-3)


def test_class_with_three_images_has_high_recall():
    training, test = create_histograms(7, 1.5)[:43], create_histograms(8, 1.5)
    scores = compute_scores(RidgeRegression(regularisation=1), training, LABELS[:43], test)
    assert np.mean(scores.argmax(axis=1)[CLASSES == 2] == 2) > 0.7


def test_gradient_matches_finite_difference():
    gram, step = create_gram(3, 1), 0.005 * create_gram(4, 0)
    upper, lower = (
        compute_leave_one_out_error(gram + sign * step, LABELS, 0.1)[0] for sign in (1, -1)
    )
    gradient = compute_leave_one_out_error(gram, LABELS, 0.1)[1]
    assert np.vdot(gradient, step) == pytest.approx((upper - lower) / 2, rel=0.02)


@pytest.mark.parametrize("name", ["ridge", "kda"])
def test_learned_weights_attenuate_noise_channel(name):
    source = create_source(create_histograms(5, 0), create_histograms(6, 1.5), weights=[3, 1])
    assert CLASSIFIERS[name]().fit(source, LABELS).channel_weights == pytest.approx([0.75, 0.25])
    weights = CLASSIFIERS[name](learn_weights=True).fit(source, LABELS).channel_weights
    assert weights[0] < weights[1]
    assert weights.sum() == pytest.approx(1)
