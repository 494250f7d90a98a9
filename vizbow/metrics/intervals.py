"""95% confidence intervals for an accuracy and for a gain, over the draw of the test images.

Accuracy is the mean of the class recalls, so it is a weighted mean over images with
w = 1 / (class count × class size). Variances are pooled over the classes, because a class with one
or two test images cannot estimate its own.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.special import betaincinv

from vizbow.array_types import Bools, Floats, Ints
from vizbow.data.collection import PrecisionKind
from vizbow.metrics.classification import compute_average_precisions

_TAIL_PROBABILITY = 0.025
_NORMAL_QUANTILE = 1.959964
_POOLED_DEGREES_OF_FREEDOM = 4
"""The weight of the pooled variance in the estimate of each class's variance."""
_BOOTSTRAP_COUNT = 2000
_PERMUTATION_COUNT = 400
_PERMUTATION_QUANTILE = 0.96
"""0.95, plus the standard error of that quantile's level among so few permutations."""


class Interval(NamedTuple):
    """An estimate and its 95% confidence interval."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class ScoredImages(NamedTuple):
    """The class scores of one run's test images."""

    identifiers: Sequence[str]
    labels: Ints
    """(images, classes) of 1, −1, and 0 for "ignore"."""
    scores: Floats


def compute_accuracy_interval(true_classes: Ints, is_correct: Bools) -> Interval:
    """Compute the mean class recall with a Clopper-Pearson interval at the effective sample size.

    Parameters
    ----------
    true_classes : (images,)
    is_correct : (images,)
    """
    accuracy, variance, sample_size = _estimate_class_mean(true_classes, is_correct)
    if variance > 0:
        sample_size = accuracy * (1 - accuracy) / variance
    successes, failures = sample_size * accuracy, sample_size * (1 - accuracy)
    low = betaincinv(successes, failures + 1, _TAIL_PROBABILITY) if successes else 0
    high = betaincinv(successes + 1, failures, 1 - _TAIL_PROBABILITY) if failures else 1
    return Interval(accuracy, float(low), float(high))


def compute_mean_interval(values: Sequence[float]) -> Interval:
    """Compute the mean of `values`, with a percentile bootstrap interval."""
    resamples = np.random.default_rng(0).choice(values, (_BOOTSTRAP_COUNT, len(values)))
    low, high = np.quantile(resamples.mean(axis=1), [_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY])
    return Interval(float(np.mean(values)), float(low), float(high))


def compute_paired_gain(
    true_classes: Ints, is_correct_before: Bools, is_correct_after: Bools
) -> Interval:
    """Compute the gain in accuracy on the same images, with an adjusted Wald interval.

    One pseudo-image that improves and one that worsens are added, so that a few changes in one
    direction do not give a variance of zero.
    """
    changes = is_correct_after.astype(int) - is_correct_before
    gain, variance, sample_size = _estimate_class_mean(true_classes, changes)
    shrinkage = sample_size / (sample_size + 2)
    centre = shrinkage * gain
    adjusted_variance = shrinkage**2 * variance + 2 * (1 + gain * centre) / (sample_size + 2) ** 2
    margin = _NORMAL_QUANTILE * math.sqrt(adjusted_variance)
    return Interval(gain, min(max(centre - margin, -1), gain), max(min(centre + margin, 1), gain))


def compute_unpaired_gain(before: tuple[Ints, Bools], after: tuple[Ints, Bools]) -> Interval:
    """Compute the gain between two (true classes, is correct) results on different images.

    The distances from each accuracy to the ends of its interval are added in quadrature.
    """
    first, second = compute_accuracy_interval(*before), compute_accuracy_interval(*after)
    gain = second.value - first.value
    return Interval(
        gain,
        gain - math.hypot(second.value - second.low, first.high - first.value),
        gain + math.hypot(second.high - second.value, first.value - first.low),
    )


def compute_mean_ap_gain(
    splits: Sequence[tuple[ScoredImages, ScoredImages]], kind: PrecisionKind
) -> Interval:
    """Compute the gain in mean AP, averaged over (before, after) pairs of runs.

    The interval's half-width is the 95% quantile of the absolute gain when each image's ranks are
    exchanged between the two runs at random. An image is exchanged in all runs or in none, so one
    that is tested in several splits counts once.
    """
    identifiers = sorted({name for pair in splits for run in pair for name in run.identifiers})
    rng = np.random.default_rng(0)
    is_exchanged = rng.random((len(identifiers), _PERMUTATION_COUNT), np.float32) < 0.5
    gains, permuted_gains = [], []
    for before, after in splits:
        gains.append(_compute_mean_ap(after, kind) - _compute_mean_ap(before, kind))
        ranks = np.concatenate([_normalise_ranks(before.scores), _normalise_ranks(after.scores)])
        labels = np.concatenate([before.labels, after.labels])
        in_after = is_exchanged[
            np.searchsorted(identifiers, [*before.identifiers, *after.identifiers])
        ]
        in_after[len(before.labels) :] ^= True
        permuted_gains.append(
            compute_subset_mean_ap(ranks, labels, in_after)
            - compute_subset_mean_ap(ranks, labels, ~in_after)
        )
    gain = float(np.mean(gains))
    deviations = np.abs(np.mean(permuted_gains, axis=0))
    # The addend keeps a gain that equals the quantile, but for rounding, inside the margin.
    margin = float(np.quantile(deviations, _PERMUTATION_QUANTILE, method="higher")) + 1e-6
    return Interval(gain, gain - margin, gain + margin)


def compute_subset_mean_ap(scores: Floats, labels: Ints, is_included: Bools) -> Floats:
    """Compute the uninterpolated mean AP of many subsets of the images.

    Parameters
    ----------
    scores, labels : (images, classes)
    is_included : (images, subsets)

    Returns
    -------
    (subsets,) the mean over the classes that have a positive image in the subset.
    """
    totals, class_counts = np.zeros((2, is_included.shape[1]))
    for class_scores, class_labels in zip(scores.T, labels.T, strict=True):
        order = np.argsort(-class_scores, kind="stable")
        order = order[class_labels[order] != 0]
        is_positive = class_labels[order] > 0
        hits = is_included[order[is_positive]]
        ranks = is_included[order].cumsum(axis=0, dtype=np.int32)[is_positive]
        precisions = hits * hits.cumsum(axis=0) / np.maximum(ranks, 1)
        totals += precisions.sum(axis=0) / np.maximum(hits.sum(axis=0), 1)
        class_counts += hits.any(axis=0)
    return totals / np.maximum(class_counts, 1)


def _compute_mean_ap(run: ScoredImages, kind: PrecisionKind) -> float:
    precisions = compute_average_precisions(run.scores, run.labels, kind)
    return sum(precisions.values()) / max(len(precisions), 1)


def _normalise_ranks(scores: Floats) -> Floats:
    """Map each class's scores to ranks in (0, 1), which are comparable between classifiers."""
    return (scores.argsort(axis=0, kind="stable").argsort(axis=0) + 0.5) / len(scores)


def _estimate_class_mean(true_classes: Ints, outcomes: Ints | Bools) -> tuple[float, float, float]:
    """Return the mean of the class means, its variance, and the sample size 1 / Σ w²."""
    _, class_indices, class_sizes = np.unique(true_classes, return_inverse=True, return_counts=True)
    class_means = np.bincount(class_indices, outcomes) / class_sizes
    squared_errors = np.bincount(class_indices, (outcomes - class_means[class_indices]) ** 2)
    mean = float(class_means.mean())
    pooled_variance = np.mean(squared_errors / class_sizes + (class_means - mean) ** 2)
    class_variances = (squared_errors + _POOLED_DEGREES_OF_FREEDOM * pooled_variance) / (
        class_sizes - 1 + _POOLED_DEGREES_OF_FREEDOM
    )
    squared_weights = 1 / (len(class_sizes) ** 2 * class_sizes)
    return mean, float(squared_weights @ class_variances), float(1 / squared_weights.sum())
