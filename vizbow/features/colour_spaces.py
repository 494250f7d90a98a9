"""Conversion of RGB images to the single-channel planes that descriptors are computed from."""

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.runtime.jit import kernel

OPPONENT_AXES = np.array(
    [np.array([1, -1, 0]) / 2**0.5, np.array([1, 1, -2]) / 6**0.5, np.array([1, 1, 1]) / 3**0.5],
    np.float32,
)
"""(3, 3): the rotation of RGB space whose rows are red − green, yellow − blue and intensity."""


def convert_to_grey(image: Pixels) -> Floats:
    """Return the (height, width) luma, from 0 to 255."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def convert_to_opponent(image: Pixels) -> list[Floats]:
    """Return the three (height, width) opponent channels, in the order of `OPPONENT_AXES`."""
    planes = np.empty((3, *image.shape[:2]), np.float32)
    _project_pixels(image.ravel(), OPPONENT_AXES, planes.reshape(3, -1))
    return list(planes)


def render_opponent_channels(image: Pixels) -> list[Pixels]:
    """Render each opponent channel as an RGB image. The chromatic ones are offset by mid grey."""
    channels = zip(convert_to_opponent(image), OPPONENT_AXES, (128, 128, 0), strict=True)
    return [
        (offset + plane[..., None] * axis).round().clip(0, 255).astype(np.uint8)
        for plane, axis, offset in channels
    ]


@kernel
def _project_pixels(rgb: Pixels, axes: Floats, planes: Floats) -> None:
    for plane in range(3):
        red, green, blue = axes[plane, 0], axes[plane, 1], axes[plane, 2]
        for i in range(planes.shape[1]):
            planes[plane, i] = red * rgb[3 * i] + green * rgb[3 * i + 1] + blue * rgb[3 * i + 2]
