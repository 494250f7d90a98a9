"""Similarity transforms with optional mirroring.

A pose is a row of x, y, radius and angle, with the conventions of `Features`. A transform negates
x if it is mirrored, then scales and rotates about the origin, then translates. With points as
complex numbers x + iy, scaling and rotation together are multiplication by one complex `factor`.
"""

import cmath
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats
from vizbow.runtime.jit import kernel

type Complexes = NDArray[np.complexfloating]


@dataclass(frozen=True)
class Similarity:
    """The image (`x`, `y`) of the origin, a `scale`, and a clockwise `angle` in radians."""

    x: float = 0
    y: float = 0
    scale: float = 1
    angle: float = 0
    mirrored: bool = False

    @classmethod
    def from_complex(cls, factor: complex, offset: complex, mirrored: bool) -> Similarity:
        """Create the transform z → `factor` · z + `offset`, applied after any mirroring."""
        factor, offset = complex(factor), complex(offset)
        angle = cmath.phase(factor) % cmath.tau
        return cls(offset.real, offset.imag, abs(factor), angle, bool(mirrored))

    def transform_points(self, points: Floats) -> Floats:
        """Transform (n, 2) points. The result is float64."""
        source = to_complex(points)
        source = -source.conj() if self.mirrored else source
        target = cmath.rect(self.scale, self.angle) * source + complex(self.x, self.y)
        return np.column_stack([target.real, target.imag])

    def transform_poses(self, poses: Floats) -> Floats:
        """Transform (n, 4) poses. The result is float32."""
        angles = (np.pi - poses[:, 3] if self.mirrored else poses[:, 3]) + self.angle
        columns = self.transform_points(poses), poses[:, 2] * self.scale, angles % cmath.tau
        return np.column_stack(columns).astype(np.float32)

    def invert(self) -> Similarity:
        """Return the inverse transform."""
        angle = self.angle if self.mirrored else -self.angle
        linear = Similarity(0, 0, 1 / self.scale, angle, self.mirrored)
        return linear.compose(Similarity(-self.x, -self.y))

    def compose(self, first: Similarity) -> Similarity:
        """Return the transform that applies `first` and then this one."""
        x, y = self.transform_points(np.array([[first.x, first.y]]))[0].tolist()
        angle = (self.angle + (-first.angle if self.mirrored else first.angle)) % cmath.tau
        return Similarity(x, y, self.scale * first.scale, angle, self.mirrored != first.mirrored)

    def to_matrix(self) -> Floats:
        """Return the (2, 3) float64 affine matrix."""
        origin, x_axis, y_axis = self.transform_points(np.array([[0.0, 0], [1, 0], [0, 1]]))
        return np.column_stack([x_axis - origin, y_axis - origin, origin])


MIRROR = Similarity(mirrored=True)


def to_complex(points: Floats) -> Complexes:
    """Convert the first two columns of `points` to (n,) complex128 values x + iy."""
    return points[:, 0].astype(np.float64) + 1j * points[:, 1]


def propose_similarity(source: Floats, target: Floats, mirrored: bool = False) -> Similarity:
    """Return the transform that maps the (4,) pose `source` onto the (4,) pose `target`."""
    x, y, radius, angle = source.tolist()
    source_frame = Similarity(x, y, radius, angle, mirrored)
    x, y, radius, angle = target.tolist()
    # A mirrored frame's x axis points opposite to its angle, hence the half turn.
    return Similarity(x, y, radius, angle + np.pi * mirrored).compose(source_frame.invert())


def fit_similarity(
    source: Floats, target: Floats, weights: Floats | None = None, mirrored: bool = False
) -> Similarity:
    """Fit a transform to corresponding points by weighted least squares.

    Parameters
    ----------
    source, target : (n, 2) points, or poses whose positions are used
    weights : (n,) non-negative weights; equal by default
    mirrored : whether the transform mirrors

    Raises
    ------
    ValueError
        If fewer than two distinct source points have a positive weight.
    """
    weights = np.ones(len(source)) if weights is None else weights.astype(np.float64)
    points = to_complex(MIRROR.transform_points(source) if mirrored else source)
    if len(np.unique(points[weights > 0])) < 2:
        raise ValueError("source needs at least 2 distinct points with a positive weight.")
    factor, offset = solve_similarity(points, to_complex(target), weights, 0j, 0.0)
    return Similarity.from_complex(factor, offset, mirrored)


@kernel
def solve_similarity(
    source: Complexes, target: Complexes, weights: Floats, prior: complex, prior_weight: float
) -> tuple[complex, complex]:
    """Minimise Σ w |factor · source + offset − target|² + prior_weight · |factor − prior|².

    Returns `factor` and `offset`. The prior makes the fit well posed for one correspondence.
    """
    total, source_mean, target_mean = 0.0, 0j, 0j
    for index in range(len(weights)):
        total += weights[index]
        source_mean += weights[index] * source[index]
        target_mean += weights[index] * target[index]
    source_mean, target_mean = source_mean / total, target_mean / total
    covariance, variance = prior_weight * prior, prior_weight
    for index in range(len(weights)):
        centred = source[index] - source_mean
        covariance += weights[index] * centred.conjugate() * (target[index] - target_mean)
        variance += weights[index] * (centred.real**2 + centred.imag**2)
    factor = covariance / variance
    return factor, target_mean - factor * source_mean


@kernel
def wrap_angle(angle: float) -> float:
    """Wrap `angle` to [−π, π)."""
    return angle - 2 * np.pi * np.floor(angle * (0.5 / np.pi) + 0.5)
