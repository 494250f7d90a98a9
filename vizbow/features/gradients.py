"""Image gradients in polar form."""

import numpy as np

from vizbow.array_types import Floats
from vizbow.runtime.jit import kernel

f32 = np.float32


def compute_gradients(plane: Floats) -> tuple[Floats, Floats]:
    """Compute the central differences of a (height, width) plane.

    Returns
    -------
    magnitude : (height, width)
        Zero at the outermost pixels.
    direction : (height, width)
        In turns, from 0 to 1.
    """
    magnitude, direction = np.zeros((2, *plane.shape), np.float32)
    _fill_gradients(plane, magnitude, direction)
    return magnitude, direction


@kernel
def _fill_gradients(plane: Floats, magnitude: Floats, direction: Floats) -> None:
    for y in range(plane.shape[0] - 2):
        for x in range(plane.shape[1] - 2):
            dx = plane[y + 1, x + 2] - plane[y + 1, x]
            dy = plane[y + 2, x + 1] - plane[y, x + 1]
            magnitude[y + 1, x + 1] = f32(0.5) * np.sqrt(dx * dx + dy * dy)

            # atan2 would prevent vectorisation. The polynomial approximates atan(t) / 2π on [0, 1]
            # to within 0.01°, and reflections extend it from the first octant.
            abs_dx, abs_dy = abs(dx), abs(dy)
            t = min(abs_dx, abs_dy) / max(abs_dx, abs_dy, f32(1e-20))
            s = t * t
            turns = t * (
                f32(0.1590288) + s * (f32(-0.0511048) + s * (f32(0.023278) - s * f32(0.006202)))
            )
            turns = f32(0.25) - turns if abs_dy > abs_dx else turns
            turns = f32(0.5) - turns if dx < 0 else turns
            direction[y + 1, x + 1] = f32(1) - turns if dy < 0 else turns
