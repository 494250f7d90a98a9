"""The size at which the pipeline processes an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.data.image_io import Size, compute_reduced_size
from vizbow.limits import MAX_PIXELS, MAX_SIDE

MIN_SHORT_SIDE = 64
"""The paper's grid takes 30 patches from 64 × 64 pixels, one from 32 × 32 and none below that."""
# On 32-pixel copies of Scene-15's training images, 64, 96 and 128 score 52%, 57% and 60%, and the
# cost grows with the area.
_ENLARGED_SHORT_SIDE = 96
_MAX_LEARNED_SIDE = 1024
# An image with a larger aspect ratio is a strip, whose long side may exceed `max_side`.
_MAX_ASPECT_RATIO = 4


@dataclass(frozen=True)
class ImageScaling:
    """The rule that gives each image its working size."""

    max_side: int
    is_legacy: bool = False
    """Whether images are treated as in format version 1: never enlarged, and never featureless
    for being blank."""

    def compute_size(self, size: Size) -> Size:
        """Return the (width, height) at which an image of `size` is processed.

        A large image is reduced to `max_side`. One with a side below `MIN_SHORT_SIDE` is enlarged
        until its short side is 96 pixels or its long side is `max_side`. A strip gets
        `MIN_SHORT_SIDE` even if its long side then exceeds `max_side`, and is compressed
        lengthwise to at most `MAX_SIDE`.
        """
        reduced_size = compute_reduced_size(size, self.max_side)
        min_short_side = min(MIN_SHORT_SIDE, self.max_side)
        if self.is_legacy or min(reduced_size) >= min_short_side:
            return reduced_size
        short_side, long_side = sorted(size)
        if _is_strip(size):
            scaled_long_side = math.ceil(long_side * min_short_side / short_side)
            sides = min_short_side, min(scaled_long_side, MAX_SIDE)
        elif long_side >= self.max_side:
            return reduced_size
        else:
            scale = min(_ENLARGED_SHORT_SIDE / short_side, self.max_side / long_side)
            sides = round(short_side * scale), round(long_side * scale)
        return sides if size[0] <= size[1] else (sides[1], sides[0])

    def read_pixels(self, item: Item) -> Pixels:
        """Decode `item` to an array of shape (height, width, 3) at its working size."""
        size = self.compute_size(item.size)
        if size == compute_reduced_size(item.size, self.max_side):
            return item.read(self.max_side)
        pixels = item.read(max(size))
        return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC), np.uint8)


NO_SCALING = ImageScaling(MAX_PIXELS, is_legacy=True)
"""Processes every image at its own size."""


def learn_max_side(sizes: Sequence[Size]) -> int:
    """Return the long side that 90% of `sizes` do not exceed, at most 1,024 pixels.

    If most of the images need enlarging, their enlarged sizes are used.
    """
    long_sides = [max(size) for size in sizes]
    if 2 * sum(min(size) < MIN_SHORT_SIDE for size in sizes) > len(sizes):
        # A strip may exceed `max_side`, so it needs no larger one.
        scaling = ImageScaling(_MAX_LEARNED_SIDE)
        long_sides = [
            max(*size, MIN_SHORT_SIDE) if _is_strip(size) else max(scaling.compute_size(size))
            for size in sizes
        ]
    long_sides.sort()
    return min(long_sides[math.ceil(0.9 * len(long_sides)) - 1], _MAX_LEARNED_SIDE)


def _is_strip(size: Size) -> bool:
    return max(size) > _MAX_ASPECT_RATIO * min(size)
