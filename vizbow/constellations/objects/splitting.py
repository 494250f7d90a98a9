"""Detection of a constellation that has merged two views, whose instances share almost no parts."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.appearance import normalise_rows
from vizbow.constellations.objects.keypoints import IndexedKeypoints
from vizbow.constellations.objects.matching import match_parts
from vizbow.constellations.objects.parts import Parts

MAX_CROSS_SIMILARITY = 0.15
"""Relative to the mean similarity within the less coherent of the two groups."""


def find_main_group(
    parts: Parts, images: Sequence[IndexedKeypoints], mirror_signs: Floats, min_count: float
) -> Ints | None:
    """Bisect `images` spectrally by the parts that they match.

    Returns the indices of the larger group if the groups are distinct and each has `min_count`
    images, min_count ≥ 2, or else None.
    """
    if len(images) < 2 * min_count:
        return None
    evidence = np.zeros((len(images), len(parts)))
    for row, image in zip(evidence, images, strict=True):
        for best in match_parts(parts, image, mirror_signs, peak_count=3, max_count=1):
            row[best.part_indices] = best.evidence
    profiles = normalise_rows(evidence)
    similarities = profiles @ profiles.T
    np.fill_diagonal(similarities, 0)
    # The constant keeps the graph connected, so that the cut does not isolate single outliers.
    affinities = similarities + 0.1 * similarities.mean() + 1e-9
    roots = np.sqrt(affinities.sum(axis=1))
    is_positive = np.linalg.eigh(affinities / np.outer(roots, roots))[1][:, -2] > 0
    minor, major = sorted([np.flatnonzero(is_positive), np.flatnonzero(~is_positive)], key=len)
    if len(minor) < min_count:
        return None
    within = min(similarities[np.ix_(g, g)].sum() / (len(g) ** 2 - len(g)) for g in (minor, major))
    across = similarities[np.ix_(minor, major)].mean()
    return major if across < MAX_CROSS_SIMILARITY * within else None
