"""Felzenszwalb and Huttenlocher's graph segmentation, at several scales from one sort.

An edge connects each pixel to each of its eight neighbours, with their RGB distance as its cost.
In order of ascending cost, an edge merges its two regions if its cost is below both regions'
`max internal cost + scale / size`. Undersized regions then merge across their cheapest edge.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.runtime.jit import kernel

BLUR_SIGMA = 0.8
COST_RESOLUTION = 64
"""Costs are quantised to this many steps per grey level, which allows a counting sort."""
_COST_COUNT = 442 * COST_RESOLUTION  # the diagonal of the RGB cube


def segment_image(image: Pixels, scales: Sequence[tuple[float, int]]) -> list[Ints]:
    """Segment an image once for each (scale, minimum region size) in `scales`.

    Returns
    -------
    list of (height, width) int32
        Region indices, from 0 in row-major order of first appearance.
    """
    height, width = image.shape[:2]
    blurred = cv2.GaussianBlur(
        image.astype(np.float32), (0, 0), BLUR_SIGMA, borderType=cv2.BORDER_REFLECT
    )
    unsorted, edges = np.empty((2, 4 * height * width, 3), np.uint32)
    offsets = np.zeros(_COST_COUNT + 1, np.uint32)
    edge_count = _sort_edges(np.asarray(blurred), unsorted, offsets, edges)
    return [
        _segment_graph(edges[:edge_count], height * width, scale, min_size).reshape(height, width)
        for scale, min_size in scales
    ]


def _segment_graph(edges: Ints, pixel_count: int, scale: float, min_size: int) -> Ints:
    parents, sizes = np.arange(pixel_count, dtype=np.uint32), np.ones(pixel_count, np.uint32)
    quantised_scale = float(scale * COST_RESOLUTION)
    thresholds = np.full(pixel_count, quantised_scale, np.float32)
    deferred = np.empty(len(edges), np.uint32)
    _merge_regions(edges, quantised_scale, min_size, parents, sizes, thresholds, deferred)
    labels = np.full(pixel_count, -1, np.int32)
    _label_regions(parents, labels)
    return labels


@kernel
def _sort_edges(image: Floats, unsorted: Ints, offsets: Ints, edges: Ints) -> int:
    """Fill `edges` with (pixel, pixel, cost) rows by ascending cost. Return the row count."""
    height, width = image.shape[:2]
    edge_count = 0
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
        for y in range(height - dy):
            for x in range(max(0, -dx), width - max(0, dx)):
                squared_distance = np.float32(0)
                for channel in range(3):
                    difference = image[y, x, channel] - image[y + dy, x + dx, channel]
                    squared_distance += difference * difference
                cost = np.uint32(np.sqrt(squared_distance) * COST_RESOLUTION)
                unsorted[edge_count, 0] = y * width + x
                unsorted[edge_count, 1] = (y + dy) * width + x + dx
                unsorted[edge_count, 2] = cost
                offsets[cost + 1] += 1
                edge_count += 1
    for bucket in range(_COST_COUNT):
        offsets[bucket + 1] += offsets[bucket]
    for edge in range(edge_count):
        sorted_index = offsets[unsorted[edge, 2]]
        offsets[unsorted[edge, 2]] += 1
        for column in range(3):
            edges[sorted_index, column] = unsorted[edge, column]
    return edge_count


@kernel
def _find_root(parents: Ints, pixel: int) -> int:
    while parents[pixel] != pixel:
        parents[pixel] = parents[parents[pixel]]
        pixel = parents[pixel]
    return pixel


@kernel
def _unite_sets(parents: Ints, sizes: Ints, a: int, b: int) -> int:
    larger, smaller = (b, a) if sizes[a] < sizes[b] else (a, b)
    parents[smaller] = larger
    sizes[larger] += sizes[smaller]
    return larger


@kernel
def _merge_regions(
    edges: Ints,
    scale: float,
    min_size: int,
    parents: Ints,
    sizes: Ints,
    thresholds: Floats,
    deferred: Ints,
) -> None:
    """Build the union-find forest. The second pass visits only edges of undersized regions."""
    deferred_count = 0
    for edge in range(len(edges)):
        a, b = _find_root(parents, edges[edge, 0]), _find_root(parents, edges[edge, 1])
        if a != b:
            if edges[edge, 2] < min(thresholds[a], thresholds[b]):
                root = _unite_sets(parents, sizes, a, b)
                thresholds[root] = edges[edge, 2] + scale / sizes[root]
            elif min(sizes[a], sizes[b]) < min_size:
                deferred[deferred_count] = edge
                deferred_count += 1
    for index in range(deferred_count):
        a = _find_root(parents, edges[deferred[index], 0])
        b = _find_root(parents, edges[deferred[index], 1])
        if a != b and min(sizes[a], sizes[b]) < min_size:
            _unite_sets(parents, sizes, a, b)


@kernel
def _label_regions(parents: Ints, labels: Ints) -> None:
    region_count = 0
    for pixel in range(len(labels)):
        root = _find_root(parents, parents[pixel])
        if labels[root] < 0:
            labels[root] = region_count
            region_count += 1
        labels[pixel] = labels[root]
