"""The colours that all plots share.

Each scale varies in lightness and from blue to yellow, the two directions that readers with
red-green colour blindness can distinguish.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Pixels

CLASS_COLOURS = (
    "#e69f00",
    "#3d9be0",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#7766dd",
    "#b5b02e",
    "#44bbbb",
    "#aa4466",
    "#8a8f99",
)
"""Okabe and Ito's palette, adjusted and extended for the light and the dark theme."""

UNLABELLED_COLOUR = "#8a8f99"
HIGHLIGHT_COLOUR = "#ffe14d"
"""For a selection on a photo."""
EMPHASIS_COLOUR = "#e8590c"
"""For emphasis on the page's background, where yellow has too little contrast."""

PRINT_COLOURS = frozendict(ink="#14181f", muted="#555c68", faint="#c9ccd1", accent="#1a56b8")
"""The theme's named colours in a Matplotlib figure."""

SEQUENTIAL_SCALE = ("#f3f6fb", "#b5cff0", "#679fe0", "#2a63bd", "#132f6b")
DIVERGING_SCALE = ("#b8500a", "#eeb070", "#f3f1ec", "#86b4ea", "#1a56b8")
"""Orange is negative and blue is positive."""

_ANGLE_SCALE = (
    "#f2e35c",
    "#f59d3d",
    "#e05f45",
    "#b5449f",
    "#6a5fe0",
    "#3d92f0",
    "#6fd0ee",
    "#c4efd0",
)
# The canvas strokes all marks of one colour at once, so fewer colours draw faster.
_ANGLE_COLOUR_COUNT = 48


def parse_hex_colours(colours: Iterable[str]) -> Pixels:
    """Convert n colours such as "#e69f00" to uint8 RGB of shape (n, 3)."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def interpolate_colours(scale: Sequence[str], positions: NDArray[Any]) -> Pixels:
    """Return the colours of `scale` at `positions` in [0, 1], of shape (*positions.shape, 3)."""
    stops = np.linspace(0, 1, len(scale))
    channels = [np.interp(positions, stops, channel) for channel in parse_hex_colours(scale).T]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def get_angle_colours(angles: NDArray[Any]) -> Pixels:
    """Return the cyclic colours of `angles` in radians, of shape (*angles.shape, 3)."""
    indices = np.round(angles / (2 * np.pi) * _ANGLE_COLOUR_COUNT) % _ANGLE_COLOUR_COUNT
    return interpolate_colours((*_ANGLE_SCALE, _ANGLE_SCALE[0]), indices / _ANGLE_COLOUR_COUNT)


def get_class_colour(label: str | None, classes: Sequence[str]) -> str:
    """Return the colour that the class `label` has on every page."""
    if label is None or label not in classes:
        return UNLABELLED_COLOUR
    return CLASS_COLOURS[classes.index(label) % len(CLASS_COLOURS)]


def get_class_colours(labels: Iterable[str | None], classes: Sequence[str]) -> Pixels:
    """Return the class colours of n `labels`, as uint8 RGB of shape (n, 3)."""
    return parse_hex_colours(get_class_colour(label, classes) for label in labels)


def render_heatmap(values: NDArray[Any], limit: float | None = None) -> Pixels:
    """Convert a signed map to an overlay that is blue above 0 and orange below.

    Parameters
    ----------
    values : ndarray of shape (height, width)
    limit
        The magnitude that is most opaque. The default is the largest in `values`.

    Returns
    -------
    ndarray of shape (height, width, 4)
        uint8 RGBA.
    """
    magnitudes = np.abs(values) / (limit or float(np.abs(values).max(initial=0)) or 1)
    colours = interpolate_colours(("#ff8a1f", "#2f8cff"), values > 0)
    return np.dstack([colours, (np.minimum(magnitudes, 1) * 220).astype(np.uint8)])
