"""The parts of one constellation, and their log-likelihood ratio against clutter.

Parts live in the object's frame, whose origin is the object's centre and whose unit is about the
object's length. A keypoint with cosine c to a part's template has the log-likelihood ratio

    log_prior + slope · (c − min_cosine) − log(local keypoint density) − d² / 2,

where d is the Mahalanobis distance between the two in position, log radius and angle.
"""

from dataclasses import dataclass, fields

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.appearance import (
    EMBEDDING_DIMENSION,
    WORDS_PER_PART,
    AppearanceSpace,
)

BACKGROUND_RATE = 0.02
"""The fraction of all training keypoints that exceed a part's `min_cosine`."""
TAIL_SLOPE = 0.75
"""Log-likelihood ratio per unit of −log(background rate)."""
APPEARANCE_OFFSET = 1.0
"""The log-likelihood ratio of appearance at `min_cosine`."""


@dataclass(frozen=True)
class Parts:
    """m parts."""

    poses: Floats
    """(m, 4) x, y, radius and angle in the object's frame."""
    deviations: Floats
    """(m, 3) standard deviations of position, log radius and angle."""
    supports: Floats
    """(m,) the fraction of aligned training instances that have the part."""
    templates: Floats
    """(m, D) mean embeddings, of unit length."""
    words: Ints
    """(m, 2, w) the words under which the part is looked up: unmirrored, then mirrored."""
    min_cosines: Floats
    """(m,)."""
    slopes: Floats
    """(m,)."""
    weights: Floats
    """(m,) factors in (0, 1] that discount parts which also match other classes."""
    strengths: Floats
    """(m,) the mean evidence per training instance, for ranking."""

    def __len__(self) -> int:
        return len(self.poses)

    def select_rows(self, rows: Ints | slice) -> Parts:
        """Return the parts at `rows`."""
        return Parts(*(getattr(self, field.name)[rows] for field in fields(self)))

    def compute_log_priors(self) -> Floats:
        """Return the (m,) terms of the log-likelihood ratio that do not depend on the keypoint."""
        position, log_radius, angle = self.deviations.T
        precision = self.poses[:, 2] ** 2 / (2 * np.pi * position**2 * log_radius * angle)
        return (np.log(self.supports * precision) + APPEARANCE_OFFSET).astype(np.float32)


def create_empty_parts() -> Parts:
    """Return 0 parts."""
    poses, deviations, templates = (np.empty((0, n)) for n in (4, 3, EMBEDDING_DIMENSION))
    words, values = np.empty((0, 2, WORDS_PER_PART), np.int32), np.empty(0)
    return Parts(poses, deviations, values, templates, words, values, values, values, values)


def calibrate_templates(templates: Floats, background: Floats) -> tuple[Floats, Floats]:
    """Fit an exponential tail to each template's cosines with background keypoints.

    Parameters
    ----------
    templates : (m, D)
    background : (n, D) embeddings sampled from all training images, n ≥ 1

    Returns
    -------
    min_cosines, slopes : (m,) each
    """
    start = int((len(background) - 1) * (1 - BACKGROUND_RATE))
    tails = np.partition(templates @ background.T, start, axis=1)[:, start:]
    # The cap keeps a template matchable when near-copies of it dominate the training set.
    min_cosines = np.minimum(tails[:, 0], 0.7)
    mean_excess = np.maximum(tails.mean(axis=1) - min_cosines, 0.03)
    return min_cosines, TAIL_SLOPE / mean_excess


def create_parts(
    poses: Floats,
    deviations: Floats,
    supports: Floats,
    templates: Floats,
    strengths: Floats,
    space: AppearanceSpace,
    background: Floats,
) -> Parts:
    """Complete estimated parts with their words and background statistics, at weight 1."""
    words = space.find_part_words(templates)
    min_cosines, slopes = calibrate_templates(templates, background)
    weights = np.ones(len(poses), np.float32)
    return Parts(
        poses, deviations, supports, templates, words, min_cosines, slopes, weights, strengths
    )
