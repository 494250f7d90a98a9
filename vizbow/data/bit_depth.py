"""Maps samples of any numeric type to 8 bits."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vizbow.errors import InputError

# Instruments store 8 to 14 bits in 16, which would be black on the full range. A maximum that fits
# in 11 bits is more often a dim 12-bit image than an 11-bit one.
_WHITE_LEVELS = tuple(2**bits - 1 for bits in (8, 10, 12, 13, 14, 16))
# Bounds on the ringing of cubic and Lanczos interpolation, relative to the white level.
_MAX_OVERSHOOT = 0.5
_MAX_MEAN_OVERSHOOT = 0.015
_MAX_NEGATIVE_MASS_RATIO = 0.3
_MIN_FLOAT_PEAK_RATIO = frozendict({1: 1 / 256, 255: 1 / 8})


def scale_to_uint8(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale samples so that their inferred white level becomes 255.

    The white level is the smallest of 1 (floats only) and `_WHITE_LEVELS` that holds the samples,
    apart from interpolation overshoot. If none does, as for signed data, the samples' own range is
    mapped to 0 to 255. Non-finite samples become 0.

    Parameters
    ----------
    samples : ndarray of shape (height, width) or (height, width, channels)

    Returns
    -------
    ndarray of uint8, with the shape of `samples`
    """
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "b":
        return (samples != 0).astype(np.uint8) * np.uint8(255)
    is_float = samples.dtype.kind == "f"
    values = samples.astype(np.float32 if samples.itemsize <= 2 else samples.dtype.name)
    if is_float and not (is_finite := np.isfinite(values)).all():
        if not is_finite.any():
            raise InputError("the image has no finite value")
        values[~is_finite] = min(values[is_finite].min(), 0)
    low, high = float(values.min()), float(values.max())
    white = _infer_white_level(values, low, high, is_float)
    if white is None:
        low = min(low, 0)
        # Halving first keeps the difference of extreme floats finite.
        values = (values.astype(np.float64) / 2 - low / 2) / (high / 2 - low / 2 or 1)
        white = 1
    elif white == _WHITE_LEVELS[-1] and samples.ndim == 3 and not is_float:
        return (values // 256).astype(np.uint8)  # Pillow's decoders truncate 16-bit colour.
    rows = values.astype(np.float32, copy=False).clip(0).reshape(len(values), -1)
    return np.asarray(cv2.convertScaleAbs(rows, alpha=255 / white), np.uint8).reshape(samples.shape)


def _infer_white_level(values: NDArray[Any], low: float, high: float, is_float: bool) -> int | None:
    if max(-low, high) > _WHITE_LEVELS[-1] * (1 + _MAX_OVERSHOOT):
        return None
    if not is_float or np.array_equal(values, np.rint(values)):
        levels = (1, *_WHITE_LEVELS) if is_float else _WHITE_LEVELS
        return next((white for white in levels if low >= 0 and high <= white), None)
    if low < 0 and (
        -low > _MAX_OVERSHOOT * high
        or -values.clip(max=0).mean() > _MAX_NEGATIVE_MASS_RATIO * values.clip(0).mean()
    ):
        return None
    for white in (1, *_WHITE_LEVELS):
        if high <= white or (
            high <= white * (1 + _MAX_OVERSHOOT)
            and (values - white).clip(0).mean() <= _MAX_MEAN_OVERSHOOT * white
        ):
            return white if high >= white * _MIN_FLOAT_PEAK_RATIO.get(white, 0) else None
    return None
