"""The one conversion to 8-bit sRGB, shared by files, arrays and PIL images."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
lazy from PIL import ImageCms

from vizbow.array_types import Pixels
from vizbow.data.bit_depth import scale_to_uint8
from vizbow.errors import InputError

_MIN_WHITE_LEVEL = 230
_MIN_WHITE_FRACTION = 0.8
_MAX_DRAWING_OPACITY = 0.9


def create_image(samples: NDArray[Any]) -> Image.Image:
    """Create an 8-bit image from samples of any numeric type.

    Parameters
    ----------
    samples : ndarray of shape (height, width) or (height, width, channels)
        The channels are grey, grey and alpha, RGB or RGBA.
    """
    if samples.ndim == 3 and samples.shape[2] == 1:
        samples = samples[..., 0]
    if samples.size == 0 or not (
        samples.ndim == 2 or (samples.ndim == 3 and samples.shape[2] <= 4)
    ):
        raise InputError(
            "An image has the shape (height, width) or (height, width, 3 or 4), "
            f"not {samples.shape}."
        )
    if samples.dtype.kind not in "buif":
        raise InputError(f"An image holds numbers, not values of type {samples.dtype}.")
    if samples.dtype != np.uint8 and samples.ndim == 3 and samples.shape[2] in (2, 4):
        # Alpha has its own white level: 12-bit colour often comes with 16-bit alpha.
        samples = np.dstack([scale_to_uint8(samples[..., :-1]), scale_to_uint8(samples[..., -1])])
    return Image.fromarray(scale_to_uint8(samples))


def convert_to_srgb(image: Image.Image) -> Pixels:
    """Apply an 8-bit image's palette, colour profile and transparency.

    Returns
    -------
    ndarray of shape (height, width, 3)
    """
    profile = image.info.get("icc_profile")
    alpha = None
    if image.has_transparency_data:
        image = image.convert(get_expanded_mode(image))
        alpha, image = image.getchannel("A"), image.convert(image.mode[:-1])
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    if profile and (transform := _build_profile_transform(profile, image.mode)):
        image = transform.apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        background = "black" if _is_white_drawing(image, alpha) else "white"
        image = Image.composite(image, Image.new("RGB", image.size, background), alpha)
    return np.array(image)


def get_expanded_mode(image: Image.Image) -> str:
    """The mode that holds `image` without a palette or a colour key."""
    colours = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    return f"{colours}A" if image.has_transparency_data else colours


def _is_white_drawing(image: Image.Image, alpha: Image.Image) -> bool:
    """Whether the visible content would vanish on a white background."""
    opacity = np.asarray(alpha)
    total = int(opacity.sum())
    if not 0 < total <= _MAX_DRAWING_OPACITY * 255 * opacity.size:
        return False
    is_white = np.asarray(image.convert("L")) >= _MIN_WHITE_LEVEL
    return int(opacity.sum(where=is_white)) >= _MIN_WHITE_FRACTION * total


@lru_cache(maxsize=16)
def _build_profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB, and for a damaged or mismatched `profile`, which viewers ignore too."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
            return None
        # Without its one-pixel cache, a transform can be shared by threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except OSError, ImageCms.PyCMSError:
        return None
