"""A supersampled canvas of 100 × 100 units for shaded drawings, and the outlines drawn on it."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

from vizbow.array_types import Floats, Pixels

type Rgb = tuple[int, ...]

PIXELS_PER_UNIT = 6
CANVAS_SIDE = 100 * PIXELS_PER_UNIT
_SUBPIXEL_BITS = 4
_SAMPLES_PER_SEGMENT = 8


def parse_colour(colour: str | Rgb) -> Rgb:
    """Return the RGB values of a CSS colour string, or an RGB tuple unchanged."""
    return ImageColor.getrgb(colour) if isinstance(colour, str) else colour


def shade_colour(colour: str | Rgb, amount: float) -> Rgb:
    """Mix `colour` with white for an `amount` up to 1, or with black for one down to −1."""
    target = 255 if amount > 0 else 0
    return tuple(round(value + abs(amount) * (target - value)) for value in parse_colour(colour))


def create_ellipse(
    x: float, y: float, x_radius: float, y_radius: float = 0, start: float = 0, end: float = 360
) -> Floats:
    """Return (n, 2) points from `start` to `end` degrees. The default is a whole circle."""
    angles = np.radians(np.linspace(start, end, 49))
    return np.column_stack(
        [x + x_radius * np.cos(angles), y + (y_radius or x_radius) * np.sin(angles)]
    )


def create_rectangle(left: float, top: float, right: float, bottom: float) -> Floats:
    """Return the (4, 2) corners, clockwise from the top left."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def create_spline(points: ArrayLike, *, closed: bool = True) -> Floats:
    """Sample the Catmull-Rom spline through (n, 2) `points`. A repeated point is a corner."""
    knots = np.pad(
        np.asarray(points, float), ((1, 1 + closed), (0, 0)), "wrap" if closed else "edge"
    )
    powers = np.linspace(0, 1, _SAMPLES_PER_SEGMENT)[:, None] ** np.arange(4)
    basis = powers @ np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    return np.concatenate([basis @ knots[start : start + 4] for start in range(len(knots) - 3)])


def reflect_outline(right_half: Sequence[tuple[float, float]]) -> Floats:
    """Complete an outline that is symmetric about x = 50, from (offset, y) pairs top to bottom."""
    left_half = [(-offset, y) for offset, y in reversed(right_half) if offset]
    return np.array([*right_half, *left_half]) + np.array([50, 0])


class Painter:
    """Draws in order on `pixels`, which is RGBA with premultiplied alpha."""

    def __init__(self) -> None:
        self.pixels: Pixels = np.zeros((CANVAS_SIDE, CANVAS_SIDE, 4), np.uint8)

    def fill_shape(self, outline: ArrayLike, colour: str | Rgb, shading: float = 0) -> None:
        """Fill `outline`, lighter by `shading` at its top and darker by as much at its bottom."""
        points = _convert_to_fixed_point(outline)
        if not shading:
            cv2.fillPoly(self.pixels, [points], (*parse_colour(colour), 255), shift=_SUBPIXEL_BITS)
            return
        patch, mask = self._rasterize_outline(points, 1)
        stops = [[(*shade_colour(colour, amount), 255)] for amount in (shading, 0, -shading)]
        cv2.copyTo(cv2.resize(np.array(stops, np.uint8), mask.shape[::-1]), mask, patch)

    def draw_line(self, points: ArrayLike, width: float, colour: str | Rgb) -> None:
        """Stroke the polyline through `points`, with round caps."""
        thickness, rgba = max(round(width * PIXELS_PER_UNIT), 1), (*parse_colour(colour), 255)
        polyline = [_convert_to_fixed_point(points)]
        cv2.polylines(self.pixels, polyline, False, rgba, thickness, shift=_SUBPIXEL_BITS)

    def draw_tube(self, points: ArrayLike, width: float, colour: str | Rgb) -> None:
        """Stroke a polyline with a dark edge and a highlight, so that it looks round."""
        for fraction, amount, lift in ((1, -0.35, 0), (0.66, 0, 0.08), (0.2, 0.45, 0.2)):
            lifted = np.asarray(points) - np.array([0, lift * width])
            self.draw_line(lifted, fraction * width, shade_colour(colour, amount))

    def tint_shape(
        self, outline: ArrayLike, colour: str | Rgb, opacity: float, blur: float
    ) -> None:
        """Blend a blurred shape into what is already drawn, as a shadow or a highlight."""
        size = 2 * round(blur * PIXELS_PER_UNIT) + 1
        patch, mask = self._rasterize_outline(_convert_to_fixed_point(outline), size)
        weights = cv2.blur(cv2.blur(mask, (size, size)), (size, size)).astype(np.float32)
        weights *= patch[..., 3] * np.float32(opacity / 255**2)
        layer = cv2.resize(np.array([[(*parse_colour(colour), 255)]], np.uint8), mask.shape[::-1])
        patch[:] = cv2.blendLinear(layer, patch, weights, 1 - weights)

    def _rasterize_outline(self, points: np.ndarray, margin: int) -> tuple[Pixels, Pixels]:
        """Return the view of `pixels` around the fixed-point outline, and its mask in that view."""
        left, top = np.maximum((points.min(axis=0) >> _SUBPIXEL_BITS) - margin, 0)
        right, bottom = (points.max(axis=0) >> _SUBPIXEL_BITS) + margin + 1
        patch = self.pixels[top:bottom, left:right]
        mask = np.zeros(patch.shape[:2], np.uint8)
        shifted = points - (np.array([left, top], np.int32) << _SUBPIXEL_BITS)
        cv2.fillPoly(mask, [shifted], (255,), shift=_SUBPIXEL_BITS)
        return patch, mask


def _convert_to_fixed_point(points: ArrayLike) -> np.ndarray:
    pixels = np.asarray(points) * PIXELS_PER_UNIT - 0.5
    return np.round(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)
