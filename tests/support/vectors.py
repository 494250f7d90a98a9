"""Synthetic descriptors and mixtures, and plain formulas to test the coders against."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm

from vizbow.vocabulary.gmm import Mixture

# (word count, dimension), on both sides of the tile and vector sizes.
CODEBOOK_SHAPES = [(1, 9), (2, 1), (63, 9), (65, 131), (700, 130), (300, 390)]


def create_descriptors(count, dimension, seed=0):
    """Return unit vectors that, like real descriptors, lie near a low-dimensional subspace."""
    rng = np.random.default_rng(seed)
    basis = np.random.default_rng(dimension).normal(size=(12, dimension))
    vectors = abs(rng.normal(size=(count, 12)) @ basis + rng.normal(size=(count, dimension)))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def compute_soft_weights(vectors, words, sigma):
    """Return equation 1 as a dense matrix."""
    return softmax(-cdist(vectors, words, "sqeuclidean") / (2 * sigma**2), axis=1)


def create_mixture(component_count, dimension, mean_deviation):
    rng = np.random.default_rng(0)
    return Mixture(
        softmax(rng.normal(size=component_count)).astype(np.float32),
        rng.normal(3, mean_deviation, (component_count, dimension)).astype(np.float32),
        rng.uniform(0.5, 1.5, (component_count, dimension)).astype(np.float32),
    )


def sample_mixture(mixture, count):
    rng = np.random.default_rng(1)
    components = rng.choice(len(mixture.priors), count, p=mixture.priors)
    deviations = mixture.variances[components] ** 0.5
    return rng.normal(mixture.means[components], deviations).astype(np.float32)


def compute_log_joint(vectors, priors, means, deviations):
    """Return log π_k N(x; μ_k, σ_k²), of shape (n, K)."""
    return np.log(priors) + norm.logpdf(vectors[:, None].astype(float), means, deviations).sum(2)
