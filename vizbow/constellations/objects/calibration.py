"""Weighting of parts against images without the object, and calibration of scores on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vizbow.array_types import Floats
from vizbow.constellations.objects.appearance import AppearanceSpace
from vizbow.constellations.objects.keypoints import IndexedKeypoints
from vizbow.constellations.objects.matching import Hypothesis, match_parts
from vizbow.constellations.objects.parts import Parts

REFERENCE_KEYPOINT_COUNT = 2_000
NEGATIVE_PENALTY = 2.0
MIN_NULL_SCALE = 2.5
TYPICAL_SCORE = 12.0
_HYPOTHESES_PER_NEGATIVE = 3


@dataclass(frozen=True)
class NullDistribution:
    """The Gumbel distribution of the best raw score in an image without the object."""

    location: float
    """For an image of `REFERENCE_KEYPOINT_COUNT` keypoints."""
    scale: float

    def standardise_score(self, raw_score: float, keypoint_count: int) -> float:
        """Return −log of the expected number of chance matches that reach `raw_score`."""
        return (raw_score - self.location) / self.scale - float(_compute_log_size(keypoint_count))


def _compute_log_size(keypoint_counts: Floats | int) -> Floats:
    """The number of chance hypotheses is proportional to the number of keypoints."""
    return np.log(np.maximum(np.divide(keypoint_counts, REFERENCE_KEYPOINT_COUNT), 0.25))


def fit_null_distribution(raw_scores: Floats, keypoint_counts: Floats) -> NullDistribution:
    """Fit the distribution to (n,) best scores of negative images, n ≥ 1.

    The fit uses quantiles, so a few negatives that do contain the object have little effect.
    """
    scores = np.sort(raw_scores)
    quantiles = -np.log(-np.log((np.arange(len(scores)) + 0.5) / len(scores)))
    start, stop = len(scores) // 4, max(1, round(0.95 * len(scores)))
    scores, quantiles = scores[start:stop], quantiles[start:stop]
    scale = max(MIN_NULL_SCALE, float(scores.std()) / max(float(quantiles.std()), 0.1))
    location = scores.mean() - scale * (
        quantiles.mean() + _compute_log_size(keypoint_counts).mean()
    )
    return NullDistribution(float(location), float(scale))


def add_margin(null: NullDistribution, held_out_scores: Floats) -> NullDistribution:
    """Lower the scores of a constellation whose true matches score far above `TYPICAL_SCORE`.

    If those spread over a range k times as wide, a given low score is k times less likely to be
    a true match, so the log-likelihood ratio falls by log k.
    """
    margin = np.log(max(1.0, float(np.median(held_out_scores)) / TYPICAL_SCORE))
    return replace(null, location=float(null.location + margin * null.scale))


def compute_threshold(false_positive_rate: float, constellation_count: int) -> float:
    """Return the score that any constellation exceeds by chance at `false_positive_rate`."""
    return float(np.log(max(constellation_count, 1) / -np.log1p(-false_positive_rate)))


def invert_contrast(parts: Parts, space: AppearanceSpace) -> Parts:
    """Return the parts of the object's photographic negative.

    They respond to clutter much as `parts` do, but not to the object. Matching them to the
    class's own images therefore samples chance scores when there are no other classes.
    """
    poses = parts.poses.copy()
    poses[:, 3] = (poses[:, 3] + np.pi) % (2 * np.pi)
    templates = parts.templates * space.inversion_signs
    return replace(parts, poses=poses, templates=templates, words=space.find_part_words(templates))


def calibrate_parts(
    parts: Parts,
    positives: Sequence[IndexedKeypoints],
    negatives: Sequence[IndexedKeypoints],
    space: AppearanceSpace,
) -> tuple[Parts, NullDistribution, NullDistribution]:
    """Weight `parts` against `negatives`, and fit the distribution of chance scores.

    Returns
    -------
    The weighted parts, and the distributions without and with the weights.
    """
    decoy = invert_contrast(parts, space)
    trials = [(parts, image) for image in negatives] + [(decoy, image) for image in positives]
    hypotheses = [
        match_parts(trial_parts, image, space.mirror_signs, max_count=_HYPOTHESES_PER_NEGATIVE)
        for trial_parts, image in trials
    ]
    hits = np.zeros((len(trials), len(parts)))
    for row, found in zip(hits, hypotheses, strict=True):
        for hypothesis in found[:1]:
            row[hypothesis.part_indices] = 1

    def compute_weights(hit_counts: Floats) -> Floats:
        hit_rates = hit_counts / (len(trials) + 5)
        return (parts.supports / (parts.supports + NEGATIVE_PENALTY * hit_rates)).astype(np.float32)

    # Each trial is rescored with weights from the others, or its score would be biased low.
    totals = hits.sum(axis=0)
    unweighted = [_rescore_best(found, parts.weights) for found in hypotheses]
    weighted = [
        _rescore_best(found, compute_weights(totals - row))
        for found, row in zip(hypotheses, hits, strict=True)
    ]
    counts = np.array([len(image.poses) for _, image in trials], float)
    return (
        replace(parts, weights=compute_weights(totals)),
        fit_null_distribution(np.array(unweighted), counts),
        fit_null_distribution(np.array(weighted), counts),
    )


def _rescore_best(hypotheses: Sequence[Hypothesis], weights: Floats) -> float:
    return max((float(h.evidence @ weights[h.part_indices]) for h in hypotheses), default=0.0)
