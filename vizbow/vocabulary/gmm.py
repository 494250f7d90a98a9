"""Gaussian mixtures with diagonal covariances, fitted by expectation-maximisation (EM)."""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from vizbow.array_types import Floats
from vizbow.runtime.parallel import map_parallel
lazy from vizbow.vocabulary.kmeans import iterate_lloyd_steps, split_into_batches
lazy from vizbow.vocabulary.neighbours import assign_hard
lazy from vizbow.vocabulary.posteriors import compute_moments, compute_posteriors

_LLOYD_STEP_COUNT = 5
_EM_STEP_COUNT = 15
# A fraction of the data's variance. Without it, flat patches would form a degenerate component
# whose gradients dominate all the others.
_VARIANCE_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Mixture:
    """K Gaussians with diagonal covariances."""

    priors: Floats
    """(K,) π, which sum to 1."""
    means: Floats
    """(K, D) μ."""
    variances: Floats
    """(K, D) σ²."""


def fit_mixture(vectors: Floats, component_count: int, seed: int) -> Mixture:
    """Fit a mixture to the (n, D) `vectors` by EM, initialised by k-means.

    It has fewer than `component_count` components if there are fewer distinct vectors.
    """
    *_, means = islice(iterate_lloyd_steps(vectors, component_count, seed), _LLOYD_STEP_COUNT + 1)
    data_variances = vectors.var(axis=0, dtype=np.float64)
    min_variances = _VARIANCE_FLOOR * np.maximum(data_variances, 1e-4 * data_variances.max() + 1e-8)

    def run_e_step(batch: Floats, mixture: Mixture | None) -> tuple[Floats, Floats, Floats]:
        codes = compute_posteriors(batch, mixture) if mixture else assign_hard(batch, means)
        return compute_moments(batch, codes, means)

    mixture = None
    for step in range(1, _EM_STEP_COUNT + 2):
        batch_moments = map_parallel(
            partial(run_e_step, mixture=mixture),
            split_into_batches(vectors),
            f"Learning Gaussians, round {step}",
        )
        counts, first_moments, second_moments = (
            np.sum(moments, axis=0) for moments in zip(*batch_moments, strict=True)
        )
        counts += 1e-3  # An empty component keeps its mean.
        shifts = first_moments / counts
        means = means + shifts
        variances = np.maximum(second_moments / counts - shifts**2, min_variances)
        mixture = Mixture(counts[:, 0] / counts.sum(), means, variances.astype(np.float32))
    assert mixture
    return mixture
