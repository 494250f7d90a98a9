"""An image's keypoints, and the index and statistics that all classes share when matching them."""

from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.appearance import EMBEDDING_DIMENSION, AppearanceSpace
from vizbow.retrieval.word_index import WordIndex, build_word_index
from vizbow.runtime.jit import kernel, nonallocating_kernel

DENSITY_WINDOW = 2.0
"""The radius of the disc in which neighbours are counted, in keypoint radii."""
DENSITY_SCALE_RATIO = 1.6
DENSITY_PRIOR_COUNT = 4.0
REDUNDANCY_COSINE = 0.4
REDUNDANCY_EXPONENT = 0.7


@dataclass(frozen=True)
class ImageKeypoints:
    """The n keypoints of one image: the input to learning and detection."""

    poses: Floats
    """(n, 4) x, y, radius and angle, with the conventions of `Features`."""
    descriptors: Floats
    """(n, 128) RootSIFT, in the space of the words' centres."""
    words: Ints
    """(n, k) indices of the nearest words."""
    width: int
    height: int


@dataclass(frozen=True)
class IndexedKeypoints:
    """Keypoints prepared for matching."""

    poses: Floats
    embeddings: Floats
    """(n, D)."""
    log_densities: Floats
    """(n,) log of the local number of keypoints per squared radius and unit of log radius."""
    weights: Floats
    """(n,) factors in (0, 1] that discount keypoints with similar neighbours. Those along one
    straight edge all match together, so they are not independent evidence."""
    sites: Ints
    """(n,) the first keypoint with the same position and radius: SIFT emits one per angle."""
    index: WordIndex
    width: int
    height: int


def index_keypoints(keypoints: ImageKeypoints, space: AppearanceSpace) -> IndexedKeypoints:
    """Embed `keypoints` in `space`, index them by word and estimate their local density."""
    poses = np.ascontiguousarray(keypoints.poses, np.float32)
    order = np.argsort(poses[:, 2], kind="stable")
    embeddings = space.embed_descriptors(keypoints.descriptors)
    x, y, radii = np.ascontiguousarray(poses[order, :3].T)
    counts, redundancies = np.empty((2, len(poses)), np.float32)
    counts[order], redundancies[order] = _count_neighbours(x, y, radii, embeddings[order])
    volume = np.pi * DENSITY_WINDOW**2 * 2 * np.log(DENSITY_SCALE_RATIO)
    site_keys = np.ascontiguousarray(poses[:, :3]).view("V12").ravel()
    _, first, inverse = np.unique(site_keys, return_index=True, return_inverse=True)
    return IndexedKeypoints(
        poses,
        embeddings,
        np.log((counts + DENSITY_PRIOR_COUNT) / volume).astype(np.float32),
        np.maximum(redundancies, 1) ** -REDUNDANCY_EXPONENT,
        first[inverse],
        build_word_index(keypoints.words, len(space.word_embeddings)),
        keypoints.width,
        keypoints.height,
    )


@kernel
def _count_neighbours(
    x: Floats, y: Floats, radii: Floats, embeddings: Floats
) -> tuple[Floats, Floats]:
    """Count each keypoint's neighbours of similar radius, itself included: all of them, and
    weighted by their similarity above `REDUNDANCY_COSINE`. `radii` must be ascending.
    """
    counts, redundancies = np.zeros(len(x), np.float32), np.zeros(len(x), np.float32)
    starts = np.searchsorted(radii, radii / DENSITY_SCALE_RATIO)
    stops = np.searchsorted(radii, radii * DENSITY_SCALE_RATIO)
    is_near = np.empty(len(x), np.bool_)
    for index in range(len(x)):
        limit, start = np.float32((DENSITY_WINDOW * radii[index]) ** 2), starts[index]
        other_x, other_y = x[start : stops[index]], y[start : stops[index]]
        own_x, own_y = x[index], y[index]
        for other in range(len(other_x)):
            dx, dy = other_x[other] - own_x, other_y[other] - own_y
            is_near[other] = dx * dx + dy * dy < limit
        for other in range(len(other_x)):
            if is_near[other]:
                cosine = compute_cosine(embeddings, index, embeddings, start + other)
                counts[index] += 1
                redundancies[index] += min(
                    max(2 * (cosine - REDUNDANCY_COSINE) / (1 - REDUNDANCY_COSINE), 0.0), 1.0
                )
    return counts, redundancies


@nonallocating_kernel
def compute_cosine(first: Floats, first_row: int, second: Floats, second_row: int) -> float:
    """Return the dot product of two embeddings. The constant length lets the loop be unrolled."""
    total = np.float32(0)
    for column in range(EMBEDDING_DIMENSION):
        total += first[first_row, column] * second[second_row, column]
    return total  # type: ignore[return-value]
