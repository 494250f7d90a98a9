"""The second voting phase (section 3): the 8 × 8 × 8 relative-pose histogram of a word pair."""

import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.geometry.pose_bins import BIN_COUNT, CELL_COUNT, get_inverse_cells, get_neighbour_cells
from vizbow.geometry.poses import (
    ONE,
    ZERO,
    compute_relative_pose,
    get_pose,
    have_distinct_positions,
)
from vizbow.retrieval.inverted_index import InvertedIndex
from vizbow.runtime.jit import kernel

type _WeightedBin = tuple[int, np.float32]


def compute_geometry_votes(index: InvertedIndex, pairs: Ints) -> Floats:
    """Return the (images, m, 512) votes of each image for (m, 2) word pairs in each cell.

    Features i and j give w_i(a) w_j(b) to the pair a ≤ b, interpolated over the eight cells around
    their relative pose. If a = b, each feature is the anchor once, with half the weight.
    """
    votes = np.zeros((len(index.feature_counts), len(pairs), CELL_COUNT), np.float32)
    _accumulate_votes(index, np.ascontiguousarray(pairs, np.int64), votes)
    return votes


def find_peaks(scores: Floats, is_same_word: Bools, count: int) -> tuple[Ints, Floats]:
    """Find the `count` best cells of each histogram, with non-maximum suppression.

    A peak suppresses its neighbours, which hold the same votes, and for two parts of the same word
    also those of its inverse. Otherwise one arrangement would be learned several times.

    Parameters
    ----------
    scores : (..., m, 512)
    is_same_word : (m,)

    Returns
    -------
    cells, peak_scores : (..., m, count)
    """
    remaining = scores.reshape(-1, CELL_COUNT).copy()
    rows, neighbours = np.arange(len(remaining)), get_neighbour_cells()
    symmetric_rows = np.flatnonzero(np.broadcast_to(is_same_word, scores.shape[:-1]))
    cells = np.empty((len(remaining), count), np.int32)
    peak_scores = np.empty((len(remaining), count), np.float32)
    for peak in range(count):
        cells[:, peak] = best = remaining.argmax(axis=1)
        peak_scores[:, peak] = remaining[rows, best]
        remaining[rows[:, None], neighbours[best]] = -np.inf
        inverses = get_inverse_cells()[best[symmetric_rows]]
        remaining[symmetric_rows[:, None], neighbours[inverses]] = -np.inf
    shape = *scores.shape[:-1], count
    return cells.reshape(shape), peak_scores.reshape(shape)


@kernel
def _accumulate_votes(index: InvertedIndex, pairs: Ints, votes: Floats) -> None:
    starts, images, _, weights, poses, _ = index
    flat_votes = votes.reshape(-1)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        start = stop = starts[b]
        for i in range(starts[a], starts[a + 1]):
            while start < starts[b + 1] and images[start] < images[i]:
                start += 1
            while stop < starts[b + 1] and images[stop] <= images[i]:
                stop += 1
            offset = (images[i] * len(pairs) + pair) * CELL_COUNT
            anchor, anchor_weight = get_pose(poses, i), weights[i] / np.float32(1 + (a == b))
            for j in range(start, stop):
                part = get_pose(poses, j)
                if not have_distinct_positions(anchor, part):
                    continue
                orientation, bearing, scale = compute_relative_pose(anchor, part)
                if not -1 < scale < BIN_COUNT:
                    continue
                weight = anchor_weight * weights[np.uint64(j)]
                layers = _interpolate_scale(scale)
                for row, row_weight in _interpolate_angle(orientation):
                    for column, column_weight in _interpolate_angle(bearing):
                        for layer, layer_weight in layers:
                            k = np.uint64(offset + (row * BIN_COUNT + column) * BIN_COUNT + layer)
                            flat_votes[k] += weight * row_weight * column_weight * layer_weight


@kernel
def _interpolate_angle(angle: np.float32) -> tuple[_WeightedBin, _WeightedBin]:
    """Return the two cyclic bins around a positive angle, with their linear weights."""
    lower_bin = int(angle)
    fraction = angle - np.float32(lower_bin)
    return (lower_bin % BIN_COUNT, ONE - fraction), ((lower_bin + 1) % BIN_COUNT, fraction)


@kernel
def _interpolate_scale(scale: np.float32) -> tuple[_WeightedBin, _WeightedBin]:
    """Return the two bins around a scale. Weight outside the range of the bins is discarded."""
    lower_bin = min(max(int(scale), 0), BIN_COUNT - 2)
    fraction = scale - np.float32(lower_bin)
    return (
        (lower_bin, max(ZERO, ONE - abs(fraction))),
        (lower_bin + 1, max(ZERO, ONE - abs(fraction - ONE))),
    )
