"""Cues: values in [0, 1] that describe a feature's position, orientation or colour."""

from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np

from vizbow.array_types import Floats
lazy from vizbow.features.base import Features

Cue = Literal["x", "y", "radius", "polar-angle", "angle", "colour"]
"""`angle` is the dominant angle. `radius` and `polar-angle` are measured from the image centre."""

type Cues = Mapping[Cue, Floats]
"""An (n,) array for each cue."""

CUES: tuple[Cue, ...] = get_args(Cue)
CYCLIC_CUES: frozenset[Cue] = frozenset({"angle", "polar-angle"})


def compute_geometric_cues(features: Features) -> dict[Cue, Floats]:
    """Return Cartesian and polar position (Koniusz and Mikolajczyk, section 2), and any angle."""
    x, y = features.x / features.width, features.y / features.height
    cues: dict[Cue, Floats] = {
        "x": x,
        "y": y,
        "radius": np.hypot(x - 0.5, y - 0.5) * 2**0.5,
        "polar-angle": (np.arctan2(y - 0.5, x - 0.5) + np.pi) / (2 * np.pi),
    }
    if features.angle is not None:
        cues["angle"] = features.angle / (2 * np.pi)
    return cues
