"""Blob keypoints: the scale-space maxima of the determinant of the Hessian.

The detector finds enough keypoints without doubling the image, as SIFT's difference of Gaussians
must, so its scale space has a quarter of the pixels.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import kernel

LEVELS_PER_OCTAVE = 3
_BASE_SIGMA = 1.0
_INPUT_SIGMA = 0.5
_MIN_OCTAVE_SIDE = 12
_MIN_RESPONSE = 4.0
"""In squared grey levels. Sensor noise and JPEG blocks stay below it."""
_SIGMAS = _BASE_SIGMA * 2 ** (np.arange(LEVELS_PER_OCTAVE + 2) / LEVELS_PER_OCTAVE)


class Blobs(NamedTuple):
    """n maxima. Positions and σ are in the pixels of their octave, with integer pixel centres."""

    octaves: Ints
    levels: Ints
    x: Floats
    y: Floats
    sigma: Floats
    response: Floats


def build_octaves(grey: Floats) -> list[Floats]:
    """Return the (5, h, w) Gaussian levels of each octave. Octave o samples every 2ᵒ-th pixel."""
    octaves = []
    base = cv2.GaussianBlur(grey, (0, 0), np.sqrt(_BASE_SIGMA**2 - _INPUT_SIGMA**2))
    while min(base.shape) >= _MIN_OCTAVE_SIDE:
        levels = np.empty((len(_SIGMAS), *base.shape), np.float32)
        levels[0] = base
        for level, sigma in enumerate(np.sqrt(np.diff(_SIGMAS**2)).tolist()):
            width = 2 * round(3 * sigma) + 1
            cv2.GaussianBlur(levels[level], (width, width), sigma, levels[level + 1])
        octaves.append(levels)
        base = levels[LEVELS_PER_OCTAVE, ::2, ::2]
    return octaves


def detect_blobs(octaves: list[Floats]) -> Blobs:
    """Find the maxima of σ⁴ (Lxx Lyy − Lxy²) over position and scale."""
    tables = [np.empty((0, 6), np.float32)]
    for octave, levels in enumerate(octaves):
        responses = np.zeros_like(levels)
        for level, sigma in enumerate(_SIGMAS):
            _fill_responses(levels[level], np.float32(sigma**4), responses[level])
        # Strict maxima are not adjacent, so at most one value in four is one.
        table = np.empty((responses.size // 4, 6), np.float32)
        table = table[: _find_maxima(responses, table)]
        table[:, 0] = octave
        tables.append(table)
    octave_indices, level_indices, x, y, fine_levels, response = np.concatenate(tables).T
    sigma = _BASE_SIGMA * 2 ** (fine_levels / LEVELS_PER_OCTAVE)
    return Blobs(octave_indices.astype(int), level_indices.astype(int), x, y, sigma, response)


@kernel
def _fill_responses(plane: Floats, gain: np.float32, responses: Floats) -> None:
    for y in range(plane.shape[0] - 2):
        for x in range(plane.shape[1] - 2):
            doubled = np.float32(2) * plane[y + 1, x + 1]
            xx = plane[y + 1, x] + plane[y + 1, x + 2] - doubled
            yy = plane[y, x + 1] + plane[y + 2, x + 1] - doubled
            xy = plane[y, x] + plane[y + 2, x + 2] - plane[y, x + 2] - plane[y + 2, x]
            responses[y + 1, x + 1] = gain * (xx * yy - np.float32(1 / 16) * xy * xy)


@kernel
def _find_maxima(responses: Floats, table: Floats) -> int:
    """Write level, x, y, interpolated level and response to columns 1 to 5; return the count."""
    count, (level_count, height, width) = 0, responses.shape
    is_candidate = np.zeros(width, np.bool_)
    for level in range(1, level_count - 1):
        plane = responses[level]
        for y in range(2, height - 2):
            above, row, below = plane[y - 1], plane[y], plane[y + 1]
            # This loop has no branch, so it is vectorised.
            for x in range(width - 2):
                value = row[x + 1]
                is_candidate[x + 1] = (
                    (value > np.float32(_MIN_RESPONSE))
                    & (value > row[x])
                    & (value >= row[x + 2])
                    & (value > above[x + 1])
                    & (value >= below[x + 1])
                )
            for x in range(2, width - 2):
                if is_candidate[x] and count < len(table) and _is_maximum(responses, level, y, x):
                    value = row[x]
                    finer, coarser = responses[level - 1, y, x], responses[level + 1, y, x]
                    table[count, 1] = level
                    table[count, 2] = x + _find_vertex(row[x - 1], value, row[x + 1])
                    table[count, 3] = y + _find_vertex(above[x], value, below[x])
                    table[count, 4] = level + _find_vertex(finer, value, coarser)
                    table[count, 5] = value
                    count += 1
    return count


@kernel
def _is_maximum(responses: Floats, level: int, y: int, x: int) -> bool:
    value, larger_count = responses[level, y, x], 0
    for k in range(3):
        for i in range(3):
            for j in range(3):
                larger_count += responses[level + k - 1, y + i - 1, x + j - 1] > value
    return larger_count == 0


@kernel
def _find_vertex(before: float, peak: float, after: float) -> float:
    """Return the offset, from −0.5 to 0.5, of the parabola's vertex through three samples."""
    return 0.5 * (after - before) / max(2 * peak - before - after, 1e-6)
