import numpy as np
import pytest
from scipy.special import logsumexp

from tests.support.vectors import compute_log_joint, create_mixture, sample_mixture
from vizbow.encoding.fisher import FisherCoder, compute_fisher_vector
from vizbow.vocabulary.codebook import Codebook
from vizbow.vocabulary.gmm import Mixture, fit_mixture
from vizbow.vocabulary.posteriors import compute_posteriors


def encode_image(vectors, mixture):
    return compute_fisher_vector(vectors, compute_posteriors(vectors, mixture), mixture)


def create_coder(means, **settings):
    """Return a coder with equal priors and unit variances."""
    means = np.float32(means)
    mixture = Mixture(np.full(len(means), 1 / len(means), np.float32), means, np.ones_like(means))
    return FisherCoder(codebook=Codebook(means, mixture=mixture), **settings)


def test_fisher_vector_is_the_scaled_gradient_of_the_log_likelihood():
    mixture = create_mixture(3, 2, 1)
    vectors, deviations = sample_mixture(mixture, 60) + 0.5, mixture.variances.astype(float) ** 0.5
    parameters, gradient = np.hstack([mixture.means, deviations]), np.zeros((3, 4))

    def compute_log_likelihood(values):
        log_joint = compute_log_joint(vectors, mixture.priors, *np.hsplit(values, 2))
        return logsumexp(log_joint, axis=1).mean()

    for index in np.ndindex(3, 4):
        step = np.zeros((3, 4))
        step[index] = 1e-5
        upper, lower = map(compute_log_likelihood, (parameters + step, parameters - step))
        gradient[index] = (upper - lower) / 2e-5
    scale = np.hstack([deviations, deviations / 2**0.5]) / mixture.priors[:, None] ** 0.5
    actual = encode_image(vectors, mixture)
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual, gradient * scale, atol=1e-3)


def test_no_features_give_a_zero_vector():
    actual = encode_image(np.zeros((0, 2), np.float32), create_mixture(3, 2, 1))
    assert np.array_equal(actual, np.zeros((3, 4)))


@pytest.mark.parametrize("distinct_count", [1, 3])
def test_repeated_vectors_give_fewer_gaussians_and_finite_gradients(distinct_count):
    vectors = np.tile(np.eye(4, dtype=np.float32)[:distinct_count], (20, 1))
    mixture = fit_mixture(vectors, 8, seed=0)
    np.testing.assert_allclose(mixture.priors, [1 / distinct_count] * distinct_count, rtol=1e-5)
    assert np.isfinite(encode_image(vectors + np.float32(0.5), mixture)).all()


@pytest.mark.parametrize("exponent", [0, 0.5, 1])
def test_intra_normalisation_equalises_the_gaussians(exponent):
    vectors = np.float32([[2], [2], [2], [2], [12]])
    coder = create_coder([[0], [10]], intra_normalisation=exponent)
    cells = np.zeros((1, 5), np.int64)
    histogram = coder.pooling.pool_codes(vectors, coder.encode_vectors(vectors), cells, 1)
    common, rare = np.linalg.norm(histogram.reshape(2, 2), axis=1)
    assert common / rare == pytest.approx(4 ** (1 - exponent), rel=1e-3)
    assert np.linalg.norm(histogram) == pytest.approx(1)


def test_cells_are_power_normalised_and_have_equal_norms():
    vectors, coder = np.float32([[3], [3], [-2]]), create_coder([[0]], power=0.5)
    # One standard Gaussian has the gradients x and (x² − 1) / √2.
    roots = np.sqrt([[3, 8 / 2**0.5], [2, 3 / 2**0.5]]) * [[1, 1], [-1, 1]]
    expected = roots / np.linalg.norm(roots, axis=1, keepdims=True) / 2**0.5
    codes, cells = coder.encode_vectors(vectors), np.array([[0, 0, 1]])
    assert coder.pooling.pool_codes(vectors, codes, cells, 2) == pytest.approx(expected.ravel())


@pytest.mark.parametrize(
    "invalid", [{"priors": np.float32([])}, {"variances": np.zeros((2, 1), np.float32)}]
)
def test_stored_mixture_is_validated(invalid):
    with pytest.raises(ValueError, match="priors"):
        FisherCoder().with_arrays(create_coder([[0], [10]]).get_arrays() | invalid)
