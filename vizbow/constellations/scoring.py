"""Scoring rules for candidate constellations."""

from collections.abc import Callable

import numpy as np

from vizbow.array_types import Floats, Ints

type CandidateScorer = Callable[[Floats], Floats]
"""Maps (images, ...) votes to (rankings, ...) scores."""

# In votes. It is added to every variance, so that negligible votes cannot get a high score.
_VARIANCE_FLOOR = 0.002


def score_frequency(votes: Floats) -> Floats:
    """Apply the paper's rule: the (1, ...) sum over the images, which are of one class."""
    return votes.sum(axis=0, keepdims=True)


def score_root_frequency(votes: Floats) -> Floats:
    """Sum the square roots, which favours occurrence in many images over repetition in one."""
    return score_frequency(np.sqrt(votes))


def score_distinctiveness(votes: Floats, labels: Ints, feature_counts: Ints) -> Floats:
    """Compute (mean of s in the class − mean of s outside it) / standard deviation of s.

    s = √votes / n for an image with n features. The division makes images with many and with few
    features comparable, and the square root limits the influence of one repeated pattern.

    Parameters
    ----------
    votes : (images, ...)
    labels : (images, C), of 1, −1 and 0
    feature_counts : (images,)

    Returns
    -------
    (C, ...)
    """
    is_positive, is_negative = labels.T > 0, labels.T < 0
    contrasts = is_positive / np.maximum(is_positive.sum(1, keepdims=True), 1)
    contrasts -= is_negative / np.maximum(is_negative.sum(1, keepdims=True), 1)
    scale = 1 / np.maximum(feature_counts, 1)
    flat_votes = votes.reshape(len(votes), -1)
    mean_square = (scale**2 / len(votes)).astype(np.float32) @ flat_votes
    # One product gives every class's difference of means and, in the last row, the overall mean.
    weights = np.vstack([contrasts * scale, scale / len(votes)], dtype=np.float32)
    sums = weights @ np.sqrt(flat_votes)
    variance_floor = np.float32(_VARIANCE_FLOOR * np.median(scale) ** 2)
    deviation = np.sqrt(np.maximum(mean_square - sums[-1] ** 2, 0) + variance_floor)
    return (sums[:-1] / deviation).reshape(len(contrasts), *votes.shape[1:])
