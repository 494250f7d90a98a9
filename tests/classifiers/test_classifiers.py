from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from tests.support.classification import compute_scores, create_labels, create_source
from vizbow.classifiers.kda import KernelDiscriminant
from vizbow.classifiers.nearest import NearestNeighbour
from vizbow.classifiers.registry import CLASSIFIERS
from vizbow.classifiers.svm import LinearSvm

CLASSES = np.repeat(np.arange(3), [8, 12, 16])
LABELS = create_labels(CLASSES)


def create_histograms(seed):
    histograms = np.random.default_rng(seed).random((len(CLASSES), 10), np.float32)
    histograms[np.arange(len(CLASSES)), CLASSES] += 0.5
    return histograms / histograms.sum(axis=1, keepdims=True)


def test_kda_is_nearest_centroid_after_spectral_regression_on_mean_chi2_kernel():
    training, test = ([create_histograms(seed) for seed in seeds] for seeds in ((0, 1), (2, 3)))

    def compute_kernel(channels):
        total = 0
        for histograms, references, weight in zip(channels, training, (0.75, 0.25), strict=True):
            distances = -additive_chi2_kernel(references)
            scale = distances[np.triu_indices_from(distances, 1)].mean()
            total += weight * np.exp(additive_chi2_kernel(histograms, references) / scale)
        return total

    # The responses are the class indicators, orthonormalised against a constant and each other.
    indicators = np.column_stack([np.ones(len(CLASSES)), LABELS[:, :-1] > 0])
    responses, gram = np.linalg.qr(indicators)[0][:, 1:], compute_kernel(training)
    projection = np.linalg.solve(gram + 0.2 * np.eye(len(CLASSES)), responses)
    centroids = np.array([(gram @ projection)[mask].mean(axis=0) for mask in LABELS.T > 0])
    norms = np.array([np.linalg.norm(responses[mask][0]) for mask in LABELS.T > 0])
    centroids *= (norms.mean() / norms)[:, None]
    distances = (((compute_kernel(test) @ projection)[:, None] - centroids) ** 2).sum(axis=2)
    expected = distances[:, :1] - distances

    source = create_source(*training, weights=[3, 1])
    classifier = KernelDiscriminant(regularisation=0.2).fit(source, LABELS)
    scores = classifier.decision_function(create_source(*test))
    actual = scores - scores[:, :1]
    assert actual / abs(actual).max() == pytest.approx(expected / abs(expected).max(), abs=1e-4)


def test_svm_matches_scikit_learn_and_omits_ignored_images():
    training, test, labels = create_histograms(4), create_histograms(5), LABELS.copy()
    labels[::5, 1] = 0
    scores = compute_scores(LinearSvm(regularisation=0.5), training, labels, test)
    class_sizes = (labels > 0).sum(axis=0)
    for index, signs in enumerate(labels.T):
        class_weight = class_sizes.mean() / class_sizes[index]
        machine = SVC(C=2, kernel="linear", class_weight={1: class_weight})
        machine.fit(normalize(training[signs != 0]), signs[signs != 0])
        expected = (machine.decision_function(normalize(test)) + 1) * class_weight**0.5 - 1
        assert scores[:, index] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("name", ["kda", "svm", "ridge"])
def test_minority_class_has_high_recall(name):
    def create_noisy_histograms(seed, classes):
        noise = np.random.default_rng(seed).random((len(classes), 300), np.float32)
        return noise + 0.13 * (np.arange(300) % 3 == classes[:, None]).astype(np.float32)

    classes = np.repeat(np.arange(3), [4, 40, 40])
    training = create_noisy_histograms(0, classes)
    test = create_noisy_histograms(1, np.zeros(200, int))
    scores = compute_scores(CLASSIFIERS[name](), training, create_labels(classes), test)
    assert (scores.argmax(axis=1) == 0).mean() > 0.7


def test_nearest_neighbour_maximises_cosine_similarity():
    training, test = create_histograms(6), create_histograms(7)
    cosines = normalize(test) @ normalize(training).T
    scores = compute_scores(NearestNeighbour(), training, LABELS, test * 5)
    assert (scores.argmax(axis=1) == CLASSES[cosines.argmax(axis=1)]).all()
    assert scores.max(axis=1) == pytest.approx(cosines.max(axis=1), abs=1e-6)


def test_kda_separates_each_class_of_multi_label_data():
    rng = np.random.default_rng(8)
    labels = np.where(rng.random((120, 2)) < 0.5, 1, -1).astype(np.int8)
    histograms = 0.2 * rng.random((120, 6), np.float32)
    histograms[:, :2] += labels > 0
    scores = compute_scores(KernelDiscriminant(), histograms[:80], labels[:80], histograms[80:])
    assert (np.sign(scores) == labels[80:]).all()


def test_kda_uses_injected_distances():
    histograms = create_histograms(0)
    source = create_source(histograms)

    def compute_doubled_distances(channel_index, a, b):
        return 2 * source.compute_channel_distances(channel_index, b)

    injected = replace(source, compute_distances=compute_doubled_distances)
    expected, actual = (KernelDiscriminant().fit(kernels, LABELS) for kernels in (source, injected))
    assert actual.distance_scales == pytest.approx(2 * expected.distance_scales)
    assert actual.decision_function(injected) == pytest.approx(expected.decision_function(source))
