from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import softmax

from tests.support.vectors import CODEBOOK_SHAPES, compute_soft_weights, create_descriptors
from vizbow.encoding.coordinate_coding import CoordinateCoding
from vizbow.encoding.soft import SoftCoder
from vizbow.encoding.soft_assignment import (
    MAX_DROPPED_WEIGHT,
    assign_soft,
    screen_vectors,
    sum_soft_assignments,
)
from vizbow.vocabulary.bandwidth import extrapolate_sigma, fit_sigma


def compute_untruncated_weights(vectors, words, sigma):
    return sum_soft_assignments(vectors, words, sigma, np.arange(len(vectors)), len(vectors))


def test_largest_vocabulary_is_indexed_correctly():
    words = create_descriptors(50_000, 9)
    assert assign_soft(words[-1:], words, 1e-4).words.tolist() == [49_999]


@pytest.mark.parametrize(("word_count", "dimension"), CODEBOOK_SHAPES)
@pytest.mark.parametrize("sigma", [0.003, 0.03, 0.15, 5])
def test_weights_follow_equation_1(word_count, dimension, sigma):
    vectors = create_descriptors(101, dimension, 1)
    words = create_descriptors(word_count, dimension)
    vectors[3] = words[-1] = 0
    expected = compute_soft_weights(vectors, words, sigma)
    untruncated = compute_untruncated_weights(vectors, words, sigma)
    assert abs(untruncated - expected).sum(axis=1).max() < 0.01

    listed = assign_soft(vectors, words, sigma).to_dense(word_count)
    np.testing.assert_allclose(listed.sum(axis=1), 1, rtol=1e-5)
    assert (expected * (listed == 0)).sum(axis=1).max() < MAX_DROPPED_WEIGHT * 1.02
    assert abs(listed - expected).sum(axis=1).max() < 2 * MAX_DROPPED_WEIGHT + 0.005


def test_histogram_is_within_one_percent_and_code_length_is_near_minimal():
    vectors, words = create_descriptors(1000, 130, 1), create_descriptors(1000, 130)
    sigma = fit_sigma(vectors[:200], words)
    expected = compute_soft_weights(vectors, words, sigma)
    codes = assign_soft(vectors, words, sigma)
    assert abs(codes.to_dense(1000).mean(axis=0) - expected.mean(axis=0)).sum() < 0.01
    assert len(codes.words) < 1.1 * (np.sort(expected).cumsum(axis=1) > MAX_DROPPED_WEIGHT).sum()


def test_dense_codes_exceed_the_initial_capacity():
    codes = assign_soft(create_descriptors(500, 9, 1), create_descriptors(100, 9), 100)
    np.testing.assert_allclose(codes.to_dense(100), 0.01, rtol=1e-3)


def test_weights_of_fixed_neighbours_sum_to_one():
    codes = assign_soft(np.float32([[0]]), np.float32([[3], [0], [1]]), 1, neighbours=2)
    assert codes.words.tolist() == [1, 2]
    np.testing.assert_allclose(codes.weights, softmax([0, -0.5]), rtol=1e-6)


def test_groups_are_summed_and_validated():
    vectors, words = create_descriptors(100, 9, 1), create_descriptors(70, 9)
    weights, groups = compute_soft_weights(vectors, words, 0.2), np.arange(100) % 3
    expected = [weights[groups == group].sum(axis=0) for group in range(4)]
    actual = sum_soft_assignments(vectors, words, 0.2, groups, 4)
    np.testing.assert_allclose(actual, expected, rtol=0.003)
    with pytest.raises(ValueError, match="groups"):
        sum_soft_assignments(vectors, words, 0.2, groups, 2)


@pytest.mark.parametrize("sigma", [0, 1e-9, 1e9])
@pytest.mark.parametrize("scale", [0, 1e-6, 1e4])
def test_weights_sum_to_one_at_extreme_sigmas_and_norms(sigma, scale):
    vectors, words = create_descriptors(50, 9, 1), create_descriptors(70, 9) * np.float32(scale)
    listed = assign_soft(vectors, words, sigma).to_dense(70)
    for weights in listed, compute_untruncated_weights(vectors, words, sigma):
        np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("sigma", [1e-5, 0.05, 0.1, 0.2])
def test_screening_has_no_false_negatives(sigma):
    vectors, words = create_descriptors(500, 130, 1), create_descriptors(100, 130)
    masks = np.array([screen_vectors(vectors, words, sigma, word, 0.08) for word in range(100)]).T
    is_large = compute_soft_weights(vectors, words, sigma) >= 0.08
    assert is_large.any() and masks[is_large].all()
    assert sigma > 0.05 or masks.mean() < 0.25


def test_code_is_independent_of_other_vectors_and_threads():
    vectors, words = create_descriptors(100, 130, 1), create_descriptors(200, 130)
    vectors[::7] *= 50
    with ThreadPoolExecutor(4) as pool:
        codes = pool.map(lambda x: assign_soft(x[None], words, 0.1), vectors, timeout=300)
        rows = [code.to_dense(200) for code in codes]
    assert np.array_equal(np.vstack(rows), assign_soft(vectors, words, 0.1).to_dense(200))


def test_equation_4_extrapolates_from_the_sigma_of_plain_descriptors():
    appearance, coding = create_descriptors(300, 20), CoordinateCoding(("x",), alpha=0.6)
    vectors = coding.augment_vectors(appearance, {"x": np.linspace(0, 1, 300, dtype=np.float32)})
    coder = SoftCoder(words=50, sigma="equation-4")
    expected = extrapolate_sigma(coder.fit(appearance, 0).bandwidth, 0.6, 1, 20)
    assert coder.fit(vectors, 0, 1, 0.6).bandwidth == pytest.approx(expected, rel=1e-2)
    with pytest.raises(ValueError, match="alpha"):
        coder.fit(vectors, 0, 1)


def test_memory_estimate_includes_listed_codes():
    coder = SoftCoder(words=50_000)
    assert coder.estimate_encoding_cost(16_000, 128).memory_bytes > 16_000 * 10_000 * 6
    assert coder.estimate_encoding_cost(16_000, 128, lists_codes=False).memory_bytes < 2e8
    assert SoftCoder(words=50_000, neighbours=5).estimate_code_bytes(16_000, 128) < 1e6
