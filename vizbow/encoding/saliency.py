"""Feature weights that favour high contrast and the probable foreground."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
lazy import cv2

from vizbow.array_types import Floats, Pixels
from vizbow.components import Component
lazy from vizbow.features.base import Features
lazy from vizbow.features.colour_spaces import OPPONENT_AXES, convert_to_grey

MAP_SIDE = 64
"""The number of rows and of columns in a saliency map, for an image of any shape."""

_BIN_COUNT = 20
_BIN_WIDTHS = np.array([20, 20, 45])
_FIRST_BINS = np.array([-_BIN_COUNT // 2, -_BIN_COUNT // 2, 0])
_BIN_DISTANCES = np.arange(_BIN_COUNT)[:, None] - np.arange(_BIN_COUNT)
_SMOOTHING_MATRIX = np.exp(-(_BIN_DISTANCES**2) / (2 * 0.7**2))
_CENTRE_DISTANCES = np.hypot(*((np.mgrid[:MAP_SIDE, :MAP_SIDE] + 0.5) / MAP_SIDE - 0.5))
_CENTRE_PRIOR = np.exp(-(_CENTRE_DISTANCES**2) / (2 * 0.25**2))
_CENTRE_WINDOW, _BORDER_WINDOW = _CENTRE_PRIOR**2, (1 - _CENTRE_PRIOR) ** 4


@dataclass(frozen=True)
class Saliency(Component):
    """Weights each feature by contrast^`favour_contrast` × foreground^`favour_foreground`."""

    title: ClassVar[str] = "Saliency"
    settings: ClassVar[tuple[str, ...]] = ("favour_contrast", "favour_foreground")

    favour_contrast: float = 0.0
    favour_foreground: float = 0.0

    @property
    def is_uniform(self) -> bool:
        """Whether every weight is 1."""
        return not (self.favour_contrast or self.favour_foreground)

    def compute_weights(
        self, features: Features, get_map: Callable[[Callable[[Pixels], Floats]], Floats]
    ) -> Floats:
        """Return the (n,) weights of `features`, scaled to a mean of 1.

        `get_map(compute_map)` must return `compute_map(image)`, possibly from a cache.
        """
        rows = np.minimum(features.y * (MAP_SIDE / features.height), MAP_SIDE - 1)
        columns = np.minimum(features.x * (MAP_SIDE / features.width), MAP_SIDE - 1)
        indices = rows.astype(np.int64), columns.astype(np.int64)
        weights = np.ones(len(features))
        if self.favour_contrast:
            weights *= get_map(compute_contrast_map)[indices] ** self.favour_contrast
        if self.favour_foreground:
            weights *= get_map(compute_foreground_map)[indices] ** self.favour_foreground
        return (weights * len(weights) / max(weights.sum(), 1e-30)).astype(np.float32)


def compute_contrast_map(image: Pixels) -> Floats:
    """Return the local mean gradient magnitude, plus 1 so that flat regions keep some weight."""
    grey = convert_to_grey(image)
    # The rounding of cv2.magnitude depends on the alignment of its arrays.
    magnitudes = np.sqrt(cv2.Sobel(grey, -1, 1, 0) ** 2 + cv2.Sobel(grey, -1, 0, 1) ** 2)
    return np.asarray(cv2.GaussianBlur(_resize_to_map(magnitudes), (0, 0), 1.5), np.float32) + 1


def compute_foreground_map(image: Pixels) -> Floats:
    """Return p(colour | centre) / (p(colour | centre) + p(colour | border)) at each position.

    Subjects tend to be centred, so a colour that is common at the centre and rare at the border
    probably belongs to the subject, wherever it occurs. A uniformly distributed colour gets ½.
    """
    opponent = _resize_to_map(image) @ OPPONENT_AXES.T
    # Rounding puts the greys at the centre of a bin, where noise cannot split them.
    bins = np.clip(np.rint(opponent / _BIN_WIDTHS) - _FIRST_BINS, 0, _BIN_COUNT - 1)
    flat_bins = bins.astype(np.int64) @ (_BIN_COUNT**2, _BIN_COUNT, 1)

    def compute_likelihood(window: Floats) -> Floats:
        frequencies = np.bincount(flat_bins.ravel(), window.ravel(), _BIN_COUNT**3) / window.sum()
        histogram = frequencies.reshape(_BIN_COUNT, _BIN_COUNT, _BIN_COUNT)
        for _ in range(3):
            histogram = np.tensordot(histogram, _SMOOTHING_MATRIX, (0, 0))
        return histogram.ravel()[flat_bins]

    centre, border = compute_likelihood(_CENTRE_WINDOW), compute_likelihood(_BORDER_WINDOW)
    return np.asarray(cv2.GaussianBlur(centre / (centre + border), (0, 0), 1), np.float32)


def _resize_to_map(image: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(image, (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_AREA)
