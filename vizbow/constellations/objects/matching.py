"""Matching one constellation to one image: look-up, Hough voting and verification."""

from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.correspondences import (
    Correspondences,
    find_correspondences,
    get_part_poses,
)
from vizbow.constellations.objects.hough import (
    ANGLE_STEP,
    LOG_SCALE_STEP,
    POSITION_STEP,
    find_peaks,
)
from vizbow.constellations.objects.keypoints import IndexedKeypoints
from vizbow.constellations.objects.parts import Parts
from vizbow.geometry.similarity import (
    Complexes,
    Similarity,
    solve_similarity,
    to_complex,
    wrap_angle,
)
from vizbow.runtime.jit import kernel

PEAK_COUNT = 12
"""The number of Hough peaks verified for each of the two mirrorings."""
_GATE = 1.7
"""The half-width of the window of votes around a peak, in Hough cells."""
_VARIANCE_SCHEDULE = (6.0, 3.0, 1.5, 1.0)


@dataclass(frozen=True)
class Hypothesis:
    """A pose of the object, with its p matched pairs. Each part and site occurs at most once."""

    score: float
    """The sum of `evidence`."""
    transform: Similarity
    """From the object's frame to pixels."""
    part_indices: Ints
    keypoint_indices: Ints
    evidence: Floats
    """(p,) pair weight × log-likelihood ratio, positive."""


def match_parts(
    parts: Parts,
    image: IndexedKeypoints,
    mirror_signs: Floats,
    peak_count: int = PEAK_COUNT,
    max_count: int | None = None,
    expected: Similarity | None = None,
    max_scale: float = np.inf,
) -> list[Hypothesis]:
    """Return up to `max_count` hypotheses, best first. They may overlap, and there may be none.

    The pose `expected` is verified in addition to the `peak_count` Hough peaks. Votes for more
    than `max_scale` pixels per unit of the frame are discarded.
    """
    results = []
    points = to_complex(image.poses)
    for mirrored in False, True:
        pairs = find_correspondences(parts, image, mirrored, mirror_signs, max_scale)
        if len(pairs.log_ratios) == 0:
            continue
        weights = pairs.log_ratios * pairs.weights
        part_points = to_complex(get_part_poses(parts, mirrored))
        peaks = list(find_peaks(pairs.votes, weights, image.width, image.height, peak_count))
        if expected is not None and expected.mirrored == mirrored:
            peaks.append(np.array([expected.x, expected.y, np.log(expected.scale), expected.angle]))
        for peak in peaks:
            result = _verify_peak(peak, *pairs, part_points, parts.deviations, points, image.sites)
            if result[0] > 0:
                results.append((*result, mirrored, pairs))
    results.sort(key=lambda result: -result[0])
    return [_create_hypothesis(*result) for result in results[:max_count]]


def _create_hypothesis(
    score: float,
    factor: complex,
    offset: complex,
    rows: Ints,
    evidence: Floats,
    mirrored: bool,
    pairs: Correspondences,
) -> Hypothesis:
    transform = Similarity.from_complex(factor, offset, mirrored)
    return Hypothesis(
        score, transform, pairs.part_indices[rows], pairs.keypoint_indices[rows], evidence
    )


@kernel
def _select_votes(peak: Floats, votes: Floats) -> Ints:
    """Return the indices of the votes within `_GATE` cells of `peak`."""
    x, y, log_scale, angle = peak.astype(np.float32)
    reach = np.float32((_GATE * POSITION_STEP * np.exp(log_scale)) ** 2)
    is_near = np.empty(votes.shape[1], np.bool_)
    for index in range(len(is_near)):
        dx, dy = votes[0, index] - x, votes[1, index] - y
        rotation = abs(abs(votes[3, index] - angle) - np.float32(np.pi))
        is_near[index] = (
            (dx * dx + dy * dy < reach)
            & (abs(votes[2, index] - log_scale) < np.float32(_GATE * LOG_SCALE_STEP))
            & (rotation > np.float32(np.pi - _GATE * ANGLE_STEP))
        )
    return np.flatnonzero(is_near)


@kernel
def _verify_peak(
    peak: Floats,
    part_indices: Ints,
    keypoint_indices: Ints,
    log_ratios: Floats,
    votes: Floats,
    pair_weights: Floats,
    part_points: Complexes,
    deviations: Floats,
    points: Complexes,
    sites: Ints,
) -> tuple[float, complex, complex, Ints, Floats]:
    """Refine a peak by annealed, reweighted least squares, then match greedily one to one.

    Returns the score, the transform's factor and offset, and the matches' rows and evidence.
    """
    rows = _select_votes(peak, votes)
    parts, keypoints = part_indices[rows], keypoint_indices[rows]
    source, target = part_points[parts], points[keypoints]
    factor, offset = np.exp(complex(peak[2], peak[3])), complex(peak[0], peak[1])
    ratios, weights = np.empty(len(rows)), np.empty(len(rows))
    for iteration in range(len(_VARIANCE_SCHEDULE) + 1):
        variance = _VARIANCE_SCHEDULE[min(iteration, len(_VARIANCE_SCHEDULE) - 1)]
        log_factor, squared_scale = np.log(factor), abs(factor) ** 2
        prior_shift, prior_weight = 0j, 0.0
        for index, row in enumerate(rows):
            part = parts[index]
            residual = factor * source[index] + offset - target[index]
            scale_error = votes[2, row] - log_factor.real
            angle_error = wrap_angle(votes[3, row] - log_factor.imag)
            precision = 1 / deviations[part, 0] ** 2
            distance = (
                (residual.real**2 + residual.imag**2) * precision / (squared_scale * variance)
            )
            distance += (
                (scale_error / deviations[part, 1]) ** 2 + (angle_error / deviations[part, 2]) ** 2
            ) / np.sqrt(variance)
            ratios[index] = log_ratios[row] - distance / 2
            weight = max(ratios[index], 0.0) * pair_weights[row]
            weights[index] = weight * precision
            prior_weight += weight / deviations[part, 2] ** 2
            prior_shift += weight / deviations[part, 2] ** 2 * complex(scale_error, angle_error)
        if prior_weight == 0 or iteration == len(_VARIANCE_SCHEDULE):
            break
        prior = factor * np.exp(prior_shift / prior_weight)
        factor, offset = solve_similarity(source, target, weights, prior, prior_weight)

    inliers = np.flatnonzero(ratios > 0)
    inliers = inliers[np.argsort(-ratios[inliers])]
    part_used, site_used = np.zeros(len(part_points), np.bool_), np.zeros(len(sites), np.bool_)
    count = 0
    for inlier in inliers:
        part, site = parts[inlier], sites[keypoints[inlier]]
        if not (part_used[part] or site_used[site]):
            part_used[part] = site_used[site] = True
            inliers[count] = inlier
            count += 1
    inliers = inliers[:count]
    evidence = pair_weights[rows[inliers]] * ratios[inliers]
    return evidence.sum(), factor, offset, rows[inliers], evidence
