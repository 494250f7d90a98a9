"""The object's frame: its outline, centre, unit of length and upright direction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vizbow.array_types import Floats
from vizbow.constellations.objects.parts import Parts
from vizbow.geometry.similarity import Similarity, to_complex

OUTLINE_QUANTILE = 0.03
OUTLINE_MARGIN = 0.4
"""The extent of the structure that a part describes, in part radii."""
OUTLINE_SUPPORT_RATIO = 0.4
FRAME_DIAGONAL = 1.15
"""The length of the outline's diagonal, in units of the frame."""
UPRIGHT_TOLERANCE = np.radians(20)


def estimate_outline(parts: Parts) -> tuple[Floats, Floats]:
    """Return the (2,) centre and (2,) size of the box around the well-supported parts.

    Parts count in proportion to their radius, or patches of fine texture would dominate.
    """
    supports = parts.supports * parts.weights
    kept = supports >= OUTLINE_SUPPORT_RATIO * np.sort(supports)[-10:][0]
    poses = parts.poses[kept]
    margins, weights = OUTLINE_MARGIN * poses[:, 2:3], poses[:, 2] * supports[kept] ** 2
    lower, upper = (
        np.quantile(edges, quantile, axis=0, weights=weights, method="inverted_cdf")
        for edges, quantile in [
            (poses[:, :2] - margins, OUTLINE_QUANTILE),
            (poses[:, :2] + margins, 1 - OUTLINE_QUANTILE),
        ]
    )
    return (lower + upper) / 2, upper - lower


def fit_frame(parts: Parts) -> Similarity:
    """Return the transform to the parts' frame from one that is centred on their outline."""
    centre, size = estimate_outline(parts)
    # The limits keep a few dominant parts from collapsing the frame in one step.
    scale = float(np.clip(np.hypot(*size) / FRAME_DIAGONAL, 0.6, 1.4))
    return Similarity(float(centre[0]), float(centre[1]), scale)


def find_upright_rotation(parts: Parts, transforms: Sequence[Similarity]) -> Similarity:
    """Return the transform to the parts' frame from one that is oriented like most instances.

    If the instances have no common angle, the parts' principal axes are made axis-parallel.
    """
    mirrored = 2 * sum(transform.mirrored for transform in transforms) > len(transforms)
    mirror = Similarity(mirrored=mirrored)
    composed = [transform.compose(mirror) for transform in transforms]
    angles = np.array([-t.angle if t.mirrored else t.angle for t in composed])
    is_close = np.cos(angles[:, None] - angles) > np.cos(UPRIGHT_TOLERANCE)
    mode = is_close[is_close.sum(axis=1).argmax()]
    # The median, because a few tilted instances inside the tolerance would shift the mean.
    mean = np.exp(1j * angles[mode]).sum()
    angle = float(np.angle(mean) + np.median(np.angle(np.exp(1j * angles[mode]) / mean)))
    resultant = np.exp(1j * angles).sum()
    # Rayleigh's test at p = 0.05: the angles may have a broad preference but no sharp mode.
    if mode.mean() < 1 / 2 and abs(resultant) ** 2 > 3 * len(angles):
        return mirror.compose(Similarity(angle=-float(np.angle(resultant))))
    rotation = mirror.compose(Similarity(angle=-angle))
    if mode.mean() >= 1 / 3:
        return rotation
    points = to_complex(rotation.invert().transform_points(parts.poses))
    weights = parts.strengths + 1e-6
    points -= np.average(points, weights=weights)
    tilt = float(np.angle(np.average(points**2, weights=weights) ** 2)) / 4
    return rotation.compose(Similarity(angle=tilt))


def change_frame(parts: Parts, frame: Similarity, mirror_signs: Floats) -> Parts:
    """Express `parts` in a new frame. `frame` maps the new frame to the current one."""
    deviations = (parts.deviations / [frame.scale, 1, 1]).astype(np.float32)
    parts = replace(parts, poses=frame.invert().transform_poses(parts.poses), deviations=deviations)
    if not frame.mirrored:
        return parts
    words = np.ascontiguousarray(parts.words[:, ::-1])
    return replace(parts, templates=parts.templates * mirror_signs, words=words)
