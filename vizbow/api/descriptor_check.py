"""Distinguishes (n, d) descriptor matrices from grey images, which have the same type and rank."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.errors import InputError

_MIN_DIMENSION = 16
_SAMPLED_ROW_COUNT = 64
# Adjacent columns of a photo correlate above 0.8, and those of SIFT below 0.5.
_MIN_IMAGE_CORRELATION = 0.6
# The order and the value of the norms that extractors give. OpenCV and VLFeat scale SIFT to 512.
_DESCRIPTOR_NORMS = (2, 1.0), (2, 512.0), (1, 1.0)
_NORM_TOLERANCE = 0.02
_ADVICE = (
    "Pass the images, and supply your own descriptors with vizbow.register_extractor. "
    "If it is a grey image, pass it with the shape (height, width, 1)."
)


def check_not_descriptors(images: Mapping[str, object]) -> None:
    """Refuse matrices of normalised descriptors, and warn once of others that resemble no image.

    Parameters
    ----------
    images
        By the name that a message uses. Only 2-D numeric arrays are examined.
    """
    warning = ""
    for name, image in images.items():
        if not isinstance(image, np.ndarray) or image.ndim != 2 or image.dtype.kind not in "uif":
            continue
        if not len(image) or image.shape[1] < _MIN_DIMENSION:
            continue
        rows = image[:: max(len(image) // _SAMPLED_ROW_COUNT, 1)].astype(np.float64)
        if not np.isfinite(rows).all() or _resembles_image(rows):
            continue
        subject = f"{name}, of shape {image.shape},"
        if _has_descriptor_norm(rows):
            raise InputError(f"{subject} is a matrix of normalised descriptors. {_ADVICE}")
        if not warning and image.shape[0] != image.shape[1]:
            warning = f"{subject} is read as a grey image, but resembles descriptors. {_ADVICE}"
    if warning:
        warnings.warn(warning, skip_file_prefixes=(str(Path(__file__).parents[1]),))


def _resembles_image(rows: NDArray[Any]) -> bool:
    """Whether adjacent columns are correlated, or there are two values only, as in a drawing."""
    if ((rows == rows.min()) | (rows == rows.max())).all():
        return True
    return bool(1 - np.mean(np.diff(rows) ** 2) / (2 * rows.var()) >= _MIN_IMAGE_CORRELATION)


def _has_descriptor_norm(rows: NDArray[Any]) -> bool:
    nonzero_rows = rows[rows.any(axis=1)]  # The descriptor of a flat patch is zero.
    return any(
        np.allclose(np.linalg.norm(nonzero_rows, order, axis=1), norm, rtol=_NORM_TOLERANCE)
        for order, norm in _DESCRIPTOR_NORMS
    )
