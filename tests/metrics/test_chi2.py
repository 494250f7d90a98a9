import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances

from vizbow.metrics.chi2 import compute_chi2_distances
from vizbow.metrics.pairwise import compute_distances


def create_histograms(row_count, bin_count, seed=0):
    values = np.random.default_rng(seed).random((row_count, bin_count), np.float32) ** 4
    return np.where(values < 0.05, 0, values) / np.float32(bin_count / 5)


def test_distances_match_known_values():
    a, b = np.float32([[1, 0, 3, 0]]), np.float32([[0, 2, 1, 0], [0, 0, 0, 0]])
    np.testing.assert_allclose(compute_chi2_distances(a, b), [[1 + 2 + 1, 4]], rtol=1e-6)


@pytest.mark.parametrize(("n", "m", "bin_count"), [(1, 1, 1), (3, 13, 56_000), (260, 530, 70)])
@pytest.mark.parametrize("scale", [1, 1e5])
def test_distances_match_scikit_learn(n, m, bin_count, scale):
    a, b = create_histograms(n, bin_count) * scale, create_histograms(m, bin_count, 1) * scale
    expected = -additive_chi2_kernel(a.astype(float), b.astype(float))
    np.testing.assert_allclose(compute_chi2_distances(a, b), expected, atol=3e-6 * scale)


def test_entry_is_bitwise_independent_of_row_position():
    a = create_histograms(300, 1100)
    distances = compute_chi2_distances(a)
    assert np.array_equal(distances, compute_chi2_distances(a, a))
    assert np.array_equal(distances[270:271, 3:], compute_chi2_distances(a[270:271], a[3:]))
    assert not distances.diagonal().any()


def test_zero_rows_are_accepted_and_unequal_bin_counts_rejected():
    assert compute_chi2_distances(create_histograms(0, 5), create_histograms(3, 5)).shape == (0, 3)
    with pytest.raises(ValueError, match="5 and 6 bins"):
        compute_chi2_distances(create_histograms(1, 5), create_histograms(1, 6))


def test_bin_range_equals_sliced_input():
    a, b = np.random.default_rng(5).random((2, 7, 3000), np.float32)
    bins = slice(700, 2001)
    expected = compute_chi2_distances(a[:, bins], b[:, bins])
    assert np.array_equal(compute_distances(a, b, "chi2", bins), expected)
    expected = euclidean_distances(a[:, bins], b[:, bins], squared=True)
    assert compute_distances(a, b, "euclidean", bins) == pytest.approx(expected, rel=1e-4)
