"""Pairwise distances, similarities and kernels between histograms."""

from typing import Literal

import numpy as np

from vizbow.array_types import Floats
lazy from vizbow.metrics.chi2 import compute_chi2_distances

type Metric = Literal["chi2", "euclidean"]


def compute_distances(
    a: Floats, b: Floats | None, metric: Metric, bins: slice = slice(None)
) -> Floats:
    """Compute the distance between each row of `a` and each row of `b`.

    Parameters
    ----------
    a : (n, B)
    b : (m, B), or None for `a`
    metric
        "chi2" is Σ (a − b)² / (a + b), for non-negative bins. "euclidean" is the squared distance.
    bins
        The range of bins to sum over.

    Returns
    -------
    (n, m)
    """
    if metric == "chi2":
        return compute_chi2_distances(a, b, bins)
    a, b = a[:, bins], (a if b is None else b)[:, bins]
    return np.maximum(np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * (a @ b.T), 0)


def compute_mean_distance(distances: Floats) -> float:
    """Return the off-diagonal mean of an (n, n) distance matrix, bounded above zero."""
    pair_count = len(distances) * (len(distances) - 1)
    return max(float(distances.sum(dtype=np.float64)) / max(pair_count, 1), 1e-12)


def compute_exponential_kernel(distances: Floats, scale: float) -> Floats:
    """Return exp(−distances / scale), which for χ² distances is the χ² kernel."""
    return np.exp(distances * (-1 / scale))


def compute_row_norms(histograms: Floats) -> Floats:
    """Return the L2 norm of each row, bounded above zero so that it is a safe divisor."""
    return np.maximum(np.sqrt(np.vecdot(histograms, histograms)), 1e-12)


def compute_cosine_similarities(a: Floats, b: Floats) -> Floats:
    """Return the (n, m) linear kernel between the L2-normalised rows of `a` and `b`."""
    return (a @ b.T) / compute_row_norms(a)[:, None] / compute_row_norms(b)
