"""Statistics of the regions and the boundaries of a segmentation, accumulated in one pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints
from vizbow.features.sift_layout import DIRECTION_COUNT
from vizbow.runtime.jit import kernel


class RegionStatistics(NamedTuple):
    """Statistics of r regions, and of the m pairs of them that are 4-adjacent."""

    moments: NDArray[np.float64]
    """(r, 6): the sums of 1, x, y, x², xy and y² over the pixel centres."""
    gradients: Floats
    """(r, 24): the mean gradient magnitude, by plane and then by direction."""
    pairs: Ints
    """(m, 2)"""
    boundary_gradients: Floats
    """(m, 24): the same mean, over the pixels on both sides of the boundary."""


def compute_gradient_votes(gradients: list[tuple[Floats, Floats]]) -> Floats:
    """Interpolate each plane's (magnitude, direction) into 8 bins. Return (h, w, planes × 8)."""
    votes = np.zeros((*gradients[0][0].shape, len(gradients) * DIRECTION_COUNT), np.float32)
    for plane, (magnitude, direction) in enumerate(gradients):
        _fill_votes(magnitude, direction, plane * DIRECTION_COUNT, votes)
    return votes


def compute_region_statistics(labels: Ints, votes: Floats) -> RegionStatistics:
    """Accumulate (h, w, D) `votes` over the regions and boundaries of an (h, w) label map."""
    region_count, dimension = int(labels.max()) + 1, votes.shape[2]
    capacity = np.count_nonzero(labels[1:] != labels[:-1]) + np.count_nonzero(np.diff(labels))
    sums = RegionStatistics(
        np.zeros((region_count, 6)),
        np.zeros((region_count, dimension), np.float32),
        np.empty((capacity, 2), np.int64),
        np.zeros((capacity, dimension), np.float32),
    )
    boundary_lengths = np.zeros(capacity, np.float32)
    pair_indices = np.full((region_count, region_count), -1, np.int32)
    pair_count = _accumulate_sums(labels, votes, pair_indices, *sums, boundary_lengths)
    return RegionStatistics(
        sums.moments,
        np.divide(sums.gradients, sums.moments[:, :1], out=sums.gradients),
        sums.pairs[:pair_count],
        sums.boundary_gradients[:pair_count] / (2 * boundary_lengths[:pair_count, None]),
    )


def concatenate_statistics(statistics: list[RegionStatistics]) -> RegionStatistics:
    """Concatenate the statistics of several segmentations, offsetting their region indices."""
    offsets = np.cumsum([0, *(len(entry.moments) for entry in statistics[:-1])])
    reindexed = (
        entry._replace(pairs=entry.pairs + offset)
        for entry, offset in zip(statistics, offsets, strict=True)
    )
    return RegionStatistics(*map(np.vstack, zip(*reindexed, strict=True)))


@kernel
def _fill_votes(magnitude: Floats, direction: Floats, offset: int, votes: Floats) -> None:
    for y in range(votes.shape[0]):
        for x in range(votes.shape[1]):
            position = direction[y, x] * np.float32(DIRECTION_COUNT)
            lower_bin = np.int32(position)
            upper_weight = magnitude[y, x] * (position - np.float32(lower_bin))
            votes[y, x, offset + lower_bin % DIRECTION_COUNT] = magnitude[y, x] - upper_weight
            votes[y, x, offset + (lower_bin + 1) % DIRECTION_COUNT] = upper_weight


@kernel
def _accumulate_sums(
    labels: Ints,
    votes: Floats,
    pair_indices: Ints,
    moments: NDArray[np.float64],
    region_sums: Floats,
    pairs: Ints,
    boundary_sums: Floats,
    boundary_lengths: Floats,
) -> int:
    height, width, dimension = votes.shape
    pair_count = 0
    for y in range(height):
        for x in range(width):
            region = np.uint32(labels[y, x])
            moments[region, 0] += 1
            moments[region, 1] += x + 0.5
            moments[region, 2] += y + 0.5
            moments[region, 3] += (x + 0.5) * (x + 0.5)
            moments[region, 4] += (x + 0.5) * (y + 0.5)
            moments[region, 5] += (y + 0.5) * (y + 0.5)
            for k in range(dimension):
                region_sums[region, k] += votes[y, x, k]

            for dy in range(2):
                next_y, next_x = min(y + dy, height - 1), min(x + 1 - dy, width - 1)
                neighbour = np.uint32(labels[next_y, next_x])
                if neighbour != region:
                    if pair_indices[region, neighbour] < 0:
                        pair_indices[region, neighbour] = pair_count
                        pair_indices[neighbour, region] = pair_count
                        pairs[pair_count, 0], pairs[pair_count, 1] = region, neighbour
                        pair_count += 1
                    pair = np.uint32(pair_indices[region, neighbour])
                    boundary_lengths[pair] += 1
                    for k in range(dimension):
                        boundary_sums[pair, k] += votes[y, x, k] + votes[next_y, next_x, k]
    return pair_count
