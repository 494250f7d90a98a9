"""Exact additive attribution of an exponential-kernel score to the bins of a histogram."""

import numpy as np

from vizbow.array_types import Floats
from vizbow.metrics.pairwise import Metric, compute_distances
from vizbow.runtime.jit import kernel


def attribute_exponential_kernel(
    histogram: Floats, references: Floats, coefficients: Floats, scale: float, metric: Metric
) -> tuple[float, Floats]:
    """Decompose Σ_i coefficients[i] · exp(−d(histogram, references[i]) / scale).

    From the zero histogram to `histogram`, each distance changes by a sum over bins. The kernel's
    change is distributed in the same proportions, through the slope of its secant. A change that
    is common to all references does not discriminate between classes, and goes to the baseline.

    Parameters
    ----------
    histogram : (B,)
    references : (R, B)
    coefficients : (R,)

    Returns
    -------
    baseline : float
    bins : (B,)
    """
    endpoints = np.stack([np.zeros_like(histogram), histogram])
    initial, final = compute_distances(endpoints, references, metric).astype(np.float64) / scale
    initial += np.mean(final - initial)
    change = np.where(np.abs(final - initial) < 1e-9, 1e-9, final - initial)
    slopes = coefficients * np.exp(-initial) * np.expm1(-change) / change / scale
    slopes -= slopes.mean()
    if metric == "chi2":
        bins = _sum_chi2_changes(histogram, references, slopes)
    else:
        bins = -2 * histogram * (slopes.astype(np.float32) @ references)
    return float(coefficients @ np.exp(-initial)), bins


@kernel
def _sum_chi2_changes(histogram: Floats, references: Floats, slopes: Floats) -> Floats:
    """For each bin, Σ over references g of slope · ((h − g)² / (h + g) − g)."""
    bins = np.zeros(len(histogram))
    for row in range(len(references)):
        for index in range(len(histogram)):
            h, g = histogram[index], references[row, index]
            bins[index] += slopes[row] * (h * (h - np.float32(3) * g) / (h + g + np.float32(1e-30)))
    return bins
