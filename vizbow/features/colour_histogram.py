"""The 2 × 2 × 5 opponent colour histogram of a patch or a region."""

from functools import cache

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.features.base import COLOUR_DIMENSION
from vizbow.features.colour_spaces import OPPONENT_AXES
from vizbow.runtime.jit import kernel

BIN_CENTRES = (np.linspace(0, 442, 2), np.linspace(-70, 70, 2), np.linspace(-120, 120, 5))
"""Along intensity, red − green and yellow − blue. The last axis varies fastest in a histogram."""

_SAMPLES_PER_SIDE = 8
_QUANTISATION_LEVELS = 32  # per RGB component, in the lookup table


def compute_colour_weights(rgb: Floats) -> Floats:
    """Return the (n, 20) trilinear interpolation weights of (n, 3) colours in the bins."""
    red_green, yellow_blue, intensity = OPPONENT_AXES @ rgb.T
    axis_weights = [
        np.array([np.interp(values, centres, one_hot) for one_hot in np.eye(len(centres))])
        for values, centres in zip((intensity, red_green, yellow_blue), BIN_CENTRES, strict=True)
    ]
    weights = np.einsum("an,bn,cn->nabc", *axis_weights, order="C")
    return weights.reshape(-1, COLOUR_DIMENSION).astype(np.float32)


def compute_patch_colours(image: Pixels, x: Floats, y: Floats, radius: Floats) -> Floats:
    """Return the (n, 20) mean colour weights of 8 × 8 evenly spaced pixels of each patch."""
    sums = np.zeros((len(x), COLOUR_DIMENSION), np.float32)
    _sum_patches(_get_lookup_table(), _quantise_colours(image), x, y, radius, sums)
    return sums / _SAMPLES_PER_SIDE**2


def compute_region_colours(image: Pixels, label_maps: list[Ints]) -> list[Floats]:
    """Return the (regions, 20) mean colour weights for each (height, width) label map."""
    colour_indices, histograms = _quantise_colours(image).ravel(), []
    for labels in label_maps:
        sums = np.zeros((labels.max() + 1, COLOUR_DIMENSION), np.float32)
        _sum_regions(_get_lookup_table(), colour_indices, labels.ravel(), sums)
        histograms.append(sums / sums.sum(axis=1, keepdims=True))
    return histograms


@cache
def _get_lookup_table() -> Floats:
    levels = np.indices((_QUANTISATION_LEVELS,) * 3).reshape(3, -1).T
    return compute_colour_weights((levels + 0.5) * (256 / _QUANTISATION_LEVELS) - 0.5)


def _quantise_colours(image: Pixels) -> Ints:
    """Return each pixel's row in the lookup table."""
    red, green, blue = np.moveaxis(image // (256 // _QUANTISATION_LEVELS), 2, 0)
    red_green = red.astype(np.uint16) * _QUANTISATION_LEVELS + green
    return np.ascontiguousarray(red_green * _QUANTISATION_LEVELS + blue)


@kernel
def _sum_patches(
    table: Floats, colour_indices: Ints, x: Floats, y: Floats, radius: Floats, sums: Floats
) -> None:
    height, width = colour_indices.shape
    for patch in range(len(x)):
        step = 2 * radius[patch] / _SAMPLES_PER_SIDE
        top, left = y[patch] - radius[patch] + step / 2, x[patch] - radius[patch] + step / 2
        for i in range(_SAMPLES_PER_SIDE):
            row = min(max(int(top + i * step), 0), height - 1)
            for j in range(_SAMPLES_PER_SIDE):
                colour = colour_indices[row, min(max(int(left + j * step), 0), width - 1)]
                for index in range(table.shape[1]):
                    sums[patch, index] += table[colour, index]


@kernel
def _sum_regions(table: Floats, colour_indices: Ints, labels: Ints, sums: Floats) -> None:
    for pixel in range(len(labels)):
        region, colour = np.uint32(labels[pixel]), colour_indices[pixel]
        for index in range(table.shape[1]):
            sums[region, index] += table[colour, index]
