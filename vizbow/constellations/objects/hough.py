"""Hough accumulation of pose votes over position, log scale and angle."""

import numpy as np

from vizbow.array_types import Floats
from vizbow.constellations.objects.correspondences import MIN_OBJECT_SIZE
from vizbow.runtime.jit import kernel

POSITION_STEP = 0.2
"""In units of the object's frame, so the cells of a larger scale are larger."""
LOG_SCALE_STEP = 0.4
ANGLE_BIN_COUNT = 12
ANGLE_STEP = 2 * np.pi / ANGLE_BIN_COUNT
_MAX_GRID_SIDE = 128


@kernel
def find_peaks(votes: Floats, weights: Floats, width: int, height: int, max_count: int) -> Floats:
    """Return the (p, 4) poses of the highest cells, p ≤ `max_count`, highest first.

    Parameters
    ----------
    votes : (4, c) x and y inside the image, log scale and angle; c ≥ 1
    weights : (c,) each is split linearly among the 16 nearest cells
    width, height : the size of the image
    """
    min_log_scale = np.log(MIN_OBJECT_SIZE)
    level_count = int((votes[2].max() - min_log_scale) / LOG_SCALE_STEP) + 2
    log_scales = min_log_scale + LOG_SCALE_STEP * np.arange(level_count)
    steps = np.maximum(POSITION_STEP * np.exp(log_scales), max(width, height) / _MAX_GRID_SIDE)
    column_counts = (width / steps).astype(np.int64) + 2
    row_counts = (height / steps).astype(np.int64) + 2
    starts = np.zeros(level_count + 1, np.int64)
    starts[1:] = np.cumsum(column_counts * row_counts)
    cells = np.zeros((starts[-1], ANGLE_BIN_COUNT), np.float32)
    inverse_steps = 1 / steps
    for index in range(len(weights)):
        level_position = max(votes[2, index] - min_log_scale, 0.0) / LOG_SCALE_STEP
        angle_position = votes[3, index] / ANGLE_STEP
        lower_level, lower_angle = min(int(level_position), level_count - 2), int(angle_position)
        angle_fraction = angle_position - lower_angle
        lower_angle -= ANGLE_BIN_COUNT * (lower_angle >= ANGLE_BIN_COUNT)
        upper_angle = (lower_angle + 1) * (lower_angle + 1 < ANGLE_BIN_COUNT)
        for level in range(lower_level, lower_level + 2):
            weight = weights[index] * (1 - abs(level_position - level))
            x, y = votes[0, index] * inverse_steps[level], votes[1, index] * inverse_steps[level]
            for row in (int(y), int(y) + 1):
                for column in (int(x), int(x) + 1):
                    share = weight * (1 - abs(y - row)) * (1 - abs(x - column))
                    cell = starts[level] + row * column_counts[level] + column
                    cells[cell, lower_angle] += share * (1 - angle_fraction)
                    cells[cell, upper_angle] += share * angle_fraction

    # Suppression is skipped across scales and diagonally: verification merges those duplicates.
    peaks, heights = np.zeros((max_count, 4)), np.zeros(max_count)
    lowest = 0
    for level in range(level_count):
        stride = column_counts[level]
        for cell in range(starts[level], starts[level + 1]):
            for angle_bin in range(ANGLE_BIN_COUNT):
                value = cells[cell, angle_bin]
                if value <= heights[lowest]:
                    continue
                row, column = divmod(cell - starts[level], stride)
                if (
                    value < cells[cell, angle_bin - 1]
                    or value < cells[cell, (angle_bin + 1) % ANGLE_BIN_COUNT]
                    or (column > 0 and value < cells[cell - 1, angle_bin])
                    or (column + 1 < stride and value < cells[cell + 1, angle_bin])
                    or (row > 0 and value < cells[cell - stride, angle_bin])
                    or (row + 1 < row_counts[level] and value < cells[cell + stride, angle_bin])
                ):
                    continue
                peaks[lowest, 0], peaks[lowest, 1] = column * steps[level], row * steps[level]
                peaks[lowest, 2], peaks[lowest, 3] = log_scales[level], angle_bin * ANGLE_STEP
                heights[lowest] = value
                lowest = int(heights.argmin())
    return peaks[np.argsort(-heights, kind="mergesort")[: np.count_nonzero(heights)]]
