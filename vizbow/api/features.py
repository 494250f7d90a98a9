"""Local features as plain arrays."""

from functools import lru_cache

import numpy as np

from vizbow.api.images import Image, read_image
from vizbow.array_types import Floats
from vizbow.data.image_io import Size
from vizbow.features.base import Extractor, Features
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset


def extract_dense_sift(
    image: Image, *, patches: int | None = None, rotation_normalised: bool = False
) -> tuple[Floats, Floats]:
    """Compute SIFT on a grid, at the image's own size.

    Parameters
    ----------
    image
        A path, a PIL image, a grey, RGB or RGBA array, or an image from `load_split`.
    patches
        The approximate number of patches, with radii from 8 to 32 pixels. None is the paper's
        grid: radii of 16, 24, 32 and 40 pixels, at steps of 8, 14, 20 and 26.
    rotation_normalised
        Whether each patch is described in the frame of its dominant angle.

    Returns
    -------
    keypoints : ndarray of shape (n, 4)
        x, y and radius in pixels, and the angle in clockwise degrees, which is 0 if upright.
    descriptors : ndarray of shape (n, 128)
        float32 with unit L2 norm, or zero for a flat patch.
    """
    features = _create_dense_sift(patches, rotation_normalised).extract_features(read_image(image))
    return convert_keypoints(features, (features.width, features.height)), features.descriptors


def convert_keypoints(features: Features, size: Size) -> Floats:
    """Return the (n, 4) x, y, radius and angle in degrees, in a copy of the image of `size`."""
    x_scale, y_scale = size[0] / features.width, size[1] / features.height
    angle = np.zeros_like(features.x) if features.angle is None else np.degrees(features.angle)
    radius = features.radius * (x_scale * y_scale) ** 0.5
    return np.column_stack([features.x * x_scale, features.y * y_scale, radius, angle % 360])


@lru_cache(maxsize=16)
def _create_dense_sift(patches: int | None, rotation_normalised: bool) -> Extractor:
    """The recipe validates the settings, which takes as long as describing a small image."""
    grid = {} if patches is None else {"grid": "fine", "patches": patches}
    overrides = {**grid, "rotation_normalised": rotation_normalised}
    return apply_overrides(get_preset("bow"), overrides).channels[0].stages.extractor
