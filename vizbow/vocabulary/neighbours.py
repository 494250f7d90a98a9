"""Exact nearest-word search: quantised products give a shortlist, and float32 distances rank it."""

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import nonallocating_kernel
from vizbow.runtime.simd.intrinsics import find_at_least
from vizbow.runtime.simd.quantised_matmul import (
    BLOCK_SIZE,
    ScoreTable,
    check_dimension,
    compute_scores,
    create_score_table,
    get_thread_table,
)
from vizbow.vocabulary.codes import Codes

# An upper bound on the relative rounding error of float32.
_EPSILON = np.float32(1e-6)


def find_nearest_words(vectors: Floats, words: Floats, count: int) -> tuple[Ints, Floats]:
    """Find the `count` nearest of the (K, D) `words` to each of the (n, D) `vectors`.

    Returns
    -------
    indices, squared_distances
        Both (n, min(`count`, K)), nearest first. Ties go to the lower index.
    """
    check_dimension(vectors, words)
    shape = len(vectors), min(count, len(words))
    indices, squared_distances = np.zeros(shape, np.int64), np.full(shape, 1e30, np.float32)
    _search_words(vectors, words, get_distance_table(words), indices, squared_distances)
    return indices, squared_distances


def assign_hard(vectors: Floats, words: Floats) -> Codes:
    """Assign weight 1 to the nearest of the (K, D) `words` for each of the (n, D) `vectors`."""
    indices, _ = find_nearest_words(vectors, words, 1)
    return Codes.from_neighbours(indices, np.ones(indices.shape, np.float32))


def get_distance_table(words: Floats) -> ScoreTable:
    """Return the table of scores x · w − ‖w‖² / 2, which is −‖x − w‖² / 2 + ‖x‖² / 2."""
    return get_thread_table(words, _create_distance_table)


def _create_distance_table(words: Floats) -> ScoreTable:
    return create_score_table(words, np.einsum("kd,kd->k", words, words) / -2)


@nonallocating_kernel
def compute_error_bound(table: ScoreTable, norm: np.float32) -> np.float32:
    """Return the largest error in the difference of two scores of a vector of this `norm`."""
    max_norm = table.max_word_norm
    return max_norm * (np.float32(2) * table.max_error * norm + _EPSILON * max_norm)


@nonallocating_kernel
def compute_squared_distance(
    vectors: Floats, i: int, words: Floats, k: int | np.int64
) -> np.float32:
    """Return ‖`vectors[i]` − `words[k]`‖²."""
    total = np.float32(0)
    for d in range(vectors.shape[1]):
        difference = vectors[i, d] - words[k, d]
        total += difference * difference
    return total


@nonallocating_kernel
def find_score_threshold(
    scores: Floats, count: int, low: np.float32, max_score: np.float32
) -> np.float32:
    """Return a threshold of at least `low` that `count` `scores`, or slightly more, reach."""
    if count == 1:
        return max_score
    high = max_score
    for _ in range(20):
        pivot, selected_count = high - np.float32(0.3) * (high - low), np.float32(0)
        for k in range(len(scores)):
            selected_count += np.float32(1) if scores[k] >= pivot else np.float32(0)
        if selected_count < count:
            high = pivot
        else:
            low = pivot
            if selected_count < 1.5 * count + 4:
                break
    return low


@nonallocating_kernel
def _search_words(
    vectors: Floats, words: Floats, table: ScoreTable, indices: Ints, distances: Floats
) -> None:
    count, candidates = indices.shape[1], table.candidates
    for i in range(len(vectors)):
        max_score, norm = compute_scores(vectors, i, table)
        scores = table.scores[i % BLOCK_SIZE]
        lower_bound = -table.max_word_norm * (norm + table.max_word_norm)
        threshold = find_score_threshold(scores, count, lower_bound, max_score)
        threshold -= compute_error_bound(table, norm)
        for j in range(find_at_least(scores, threshold, candidates)):
            distance = compute_squared_distance(vectors, i, words, np.int64(candidates[j]))
            rank = count - 1
            if distance < distances[i, rank]:
                while rank > 0 and distance < distances[i, rank - 1]:
                    distances[i, rank] = distances[i, rank - 1]
                    indices[i, rank] = indices[i, rank - 1]
                    rank -= 1
                distances[i, rank], indices[i, rank] = distance, candidates[j]
