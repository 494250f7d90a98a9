"""Orientation histograms of patches, and their peaks: the dominant angles."""

import cv2
import numpy as np

from vizbow.array_types import Bools, Floats, Ints, Pixels
from vizbow.features.colour_spaces import convert_to_grey
from vizbow.features.gradients import compute_gradients
from vizbow.features.scale_space import CELL_SIZE, ScaleSpace, convert_to_level_indices
from vizbow.runtime.jit import kernel

ANGLE_BIN_COUNT = 36
"""Bin b of an orientation histogram is centred on b × 10°."""
BLUR_SIGMA = 1.0
"""In level pixels. Without blur the pixel grid biases the angles, which harms covariance."""
EMPTY_THRESHOLD = 0.01
"""A histogram whose sum is below this contains only rounding errors."""

_WINDOW_RADIUS = 2 * CELL_SIZE
_OFFSETS = np.arange(-_WINDOW_RADIUS, _WINDOW_RADIUS + 1)
_SQUARED_DISTANCES = np.add.outer(_OFFSETS**2, _OFFSETS**2)
_GAUSSIAN = np.exp(-_SQUARED_DISTANCES / (2 * CELL_SIZE**2), dtype=np.float32)
WINDOW = _GAUSSIAN * (_SQUARED_DISTANCES <= _WINDOW_RADIUS**2)
"""A Gaussian with σ of one cell, truncated to the patch's inscribed disc to be isotropic."""

_BINOMIAL = np.pad([1, 6, 15, 20, 15, 6, 1], (0, ANGLE_BIN_COUNT - 7)) / 64
SMOOTHING_MATRIX = np.array([np.roll(_BINOMIAL, b - 3) for b in range(ANGLE_BIN_COUNT)], np.float32)
"""The circulant matrix of a binomial filter."""


def compute_patch_histograms(image: Pixels, x: Floats, y: Floats, radius: Floats) -> Floats:
    """Return the (n, 36) orientation histograms of n patches, with one level per radius."""
    scale_space = ScaleSpace(convert_to_grey(image))
    histograms = np.empty((len(x), ANGLE_BIN_COUNT), np.float32)
    for level_radius in np.unique(radius).tolist():
        mask = radius == level_radius
        histograms[mask] = compute_orientation_histograms(
            scale_space.compute_level(level_radius),
            convert_to_level_indices(y[mask], level_radius),
            convert_to_level_indices(x[mask], level_radius),
        )
    return histograms


def compute_orientation_histograms(level: Floats, rows: Ints, columns: Ints) -> Floats:
    """Return the smoothed (n, 36) histograms of the patches at n pixels of a level.

    Each gradient's magnitude, weighted by `WINDOW`, is interpolated between its two nearest bins.
    """
    votes = np.zeros((len(rows), ANGLE_BIN_COUNT), np.float32)
    blurred = np.asarray(cv2.GaussianBlur(level, (7, 7), BLUR_SIGMA), np.float32)
    _accumulate_votes(*compute_gradients(blurred), rows, columns, WINDOW, votes)
    return votes @ SMOOTHING_MATRIX


def find_dominant_angles(histograms: Floats) -> Floats:
    """Return the (n,) peak angles of (n, 36) histograms, or 0 for an empty histogram.

    The peak is the vertex of the parabola through the highest bin and its two neighbours.
    """
    angles = np.empty(len(histograms), np.float32)
    _interpolate_peaks(histograms, angles)
    angles[find_empty_histograms(histograms)] = 0
    return angles


def find_empty_histograms(histograms: Floats) -> Bools:
    """Return the (n,) mask of the histograms whose patches have no dominant angle."""
    return histograms @ np.ones(ANGLE_BIN_COUNT, np.float32) < EMPTY_THRESHOLD


@kernel
def _accumulate_votes(
    magnitude: Floats, direction: Floats, rows: Ints, columns: Ints, window: Floats, votes: Floats
) -> None:
    for patch in range(len(votes)):
        top, left = rows[patch] - _WINDOW_RADIUS, columns[patch] - _WINDOW_RADIUS
        for i in range(len(window)):
            for j in range(len(window)):
                if window[i, j] > 0:
                    y, x = np.uint32(top + i), np.uint32(left + j)
                    weight = window[i, j] * magnitude[y, x]
                    position = direction[y, x] * np.float32(ANGLE_BIN_COUNT)
                    lower_bin = min(int(position), ANGLE_BIN_COUNT - 1)
                    upper_bin = lower_bin + 1 if lower_bin < ANGLE_BIN_COUNT - 1 else 0
                    upper_weight = weight * (position - np.float32(lower_bin))
                    votes[patch, np.uint32(lower_bin)] += weight - upper_weight
                    votes[patch, np.uint32(upper_bin)] += upper_weight


@kernel
def _interpolate_peaks(histograms: Floats, angles: Floats) -> None:
    for patch in range(len(angles)):
        peak_bin, peak_value = 0, histograms[patch, 0]
        for index in range(ANGLE_BIN_COUNT):
            if histograms[patch, index] > peak_value:
                peak_bin, peak_value = index, histograms[patch, index]
        left = histograms[patch, peak_bin - 1]
        right = histograms[patch, (peak_bin + 1) % ANGLE_BIN_COUNT]
        curvature = 2 * peak_value - left - right
        position = peak_bin + (0.5 * (right - left) / curvature if curvature > 0 else 0.0)
        turns = position / ANGLE_BIN_COUNT + (1 if position < 0 else 0)
        # A value just below one turn would round up to 2π in float32.
        angles[patch] = 2 * np.pi * turns if turns < 0.999999 else 0.0
