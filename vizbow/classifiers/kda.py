"""Kernel discriminant analysis by spectral regression, on exponential kernels."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.base import Attribution, Classifier, KernelSource
from vizbow.metrics.pairwise import compute_exponential_kernel, compute_mean_distance
lazy from vizbow.classifiers.kernel_attribution import attribute_exponential_kernel
lazy from vizbow.classifiers.least_squares import solve_ridge

_ABSENT_CLASS_SCORE = -2.0
"""The score of a class without training images. The best of the others is above about −1."""


@dataclass(frozen=True)
class KernelDiscriminant(Classifier):
    """The nearest class centroid in the discriminant space of exp(−distance / mean distance)."""

    title = "Kernel discriminant analysis"
    formula_line = r"s_c = b_c + \sum_i a_{ic} \, e^{-d(h,\, h_i) / \bar d}"
    formula_note = (
        "h is the histogram, and i runs over the training images. d is the χ² distance, or "
        "the squared distance for signed vectors, and is divided by its mean in training."
    )
    seconds_per_pair_bin = 2e-10

    def fit(self, kernels: KernelSource, labels: Ints) -> Self:
        channel_weights = self.fit_channel_weights(kernels, labels)
        gram, distance_scales = self.compute_gram_matrix(kernels, channel_weights)
        solve = partial(solve_kda, delta=self.regularisation)
        coefficients, biases = solve(gram, labels)
        return replace(
            self,
            references=tuple(kernels.histograms),
            channel_weights=channel_weights,
            distance_scales=distance_scales,
            coefficients=coefficients.astype(np.float32),
            biases=biases.astype(np.float32),
            temperature=self.fit_temperature(gram, labels, kernels.folds, solve),
        )

    def compute_channel_gram(
        self, kernels: KernelSource, channel_index: int
    ) -> tuple[Floats, float]:
        distances = kernels.compute_channel_distances(channel_index, None)
        scale = compute_mean_distance(distances)
        return compute_exponential_kernel(distances, scale), scale

    def compute_channel_kernel(self, kernels: KernelSource, channel_index: int) -> Floats:
        distances = kernels.compute_channel_distances(channel_index, self.references[channel_index])
        kernel = compute_exponential_kernel(distances, float(self.distance_scales[channel_index]))
        return self.channel_weights[channel_index] * kernel

    def attribute_score(self, kernels: KernelSource, class_index: int) -> Attribution:
        baseline, bins = float(self.biases[class_index]), []
        for index, weight in enumerate(self.channel_weights.tolist()):
            channel_baseline, channel_bins = attribute_exponential_kernel(
                kernels.histograms[index][0],
                self.references[index],
                self.coefficients[:, class_index],
                self.distance_scales[index],
                kernels.metrics[index],
            )
            baseline += weight * channel_baseline
            bins.append((weight * channel_bins).astype(np.float32))
        return Attribution(baseline, tuple(bins))


def solve_kda(gram: Floats, labels: Ints, delta: float) -> tuple[Floats, Floats]:
    """Solve for the scores `k @ coefficients + biases` of an image with kernel row k.

    The solution of (K + δI) A = Y maps an image to z = k A, where each class clusters around a
    centroid m. The nearest centroid maximises 2 z·m − ‖m‖², which is linear in k.

    A smaller class has a centroid of larger norm, while unseen images shrink towards the origin,
    so it would rarely be predicted. The centroids are therefore rescaled as for equal class sizes.

    Multi-label data has no centroids, and each class is then regressed separately.

    Parameters
    ----------
    gram : (n, n)
    labels : (n, C)

    Returns
    -------
    coefficients : (n, C) float64
    biases : (C,) float64
    """
    indicators = (labels > 0).astype(np.float64)
    if (indicators.sum(axis=1) != 1).any():
        biases = labels.mean(axis=0)
        return solve_ridge(gram, labels - biases, delta), biases

    class_sizes = np.maximum(indicators.sum(axis=0), 1)
    responses = (indicators - indicators.mean(axis=0)) / np.sqrt(class_sizes)
    projection = solve_ridge(gram, responses, delta)
    embedding = responses - delta * projection  # equals K A
    is_present = indicators.any(axis=0)
    centroids = indicators.T @ embedding / class_sizes[:, None]
    target_norms = np.linalg.norm(indicators.T @ responses / class_sizes[:, None], axis=1)
    centroids[is_present] *= (target_norms[is_present].mean() / target_norms[is_present])[:, None]
    squared_norms = np.sum(centroids**2, axis=1)
    # A common divisor changes no prediction, and gives a typical training image a score near 1.
    divisor = max(squared_norms[is_present].mean(), 1e-30)
    coefficients = 2 * projection @ centroids.T / divisor
    return coefficients, np.where(is_present, -squared_norms / divisor, _ABSENT_CLASS_SCORE)
