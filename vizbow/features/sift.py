"""SIFT descriptors on a grid, upright or oriented. `sift_layout` defines their layout."""

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.features.gradients import compute_gradients
from vizbow.features.grid import GridScale
from vizbow.features.scale_space import CELL_SIZE
from vizbow.features.sift_layout import CELLS_PER_SIDE, DIRECTION_COUNT, SIFT_DIMENSION, VectorField
from vizbow.runtime.jit import kernel

f32 = np.float32

CLIP_THRESHOLD = 0.2
FLAT_THRESHOLD = 0.1
"""A patch is flat if the norm of its histogram, in grey levels per level pixel, is below this."""

_GAUSSIAN = np.exp(-((np.arange(CELLS_PER_SIDE) - 1.5) ** 2) / (2 * 2**2))
CELL_WEIGHTS = (np.outer(_GAUSSIAN, _GAUSSIAN) / CELL_SIZE**4).astype(np.float32)
"""SIFT's Gaussian window (σ = 2 cells) at each cell's centre, over the tent filter's integral."""

_SUPPORT_RADIUS = 9  # from a patch's centre to the farthest pixel that votes
_RING_SIZE = 32  # rows in the ring buffer of votes: a power of two that covers a patch
_TILE_SIZE = 2 * _SUPPORT_RADIUS + 3  # a patch, plus the border that its gradients need
_TILES_PER_ROW, _TILES_PER_BATCH = 8, 256


def compute_upright_histograms(
    level: Floats,
    scale: GridScale,
    out: Floats,
    field: VectorField = compute_gradients,
    block_index: int = 0,
) -> None:
    """Compute the unnormalised histogram of each patch of `scale`.

    h[i, j, b] = CELL_WEIGHTS[i, j] · Σ |∇| · tent(Δx) · tent(Δy) · w(b) over the pixels, where
    tent(d) = max(0, 4 − |d|) of the distance to the cell's centre, and w interpolates each gradient
    linearly between its two nearest directions.

    Parameters
    ----------
    level : (h, w)
        The scale-space level of `scale.radius`.
    out : (n, 128 × blocks)
        Receives the histograms, in the 128 columns of block `block_index`.
    field
        The vector field that is pooled.
    """
    _pool_votes(*field(level), scale.rows, scale.columns, out, block_index)


def compute_oriented_histograms(
    level: Floats,
    scale: GridScale,
    angles: Floats,
    out: Floats,
    field: VectorField = compute_gradients,
    block_index: int = 0,
) -> None:
    """Like `compute_upright_histograms`, with each patch's +x axis rotated to its (n,) `angles`.

    The patches are resampled along their own axes into the tiles of a new plane, and pooled there.
    """
    rows, columns = scale.get_level_indices()
    cosines, sines = np.cos(angles), np.sin(angles)
    compute_resampled_histograms(level, rows, columns, cosines, sines, out, field, block_index)


def compute_resampled_histograms(
    level: Floats,
    rows: Ints | Floats,
    columns: Ints | Floats,
    cosines: Floats,
    sines: Floats,
    out: Floats,
    field: VectorField = compute_gradients,
    block_index: int = 0,
) -> None:
    """Compute the histograms of n patches whose sampling step along +x is (cosine, sine) pixels."""
    centres = np.arange(_TILES_PER_BATCH, dtype=np.int64) * _TILE_SIZE + _TILE_SIZE // 2
    for start in range(0, len(rows), _TILES_PER_BATCH):
        batch = slice(start, start + _TILES_PER_BATCH)
        row_count = -(-len(rows[batch]) // _TILES_PER_ROW)
        tiles = np.zeros((row_count * _TILE_SIZE, _TILES_PER_ROW * _TILE_SIZE), np.float32)
        _resample_tiles(level, rows[batch], columns[batch], cosines[batch], sines[batch], tiles)
        tile_rows, tile_columns = centres[:row_count], centres[:_TILES_PER_ROW]
        _pool_votes(*field(tiles), tile_rows, tile_columns, out[batch], block_index)


@kernel
def normalise_descriptors(histograms: Floats) -> None:
    """In place, L2-normalise each row, clip it at 0.2 and normalise again. Flat rows become 0."""
    for row in range(len(histograms)):
        squared_norm = f32(0)
        for index in range(histograms.shape[1]):
            squared_norm += histograms[row, index] * histograms[row, index]
        max_value, clipped_squared_norm = f32(CLIP_THRESHOLD) * np.sqrt(squared_norm), f32(0)
        for index in range(histograms.shape[1]):
            clipped = min(histograms[row, index], max_value)
            clipped_squared_norm += clipped * clipped
        is_textured = squared_norm > FLAT_THRESHOLD * FLAT_THRESHOLD
        gain = f32(1) / np.sqrt(clipped_squared_norm) if is_textured else f32(0)
        for index in range(histograms.shape[1]):
            histograms[row, index] = gain * min(histograms[row, index], max_value)


@kernel
def _pool_votes(
    magnitude: Floats, direction: Floats, rows: Ints, columns: Ints, out: Floats, block_index: int
) -> None:
    """Apply the separable tent filter in one pass over the rows of the plane.

    A row of votes has the layout (x, direction), so both filter passes read contiguous memory.
    A ring buffer holds only the most recent rows, which therefore stay in the CPU cache.
    """
    width = magnitude.shape[1]
    row_length = width * DIRECTION_COUNT
    votes = np.empty((_RING_SIZE, row_length), np.float32)
    column_sums = np.empty(row_length, np.float32)
    cell_sums = np.empty(row_length, np.float32)
    next_y = 0
    for row in range(len(rows)):
        for y in range(max(next_y, rows[row] - _SUPPORT_RADIUS), rows[row] + _SUPPORT_RADIUS + 1):
            plane_row, slot = np.uint32(y), np.uint32(y % _RING_SIZE)
            for k in range(row_length):
                votes[slot, k] = 0
            for x in range(width):
                position = direction[plane_row, x] * f32(DIRECTION_COUNT)
                lower_bin = np.int32(position)
                upper_weight = magnitude[plane_row, x] * (position - f32(lower_bin))
                offset = x * DIRECTION_COUNT
                votes[slot, offset + (lower_bin & 7)] = magnitude[plane_row, x] - upper_weight
                votes[slot, offset + ((lower_bin + 1) & 7)] = upper_weight
        next_y = rows[row] + _SUPPORT_RADIUS + 1

        for i in range(CELLS_PER_SIDE):
            top = rows[row] - _SUPPORT_RADIUS + i * CELL_SIZE
            for k in range(row_length):
                total = f32(0)
                for tap in range(2 * CELL_SIZE - 1):
                    vote = votes[(top + tap) & (_RING_SIZE - 1), k]
                    total += f32(CELL_SIZE - abs(tap - 3)) * vote
                column_sums[k] = total
            for k in range(row_length - 6 * DIRECTION_COUNT):
                total = f32(0)
                for tap in range(2 * CELL_SIZE - 1):
                    total += f32(CELL_SIZE - abs(tap - 3)) * column_sums[k + tap * DIRECTION_COUNT]
                cell_sums[k] = total
            first_patch = row * len(columns)
            for column in range(min(len(columns), len(out) - first_patch)):
                patch = np.uint32(first_patch + column)
                for j in range(CELLS_PER_SIDE):
                    left = columns[column] - _SUPPORT_RADIUS + j * CELL_SIZE
                    cell = i * CELLS_PER_SIDE + j
                    source = np.uint32(left * DIRECTION_COUNT)
                    target = np.uint32(block_index * SIFT_DIMENSION + cell * DIRECTION_COUNT)
                    for b in range(DIRECTION_COUNT):
                        out[patch, target + b] = CELL_WEIGHTS[i, j] * cell_sums[source + b]


@kernel
def _resample_tiles(
    level: Floats,
    rows: Ints | Floats,
    columns: Ints | Floats,
    cosines: Floats,
    sines: Floats,
    tiles: Floats,
) -> None:
    """Sample each patch bilinearly along its own axes, replicating the level's border."""
    max_y, max_x = f32(level.shape[0] - 1.01), f32(level.shape[1] - 1.01)
    for patch in range(len(rows)):
        top, left = patch // _TILES_PER_ROW * _TILE_SIZE, patch % _TILES_PER_ROW * _TILE_SIZE
        cosine, sine = cosines[patch], sines[patch]
        centre_x, centre_y = f32(columns[patch]), f32(rows[patch])
        for i in range(_TILE_SIZE):
            for j in range(_TILE_SIZE):
                u, v = f32(j - _TILE_SIZE // 2), f32(i - _TILE_SIZE // 2)
                x = min(max(centre_x + u * cosine - v * sine, f32(0)), max_x)
                y = min(max(centre_y + u * sine + v * cosine, f32(0)), max_y)
                x0, y0 = np.uint32(x), np.uint32(y)
                dx, dy = x - f32(x0), y - f32(y0)
                upper = level[y0, x0] + dx * (level[y0, x0 + 1] - level[y0, x0])
                lower = level[y0 + 1, x0] + dx * (level[y0 + 1, x0 + 1] - level[y0 + 1, x0])
                tiles[top + i, left + j] = upper + dy * (lower - upper)
