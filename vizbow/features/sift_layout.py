"""The layout of a SIFT descriptor.

A descriptor is `(4, 4, 8)` flattened: cell row (top first), cell column (left first), direction.
Direction b holds the gradients that point b × 45° from +x towards +y, from dark to light. In an
oriented frame, +x is the patch's dominant angle.
"""

from collections.abc import Callable

from vizbow.array_types import Floats

CELLS_PER_SIDE = 4
CELL_COUNT = CELLS_PER_SIDE**2
DIRECTION_COUNT = 8
SIFT_DIMENSION = CELL_COUNT * DIRECTION_COUNT

type VectorField = Callable[[Floats], tuple[Floats, Floats]]
"""Maps a plane to the magnitude and the direction, from 0 to 1, of each pixel's vote."""
