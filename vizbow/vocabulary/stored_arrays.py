"""Validation of learned arrays that were read from a model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

type StoredArrays = Mapping[str, NDArray[Any]]


def read_array(
    arrays: StoredArrays,
    name: str,
    shape: tuple[int | None, ...],
    dtype: type[np.number] = np.float32,
    *,
    allow_empty: bool = False,
) -> NDArray[Any]:
    """Return `arrays[name]` in C order.

    None in `shape` matches any positive length or, with `allow_empty`, any length.

    Raises
    ------
    ValueError
        If the array is missing, has another shape or dtype, or is not finite.
    """
    if name not in arrays:
        raise ValueError(f"The array {name!r} is missing.")
    array = np.asarray(arrays[name], order="C")
    has_shape = array.ndim == len(shape) and all(
        (allow_empty or length > 0) if expected is None else length == expected
        for length, expected in zip(array.shape, shape, strict=True)
    )
    if not has_shape or array.dtype != dtype:
        raise ValueError(
            f"The array {name!r} is {array.dtype} of shape {array.shape}, "
            f"but must be {np.dtype(dtype)} of shape {shape}."
        )
    # The extremes propagate NaN, and need no temporary array of the same size.
    if not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
        raise ValueError(f"The array {name!r} contains NaN or infinity.")
    return array
