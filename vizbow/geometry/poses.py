"""The pose of a part relative to an anchor (Mekuz and Tsotsos, section 2).

A pose is a feature's (x, y, angle, log₂ scale), with the angle in bins of 45°. A relative pose is
(orientation, bearing, scale), in bins. It is invariant to translation, rotation and scaling of the
image. It omits the distance between the two features.
"""

import numpy as np

from vizbow.array_types import Floats
from vizbow.features.base import Features
from vizbow.geometry.pose_bins import BIN_COUNT, BINS_PER_RADIAN, EQUAL_SCALE_BIN
from vizbow.runtime.jit import kernel

type Pose = tuple[np.float32, np.float32, np.float32, np.float32]

# atan(t) / t in powers of t², for 0 ≤ t ≤ 1, in bins. The error is below 0.001°.
_ATAN = tuple(map(np.float32, (1.2730693, -0.4205571, 0.2294002, -0.1084738, 0.0265755)))
# Python literals would make Numba compute in float64.
ZERO, ONE, _EQUAL_SCALE = map(np.float32, (0, 1, EQUAL_SCALE_BIN))
_QUARTER_TURN, _HALF_TURN, _FULL_TURN = (np.float32(BIN_COUNT / n) for n in (4, 2, 1))


def get_feature_poses(features: Features) -> Floats:
    """Return the (n, 4) poses of features that have angles."""
    if features.angle is None:
        raise ValueError("features.angle is None, but poses require angles.")
    return create_poses(features.x, features.y, features.radius, features.angle)


def create_poses(x: Floats, y: Floats, radius: Floats, angle: Floats) -> Floats:
    """Return (n, 4) poses from (n,) coordinates and radii in pixels, and angles in radians."""
    return np.stack([x, y, angle * BINS_PER_RADIAN, np.log2(radius)], axis=1, dtype=np.float32)


@kernel
def get_pose(poses: Floats, index: int) -> Pose:
    """Return a row of the (n, 4) `poses` as a tuple."""
    # An unsigned index avoids Numba's wraparound check.
    row = np.uint64(index)
    return poses[row, 0], poses[row, 1], poses[row, 2], poses[row, 3]


@kernel
def compute_relative_pose(anchor: Pose, part: Pose) -> tuple[np.float32, np.float32, np.float32]:
    """Return α − α*, atan2(y − y*, x − x*) − α* and log₂(t / t*) + 3, where * marks the anchor.

    Two full turns are added to both angles, so that they are positive.
    """
    anchor_x, anchor_y, anchor_angle, anchor_scale = anchor
    x, y, angle, scale = part
    reference_angle = anchor_angle - _FULL_TURN - _FULL_TURN
    return (
        angle - reference_angle,
        _approximate_atan2(y - anchor_y, x - anchor_x) - reference_angle,
        scale - anchor_scale + _EQUAL_SCALE,
    )


@kernel
def have_distinct_positions(first: Pose, second: Pose) -> bool:
    """Return whether the bearing is defined. SIFT can put several keypoints at one position."""
    return first[0] != second[0] or first[1] != second[1]


@kernel
def compute_cell_weight(anchor: Pose, part: Pose, cell: int) -> np.float32:
    """Return the trilinear interpolation weight of the pair's relative pose in `cell`."""
    orientation, bearing, scale = compute_relative_pose(anchor, part)
    orientation_bin, bearing_bin = cell // BIN_COUNT**2, cell // BIN_COUNT % BIN_COUNT
    return (
        max(ZERO, ONE - compute_angular_distance(orientation - np.float32(orientation_bin)))
        * max(ZERO, ONE - compute_angular_distance(bearing - np.float32(bearing_bin)))
        * max(ZERO, ONE - abs(scale - np.float32(cell % BIN_COUNT)))
    )


@kernel
def compute_angular_distance(difference: np.float32) -> np.float32:
    """Return the magnitude of a difference of angles, in bins, wrapped to at most half a turn."""
    return abs(difference - _FULL_TURN * np.rint(difference / _FULL_TURN))


@kernel
def _approximate_atan2(dy: np.float32, dx: np.float32) -> np.float32:
    """Return atan2 in bins. The C library's would dominate the time of voting."""
    slope = min(abs(dy), abs(dx)) / max(abs(dy), abs(dx))
    s = slope * slope
    angle = slope * (_ATAN[0] + s * (_ATAN[1] + s * (_ATAN[2] + s * (_ATAN[3] + s * _ATAN[4]))))
    angle = _QUARTER_TURN - angle if abs(dy) > abs(dx) else angle
    angle = _HALF_TURN - angle if dx < 0 else angle
    return -angle if dy < 0 else angle
