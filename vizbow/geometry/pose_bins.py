"""The 8 × 8 × 8 quantisation of relative poses (Mekuz and Tsotsos, section 2)."""

import math
from functools import cache

import numpy as np

from vizbow.array_types import Ints

BIN_COUNT = 8
GRID_SHAPE = (BIN_COUNT, BIN_COUNT, BIN_COUNT)
"""The axes are orientation, bearing and scale. A cell is a flat index into this grid."""
CELL_COUNT = BIN_COUNT**3
EQUAL_SCALE_BIN = 3
"""The scale bin of a part that has the anchor's scale."""
BINS_PER_RADIAN = BIN_COUNT / (2 * math.pi)


@cache
def get_neighbour_cells() -> Ints:
    """Return the (512, 27) cells that can receive part of each cell's votes, including itself."""
    offsets = np.indices((3, 3, 3)).reshape(3, 1, -1) - 1
    neighbours = np.indices(GRID_SHAPE).reshape(3, -1, 1) + offsets
    return np.ravel_multi_index(tuple(neighbours), GRID_SHAPE, mode=("wrap", "wrap", "clip"))


@cache
def get_inverse_cells() -> Ints:
    """Return the (512,) cell of each relative pose after the anchor and the part are swapped."""
    orientation, bearing, scale = np.indices(GRID_SHAPE).reshape(3, -1)
    inverse = -orientation, bearing + BIN_COUNT // 2 - orientation, 2 * EQUAL_SCALE_BIN - scale
    return np.ravel_multi_index(inverse, GRID_SHAPE, mode=("wrap", "wrap", "clip"))
