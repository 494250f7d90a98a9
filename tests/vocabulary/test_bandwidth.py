import numpy as np
import pytest

from tests.support.vectors import compute_soft_weights, create_descriptors
from vizbow.vocabulary.bandwidth import compute_cluster_radius, extrapolate_sigma, fit_sigma


@pytest.mark.parametrize(("word_count", "dimension"), [(30, 130), (1500, 130), (300, 9), (200, 3)])
def test_fitted_sigma_minimises_the_reconstruction_error(word_count, dimension):
    vectors = create_descriptors(300, dimension, 1)
    words = create_descriptors(word_count, dimension)
    sigma = fit_sigma(vectors, words)
    errors = [
        ((compute_soft_weights(vectors, words, sigma * factor) @ words - vectors) ** 2).sum()
        for factor in (1, 0.5, 0.8, 0.9, 1.1, 1.25, 2)
    ]
    assert errors[0] < 1.003 * min(errors)


@pytest.mark.parametrize("estimate_sigma", [fit_sigma, compute_cluster_radius])
def test_estimate_ignores_vectors_equal_to_words_and_scales_with_the_data(estimate_sigma):
    vectors, words = create_descriptors(100, 20, 1), create_descriptors(200, 20)
    expected = estimate_sigma(vectors, words)
    assert estimate_sigma(np.vstack([words, vectors]), words) == pytest.approx(expected)
    assert estimate_sigma(vectors * 8 + 1, words * 8 + 1) == pytest.approx(8 * expected, rel=0.01)


@pytest.mark.parametrize("estimate_sigma", [fit_sigma, compute_cluster_radius])
def test_estimate_is_bounded_for_degenerate_input(estimate_sigma):
    words, zeros = create_descriptors(20, 9), np.zeros((5, 9), np.float32)
    cases = (words, words), (words[:0], words), (words, words[:1]), (zeros, zeros), (words, zeros)
    for case in cases:
        assert 0.01 < estimate_sigma(*case) <= 1.01


def test_cluster_radius_is_the_mean_distance_to_the_nearest_word():
    assert compute_cluster_radius(np.float32([[1], [7]]), np.float32([[0], [10]])) == 2


def test_equation_4_gives_the_known_factor_for_nine_fourteenths():
    alpha = 81 / (81 + 25)
    factor = extrapolate_sigma(1, alpha, 2, 128) / (1 - alpha) ** 0.5
    assert factor == pytest.approx(1.0398, abs=1e-4)
