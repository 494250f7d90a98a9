"""A scale space with one level for each patch radius.

In its level, a descriptor cell is always `CELL_SIZE` pixels wide. A large patch therefore costs no
more than a small one, and one kernel serves every scale.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
lazy import cv2

from vizbow.array_types import Floats, Ints

CELL_SIZE = 4
"""The width of a descriptor cell in level pixels. A cell is half a patch radius wide."""
PADDING = 12
"""The width of a level's replicated border. A patch centred anywhere in the image fits in it."""


class ScaleSpace:
    """The levels of one plane. The octaves that they are resampled from are computed once."""

    def __init__(self, plane: Floats) -> None:
        self._octaves = [plane]

    def compute_level(self, radius: float) -> Floats:
        """Return the padded level for patches of `radius` image pixels.

        Area averaging downsamples by powers of two, and bilinear interpolation by the remainder.
        """
        octave = max(0, int(math.log2(_compute_pixel_size(radius))))
        while len(self._octaves) <= octave:
            self._octaves.append(_downsample_plane(self._octaves[-1], 2, cv2.INTER_AREA))
        plane, remainder = self._octaves[octave], _compute_pixel_size(radius) / 2**octave
        if remainder != 1:
            plane = _downsample_plane(plane, remainder, cv2.INTER_LINEAR)
        padded = cv2.copyMakeBorder(plane, PADDING, PADDING, PADDING, PADDING, cv2.BORDER_REPLICATE)
        return np.asarray(padded, np.float32)


def convert_to_level_indices(coordinates: ArrayLike, radius: float) -> Ints:
    """Return the row or column, in the level of `radius`, that contains each image y or x."""
    pixel_size = _compute_pixel_size(radius)
    return (np.asarray(coordinates, np.float64) / pixel_size).astype(np.int64) + PADDING


def convert_to_image_coordinates(indices: Ints, radius: float) -> Floats:
    """Return the image y or x at the centre of each row or column of the level of `radius`."""
    return ((indices + (0.5 - PADDING)) * _compute_pixel_size(radius)).astype(np.float32)


def _compute_pixel_size(radius: float) -> float:
    return radius / (2 * CELL_SIZE)


def _downsample_plane(plane: Floats, factor: float, interpolation: int) -> Floats:
    fy, fx = (1 / min(factor, length) for length in plane.shape)  # at least one pixel must remain
    resized = cv2.resize(plane, None, fx=fx, fy=fy, interpolation=interpolation)
    return np.asarray(resized, np.float32)
