"""The first two moments of the opponent channels in the cells of grid patches."""

import cv2
import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.features.colour_spaces import convert_to_opponent
from vizbow.features.grid import GridScale, iterate_scales
from vizbow.features.scale_space import CELL_SIZE, ScaleSpace
from vizbow.features.sift_layout import CELL_COUNT, CELLS_PER_SIDE
from vizbow.runtime.jit import kernel

MID_GREY = 127.5 * 3**0.5
MEAN_GAINS = np.array([2, 2, 1], np.float32) / 800
DEVIATION_GAINS = 4 * MEAN_GAINS
"""Chroma varies less than intensity, and deviations less than means. The gains compensate, and
give the descriptors of a photograph norms of about 1."""

# A cell's boundaries pass through the centres of level pixels.
_BOX_FILTER = np.array([0.5, 1, 1, 1, 0.5], np.float32) / CELL_SIZE


def compute_cell_moments(image: Pixels, scales: list[GridScale], angles: Floats | None) -> Floats:
    """Compute the mean, relative to mid grey, and the standard deviation, each times its gain.

    Parameters
    ----------
    angles : (n,) or None
        The rotation of each patch's cell centres.

    Returns
    -------
    (n, 96)
        `(4, 4, 3, 2)` flattened: cell row, cell column, opponent channel, mean or deviation.
    """
    out = np.empty((sum(map(len, scales)), CELL_COUNT * 3 * 2), np.float32)
    angles = np.zeros(len(out), np.float32) if angles is None else angles
    cosines, sines = np.cos(angles), np.sin(angles)
    planes = convert_to_opponent(image)
    planes[2] -= np.float32(MID_GREY)
    scale_spaces = [ScaleSpace(plane) for plane in planes + [plane * plane for plane in planes]]
    for scale, rows in iterate_scales(scales):
        levels = (scale_space.compute_level(scale.radius) for scale_space in scale_spaces)
        moments = [cv2.sepFilter2D(level, -1, _BOX_FILTER, _BOX_FILTER) for level in levels]
        indices = scale.get_level_indices()
        _sample_cells(np.array(moments), *indices, cosines[rows], sines[rows], out[rows])
    return out


@kernel
def _sample_cells(
    moments: Floats, rows: Ints, columns: Ints, cosines: Floats, sines: Floats, out: Floats
) -> None:
    """`moments` is (6, h, w): three means, then three mean squares, of the cell at each pixel."""
    for patch in range(len(out)):
        for cell in range(CELL_COUNT):
            u = (cell % CELLS_PER_SIDE - 1.5) * CELL_SIZE
            v = (cell // CELLS_PER_SIDE - 1.5) * CELL_SIZE
            x = np.uint32(columns[patch] + u * cosines[patch] - v * sines[patch] + 0.5)
            y = np.uint32(rows[patch] + u * sines[patch] + v * cosines[patch] + 0.5)
            for channel in range(3):
                mean = moments[channel, y, x]
                deviation = np.sqrt(max(moments[channel + 3, y, x] - mean * mean, np.float32(0)))
                out[patch, cell * 6 + channel * 2] = MEAN_GAINS[channel] * mean
                out[patch, cell * 6 + channel * 2 + 1] = DEVIATION_GAINS[channel] * deviation
