"""What a file of outside results holds, once it is matched to the test images."""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.errors import InputError
from vizbow.evaluation.run import OutsideKind

_MAX_MAGNITUDE = 1e37


class OutsideResults(NamedTuple):
    """At least one of `predictions` and `scores`, in the order of the test images."""

    kind: OutsideKind
    predictions: Ints | None = None
    """(test images,): class indices."""
    scores: Floats | None = None
    """(test images, classes)"""
    dimension: int = 0
    """The length of an embedding."""
    notes: tuple[str, ...] = ()


def check_finite(values: Floats, locations: list[str]) -> None:
    """Raise InputError, naming its location, if a row of `values` is not finite in float32."""
    is_valid = (np.abs(values) < np.float64(_MAX_MAGNITUDE)).all(axis=1)
    if not is_valid.all():
        location = locations[is_valid.argmin()]
        raise InputError(f"{location} has a NaN or infinite value; expected finite numbers.")
