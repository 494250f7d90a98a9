import numpy as np
import pytest
from scipy.special import softmax

from tests.support.vectors import compute_log_joint, create_mixture, sample_mixture
from vizbow.vocabulary.gmm import Mixture, fit_mixture
from vizbow.vocabulary.posteriors import MIN_POSTERIOR_RATIO, compute_posteriors


@pytest.mark.parametrize(("component_count", "dimension"), [(1, 9), (70, 9), (256, 82)])
def test_posteriors_follow_bayes_rule_with_a_degenerate_component(component_count, dimension):
    mixture = create_mixture(component_count, dimension, 0.2)
    mixture.variances[0] = 1e-5
    vectors = sample_mixture(mixture, 200)
    vectors[0], vectors[1] = mixture.means[0], 0
    log_joint = compute_log_joint(vectors, mixture.priors, mixture.means, mixture.variances**0.5)
    expected = softmax(log_joint, axis=1)
    expected[expected < MIN_POSTERIOR_RATIO * expected.max(axis=1, keepdims=True)] = 0
    expected /= expected.sum(axis=1, keepdims=True)
    actual = compute_posteriors(vectors, mixture).to_dense(component_count)
    np.testing.assert_allclose(actual, expected, rtol=0.002, atol=1e-4)
    single_row = compute_posteriors(vectors[77:78], mixture).to_dense(component_count)[0]
    assert np.array_equal(single_row, actual[77])


def test_fit_recovers_overlapping_gaussians():
    expected = Mixture(*map(np.float32, ([0.3, 0.7], [[0, 0], [3, 1]], [[0.3, 1], [2, 0.5]])))
    fitted = fit_mixture(sample_mixture(expected, 9000), 2, seed=0)
    order = fitted.means[:, 0].argsort()
    np.testing.assert_allclose(fitted.priors[order], expected.priors, atol=0.03)
    np.testing.assert_allclose(fitted.means[order], expected.means, atol=0.1)
    np.testing.assert_allclose(fitted.variances[order], expected.variances, rtol=0.15)
