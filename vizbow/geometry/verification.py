"""Spatial verification: the matches between two images that one transform explains.

Each match of two keypoints proposes a similarity transform. The matches that roughly agree with the
best proposal are then fitted with an affine transform or, if there are enough, a homography.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Bools, Floats, Ints
from vizbow.geometry.similarity import Complexes, solve_similarity, to_complex
from vizbow.runtime.jit import kernel

MIN_INLIERS = 8
_MAX_PROPOSALS = 60
_MIN_HOMOGRAPHY_INLIERS = 12
_POSITION_TOLERANCE = 6.0
"""In working pixels."""
_DISTORTION = 0.3
"""A proposal's additional position tolerance, as a fraction of the distance from its match."""
_FRAME_TOLERANCE = 0.6
"""The largest relative difference of two scale-and-rotation factors: about 35°, or 1.8 times."""
_MAX_ANISOTROPY = 4.0


class Verification(NamedTuple):
    """A transform from the source image to the target image, and the matches that it explains."""

    homography: Floats
    """(3, 3) float64."""
    inliers: Ints
    """Indices of matches. No two of them share a position in either image."""


def verify_matches(
    source: Floats, target: Floats, pixel_sizes: tuple[float, float], corners: Floats
) -> Verification | None:
    """Fit a transform to tentative matches, or return None if it has too few inliers.

    Parameters
    ----------
    source, target : (m, 4)
        The x, y, radius and angle of the matched keypoints, most reliable first.
    pixel_sizes
        The unit of position error in the source, and in the target.
    corners : (4, 2)
        A region of the source that the transform must map to a convex quadrilateral.
    """
    if len(source) < MIN_INLIERS:
        return None
    points = to_complex(source), to_complex(target)
    factors = target[:, 2] / source[:, 2] * np.exp(1j * (target[:, 3] - source[:, 3]).astype(float))
    distinct = _select_distinct(*points, *pixel_sizes)
    is_consistent, tolerance = _find_consensus(
        points[0][distinct], points[1][distinct], factors[distinct], *pixel_sizes
    )
    if is_consistent.sum() < MIN_INLIERS:
        return None
    consensus = distinct[is_consistent]
    pairs = source[consensus, :2], target[consensus, :2]
    affine, _ = cv2.estimateAffine2D(*pairs, ransacReprojThreshold=tolerance, maxIters=200)
    if affine is None:
        return None

    def find_inliers(homography: NDArray[Any] | None) -> Verification | None:
        if homography is None or not is_plausible(homography, corners):
            return None
        projected = project_points(homography, source[:, :2])
        is_close = np.abs(to_complex(projected) - points[1]) < tolerance
        local_factors = _compute_local_factors(homography, source[:, :2], projected)
        is_aligned = np.abs(np.log(factors / local_factors)) < _FRAME_TOLERANCE
        inliers = np.flatnonzero(is_close & is_aligned)
        inliers = inliers[_select_distinct(points[0][inliers], points[1][inliers], *pixel_sizes)]
        return Verification(homography, inliers) if len(inliers) >= MIN_INLIERS else None

    best = find_inliers(np.vstack([affine, (0, 0, 1)]))
    if best and len(consensus) >= _MIN_HOMOGRAPHY_INLIERS:
        homography, _ = cv2.findHomography(*pairs, cv2.RANSAC, tolerance / 2, maxIters=100)
        if (candidate := find_inliers(homography)) and len(candidate.inliers) >= len(best.inliers):
            # The consensus lacks the matches that perspective moves furthest.
            pairs = source[candidate.inliers, :2], target[candidate.inliers, :2]
            homography, _ = cv2.findHomography(*pairs, cv2.RANSAC, tolerance / 2, maxIters=100)
            refined = find_inliers(homography)
            is_refined = refined and len(refined.inliers) >= len(candidate.inliers)
            return refined if is_refined else candidate
    return best


def project_points(homography: Floats, points: Floats) -> Floats:
    """Map (n, 2) `points` by a (3, 3) `homography`."""
    projected = points @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def is_plausible(homography: Floats, corners: Floats) -> bool:
    """Return whether `homography` neither folds, mirrors nor flattens the (4, 2) `corners`."""
    depths = corners @ homography[2, :2] + homography[2, 2]
    depths = depths * np.sign(np.linalg.det(homography))
    if not 0 < depths.max() < _MAX_ANISOTROPY * depths.min():
        return False
    centre = project_points(homography, corners.mean(axis=0, keepdims=True))[0]
    jacobian = homography[:2, :2] - np.outer(centre, homography[2, :2])
    largest, smallest = np.linalg.svdvals(jacobian)
    return bool(largest < _MAX_ANISOTROPY * smallest)


def _compute_local_factors(homography: Floats, points: Floats, projected: Floats) -> Complexes:
    """Return the scale and rotation of `homography` at each point, as complex factors."""
    (a, b, _), (c, d, _), (g, h, i) = homography
    derivative = complex(a + d, c - b) - to_complex(projected) * complex(g, -h)
    return derivative / (2 * (points @ (g, h) + i))


@kernel
def _select_distinct(
    source: Complexes, target: Complexes, source_pixel: float, target_pixel: float
) -> Ints:
    """Return the matches that are over 2 pixels from every earlier selected one, in both images."""
    selected, count = np.empty(len(source), np.int64), 0
    for match in range(len(source)):
        is_distinct = True
        for other in selected[:count]:
            if (
                _square_norm(source[match] - source[other]) < 4 * source_pixel**2
                or _square_norm(target[match] - target[other]) < 4 * target_pixel**2
            ):
                is_distinct = False
                break
        selected[count] = match
        count += is_distinct
    return selected[:count]


@kernel
def _find_consensus(
    source: Complexes,
    target: Complexes,
    factors: Complexes,
    source_pixel: float,
    target_pixel: float,
) -> tuple[Bools, float]:
    """Return the mask of the best proposal's supporters, and its position tolerance."""
    best_weights, best_tolerance = np.zeros(len(source)), 0.0
    weights, best_count = np.zeros(len(source)), 0.0
    for proposal in range(min(len(source), _MAX_PROPOSALS)):
        factor, anchor = factors[proposal], source[proposal]
        offset = target[proposal] - factor * anchor
        # The second pass uses the least-squares fit to the supporters of the first.
        for _ in range(2):
            tolerance = _POSITION_TOLERANCE * max(target_pixel, abs(factor) * source_pixel)
            squared_scale, count = _square_norm(factor), 0.0
            for match in range(len(source)):
                error = _square_norm(factor * source[match] + offset - target[match])
                slack = _DISTORTION**2 * squared_scale * _square_norm(source[match] - anchor)
                difference = _square_norm(factors[match] - factor)
                weights[match] = (error < tolerance**2 + slack) & (
                    difference < _FRAME_TOLERANCE**2 * squared_scale
                )
                count += weights[match]
            if count > best_count:
                best_count, best_tolerance = count, tolerance
                best_weights = weights.copy()
            if count < 3:
                break
            factor, offset = solve_similarity(source, target, weights, factor, 1.0)
    return best_weights > 0, best_tolerance


@kernel
def _square_norm(value: complex) -> float:
    return value.real**2 + value.imag**2
