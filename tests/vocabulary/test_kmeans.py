from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from vizbow.runtime.progress import use_reporter
from vizbow.vocabulary.kmeans import fit_kmeans, iterate_lloyd_steps

VECTORS = np.random.default_rng(0).random((9000, 9), np.float32)


def test_each_step_moves_the_words_to_their_cluster_means():
    steps = list(iterate_lloyd_steps(VECTORS, 10, seed=0))
    assert len(steps) > 3
    for previous_words, words in pairwise(steps):
        labels = cdist(VECTORS, previous_words).argmin(axis=1)
        means = [VECTORS[labels == word].mean(axis=0) for word in range(10)]
        np.testing.assert_allclose(words, means, atol=1e-5)


def test_inertia_is_close_to_that_of_scikit_learn():
    inertia = cdist(VECTORS, fit_kmeans(VECTORS, 50, 0), "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.03 * KMeans(50, random_state=0).fit(VECTORS).inertia_


def test_seed_determines_the_words():
    assert np.array_equal(fit_kmeans(VECTORS, 5, 1), fit_kmeans(VECTORS, 5, 1))
    assert not np.array_equal(fit_kmeans(VECTORS, 5, 1), fit_kmeans(VECTORS, 5, 2))


def test_distinct_vectors_are_the_words_when_too_few():
    vectors = np.tile(np.float32([[0, 0], [-0.0, 0], [1, 2]]), (30, 1))
    assert sorted(fit_kmeans(vectors, 10, 0).tolist()) == [[0, 0], [1, 2]]


def test_progress_is_reported():
    steps = []
    with use_reporter(lambda step, completed, total: steps.append(step)):
        fit_kmeans(VECTORS, 5, 0)
    assert "Learning words, round 2" in steps
