"""Soft assignment: each vector distributes a weight of 1 over the words near it.

Equation 1 of Koniusz and Mikolajczyk gives the weight of word k for vector x:

    p(k | x) = g(x, k) / Σ_j g(x, j),  where g(x, k) = exp(−‖x − w_k‖² / 2σ²)
"""

from functools import partial

import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.runtime.jit import nonallocating_kernel
from vizbow.runtime.simd.code_buffer import CodeBuffer, fill_code_buffer, is_buffer_full
from vizbow.runtime.simd.exponential import approximate_exp
from vizbow.runtime.simd.intrinsics import find_at_least, select_maximum
from vizbow.runtime.simd.quantised_matmul import (
    BLOCK_SIZE,
    MIN_SCORE,
    TYPICAL_ERROR,
    ScoreTable,
    check_dimension,
    compute_scores,
)
from vizbow.vocabulary.codes import Codes
from vizbow.vocabulary.neighbours import (
    compute_error_bound,
    compute_squared_distance,
    find_nearest_words,
    get_distance_table,
)

MAX_DROPPED_WEIGHT = 0.0075
"""The largest total weight that a listed code omits."""
# Quantised scores are used while they change a weight by about this fraction or less.
_TOLERANCE = 0.005
# Relative to the nearest word: the range of log g that is refined, and the range that is nonzero.
_REFINED_LOG_RANGE, _NONZERO_LOG_RANGE = np.float32(5), np.float32(20)
# Screening compares with every 16th word. The margin covers a different order of summation.
_SCREENING_STRIDE, _ROUNDING_MARGIN = 16, 1.0001


def assign_soft(vectors: Floats, words: Floats, sigma: float, neighbours: int = 0) -> Codes:
    """Compute equation 1.

    Parameters
    ----------
    vectors, words
        (n, D) and (K, D).
    sigma
        The bandwidth σ.
    neighbours
        Each code lists this many words, nearest first. If 0, it lists in index order all but the
        farthest words, whose weights sum to at most MAX_DROPPED_WEIGHT.

    Returns
    -------
    Codes
        (n, K). Each row sums to 1.
    """
    precision = _compute_precision(sigma)
    if neighbours:
        indices, squared_distances = find_nearest_words(vectors, words, neighbours)
        weights = np.exp((squared_distances[:, :1] - squared_distances) * (precision / 2))
        weights /= weights.sum(axis=1, keepdims=True)
        return Codes.from_neighbours(indices, weights)
    check_dimension(vectors, words)
    write_rows = partial(_write_codes, vectors, words, get_distance_table(words), precision)
    return Codes(
        *fill_code_buffer(
            write_rows, len(vectors), typical_length=len(words) // 5, max_length=len(words)
        )
    )


def sum_soft_assignments(
    vectors: Floats, words: Floats, sigma: float, groups: Ints, group_count: int
) -> Floats:
    """Sum equation 1 over the vectors of each group, without listing or truncating the codes.

    Parameters
    ----------
    vectors, words, sigma
        As for `assign_soft`.
    groups
        Each vector's group, from 0 to `group_count` − 1: (n,), or (m, n) for m groupings.

    Returns
    -------
    Floats
        (`group_count`, K).
    """
    check_dimension(vectors, words)
    groups = np.atleast_2d(groups).astype(np.int64)
    if groups.shape[1] != len(vectors) or np.any((groups < 0) | (groups >= group_count)):
        raise ValueError(
            f"groups must hold an index from 0 to {group_count - 1} "
            f"for each of {len(vectors)} vectors."
        )
    sums = np.zeros((group_count, len(words)), np.float32)
    table = get_distance_table(words)
    _accumulate_weights(vectors, words, table, _compute_precision(sigma), groups, sums)
    return sums


def screen_vectors(
    vectors: Floats, words: Floats, sigma: float, word: int, min_weight: float
) -> Bools:
    """Return an (n,) mask of all vectors with p(`word` | x) ≥ `min_weight`, and few others.

    p(word | x) ≤ g(x, word) / g(x, j) for any j, so a subset of the words excludes most vectors.
    """
    subset_distances = find_nearest_words(vectors, words[::_SCREENING_STRIDE].copy(), 1)[1][:, 0]
    residuals = vectors - words[word]
    allowance = -2 * np.log(min_weight) / _compute_precision(sigma)
    return np.vecdot(residuals, residuals) <= _ROUNDING_MARGIN * subset_distances + allowance


def _compute_precision(sigma: float) -> np.float32:
    """Return 1 / σ², clipped to a finite range."""
    return np.float32(np.clip(sigma, 1e-6, 1e6) ** -2)


@nonallocating_kernel
def _compute_gaussians(
    vectors: Floats, i: int, words: Floats, table: ScoreTable, precision: np.float32
) -> np.float32:
    """Write g(x, k) / max_j g(x, j) for `vectors[i]` to its row of scores, and return the sum."""
    max_score, norm = compute_scores(vectors, i, table)
    scores = table.scores[i % BLOCK_SIZE]
    if TYPICAL_ERROR * norm * table.max_word_norm * precision > _TOLERANCE:
        # A small σ amplifies the quantisation error, but leaves few words to recompute exactly.
        threshold = max_score - _REFINED_LOG_RANGE / precision - compute_error_bound(table, norm)
        candidate_count = find_at_least(scores, threshold, table.candidates)
        for k in range(len(scores)):
            scores[k] -= np.float32(0.5) * norm * norm
        for j in range(candidate_count):
            word = np.int64(table.candidates[j])
            scores[word] = compute_squared_distance(vectors, i, words, word) * np.float32(-0.5)
        max_score = MIN_SCORE
        for k in range(len(scores)):
            max_score = select_maximum(max_score, scores[k])
    total = np.float32(0)
    for k in range(len(scores)):
        exponent = (scores[k] - max_score) * precision
        scores[k] = approximate_exp(exponent) if exponent > -_NONZERO_LOG_RANGE else np.float32(0)
        total += scores[k]
    return total


@nonallocating_kernel
def _accumulate_weights(
    vectors: Floats,
    words: Floats,
    table: ScoreTable,
    precision: np.float32,
    groups: Ints,
    sums: Floats,
) -> None:
    for i in range(len(vectors)):
        total = _compute_gaussians(vectors, i, words, table, precision)
        gaussians, scale = table.scores[i % BLOCK_SIZE], np.float32(1) / total
        for grouping in range(len(groups)):
            group_sums = sums[groups[grouping, i]]
            for k in range(len(group_sums)):
                group_sums[k] += gaussians[k] * scale


@nonallocating_kernel
def _find_truncation_threshold(
    gaussians: Floats, max_dropped: np.float32
) -> tuple[np.float32, np.float32]:
    """Return a threshold and the sum of the values below it, which is just under `max_dropped`."""
    low, high = max_dropped / np.float32(len(gaussians)), min(max_dropped, np.float32(0.5))
    threshold, result = np.sqrt(low * high), (np.float32(1e-30), np.float32(0))
    for _ in range(8):
        dropped = np.float32(0)
        for k in range(len(gaussians)):
            dropped += gaussians[k] if gaussians[k] < threshold else np.float32(0)
        if dropped > max_dropped:
            high = threshold
        else:
            low, result = threshold, (threshold, dropped)
            if dropped > np.float32(0.9) * max_dropped:
                break
        # The sum grows roughly as threshold^0.8, so this converges in two or three iterations.
        ratio = np.float32(0.95) * max_dropped / (dropped + np.float32(1e-20))
        threshold *= ratio * np.sqrt(np.sqrt(ratio))
        if not low < threshold < high:
            threshold = np.sqrt(low * high)
    return result


@nonallocating_kernel
def _write_codes(
    vectors: Floats,
    words: Floats,
    table: ScoreTable,
    precision: np.float32,
    first_row: int,
    buffer: CodeBuffer,
) -> int:
    starts, indices, weights = buffer.starts, buffer.words, buffer.weights
    candidates = table.candidates
    for i in range(first_row, len(vectors)):
        if is_buffer_full(buffer, i, len(words)):
            return i
        total = _compute_gaussians(vectors, i, words, table, precision)
        gaussians, max_dropped = (
            table.scores[i % BLOCK_SIZE],
            np.float32(MAX_DROPPED_WEIGHT) * total,
        )
        threshold, dropped = _find_truncation_threshold(gaussians, max_dropped)
        length = find_at_least(gaussians, threshold, candidates)
        scale = np.float32(1) / (total - dropped)
        starts[i + 1] = starts[i] + length
        row_indices, row_weights = indices[starts[i] :], weights[starts[i] :]
        for j in range(length):
            k = np.uint16(candidates[j])
            row_indices[j], row_weights[j] = k, gaussians[k] * scale
    return len(vectors)
