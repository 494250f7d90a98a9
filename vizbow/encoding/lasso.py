"""An active-set solver for the lasso, over a large dictionary of words.

With the residual r = x − Σ a_k w_k, the KKT conditions are that w · r = sign(a) β/2 for every
active word, and |w · r| ≤ β/2 for every other. The solver maintains the first and adds, one at a
time, the words that violate the second. One product with the whole dictionary shortlists a few
dozen violators, so a vector needs only a few such products.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import nonallocating_kernel
from vizbow.runtime.simd.code_buffer import CodeBuffer, fill_code_buffer, is_buffer_full
from vizbow.runtime.simd.intrinsics import find_at_least, select_maximum
from vizbow.runtime.simd.quantised_matmul import (
    BLOCK_SIZE,
    ScoreTable,
    check_dimension,
    compute_scores,
    create_score_table,
    get_thread_table,
)
from vizbow.vocabulary.codes import Codes
from vizbow.vocabulary.neighbours import find_score_threshold

# An inactive word may exceed β/2 by this fraction. The objective's error is quadratic in it.
_TOLERANCE = 0.002
_CANDIDATE_COUNT = 32
# These limits end a cycle, which only rounding errors can cause.
_MAX_ROUND_COUNT = 200
_MAX_INSERTION_COUNT = 64


class _ActiveSets(NamedTuple):
    """The active words of each vector in a block. Signs are separate, so `weights` are ≥ 0."""

    sizes: Ints
    words: Ints
    signs: Floats
    weights: NDArray[np.float64]
    inverse_grams: NDArray[np.float64]
    """The inverse of the Gram matrix of the signed active words."""
    unsolved: Ints
    residuals: Floats
    """One row for each entry of `unsolved`."""
    gram_column: NDArray[np.float64]
    """The dot products of the entering word with the active words."""
    direction: NDArray[np.float64]
    """`inverse_gram @ gram_column`: the decrease of each weight per unit of the entering one."""


def solve_lasso(vectors: Floats, words: Floats, beta: float) -> Codes:
    """Return argmin_a ‖x − Σ a_k w_k‖² + β Σ |a_k| for each x (Koniusz and Mikolajczyk, eq. 5).

    `vectors` is (n, D), `words` is (K, D), and the signed codes are (n, K).
    """
    check_dimension(vectors, words)
    max_size = min(words.shape)  # Active words are linearly independent.
    active = _ActiveSets(
        sizes=np.zeros(BLOCK_SIZE, np.int64),
        words=np.zeros((BLOCK_SIZE, max_size), np.int32),
        signs=np.zeros((BLOCK_SIZE, max_size), np.float32),
        weights=np.zeros((BLOCK_SIZE, max_size)),
        inverse_grams=np.empty((BLOCK_SIZE, max_size, max_size)),
        unsolved=np.empty(BLOCK_SIZE, np.int64),
        residuals=np.empty((BLOCK_SIZE, words.shape[1]), np.float32),
        gram_column=np.empty(max_size),
        direction=np.empty(max_size),
    )
    table = get_thread_table(words, create_score_table)
    write_rows = partial(_write_codes, vectors, words, table, np.float32(beta / 2), active)
    return Codes(
        *fill_code_buffer(write_rows, len(vectors), typical_length=32, max_length=max_size)
    )


@nonallocating_kernel
def _write_codes(
    vectors: Floats,
    words: Floats,
    table: ScoreTable,
    bound: np.float32,
    active: _ActiveSets,
    first_row: int,
    buffer: CodeBuffer,
) -> int:
    residuals, unsolved, indices = active.residuals, active.unsolved, table.candidates
    for start in range(first_row, len(vectors), BLOCK_SIZE):
        if is_buffer_full(buffer, start, active.words.shape[1]):
            return start
        block = vectors[start : start + BLOCK_SIZE]
        unsolved_count = len(block)
        for i in range(unsolved_count):
            unsolved[i], active.sizes[i] = i, 0
            _compute_residual(block, words, active, i, residuals[i])

        for _ in range(_MAX_ROUND_COUNT):
            queries, unsolved_count = residuals[:unsolved_count], 0
            for row in range(len(queries)):
                compute_scores(queries, row, table)
                scores, max_score, i = table.scores[row], np.float32(0), unsolved[row]
                for k in range(len(words)):
                    scores[k] = abs(scores[k])
                    max_score = select_maximum(max_score, scores[k])
                if max_score > bound * (1 + _TOLERANCE):
                    count = _CANDIDATE_COUNT + active.sizes[i]
                    min_threshold = bound * np.float32(0.9)
                    threshold = find_score_threshold(scores, count, min_threshold, max_score)
                    candidates = indices[: find_at_least(scores, threshold, indices)]
                    residual = residuals[unsolved_count]
                    if _add_violators(block, words, candidates, bound, active, i, residual):
                        unsolved[unsolved_count] = i
                        unsolved_count += 1

        for i in range(len(block)):
            offset = buffer.starts[start + i]
            for j in range(active.sizes[i]):
                buffer.words[offset + j] = active.words[i, j]
                buffer.weights[offset + j] = active.signs[i, j] * active.weights[i, j]
            buffer.starts[start + i + 1] = offset + active.sizes[i]
    return len(vectors)


@nonallocating_kernel
def _compute_residual(
    block: Floats, words: Floats, active: _ActiveSets, i: int, residual: Floats
) -> None:
    for d in range(len(residual)):
        residual[d] = block[i, d]
    for j in range(active.sizes[i]):
        k, weight = active.words[i, j], np.float32(active.signs[i, j] * active.weights[i, j])
        for d in range(len(residual)):
            residual[d] -= weight * words[k, d]


@nonallocating_kernel
def _compute_dot_product(words: Floats, k: np.integer, vector: Floats) -> np.float32:
    total = np.float32(0)
    for d in range(len(vector)):
        total += words[k, d] * vector[d]
    return total


@nonallocating_kernel
def _add_violators(
    block: Floats,
    words: Floats,
    candidates: Ints,
    bound: np.float32,
    active: _ActiveSets,
    i: int,
    residual: Floats,
) -> bool:
    """Add the largest KKT violator in `candidates` to active set `i` until none remains.

    Return whether the set changed.
    """
    for insertion_count in range(_MAX_INSERTION_COUNT):
        _compute_residual(block, words, active, i, residual)
        violator, correlation = candidates[0], np.float32(0)
        for k in candidates:
            product = _compute_dot_product(words, k, residual)
            if abs(product) > abs(correlation):
                violator, correlation = k, product
        if abs(correlation) <= bound * (1 + _TOLERANCE):
            return insertion_count > 0
        sign = np.float32(1 if correlation > 0 else -1)
        _insert_word(words, violator, sign, abs(correlation) - bound, active, i)
    _compute_residual(block, words, active, i, residual)
    return True


@nonallocating_kernel
def _insert_word(
    words: Floats,
    entering: np.integer,
    sign: np.float32,
    violation: np.float32,
    active: _ActiveSets,
    i: int,
) -> None:
    """Increase the weight of word `entering` until its `violation` is zero (Goldfarb and Idnani).

    The active weights change so that w · r stays ±β/2. A word whose weight reaches zero leaves.
    """
    indices, signs = active.words[i], active.signs[i]
    weights, inverse = active.weights[i], active.inverse_grams[i]
    gram_column, direction = active.gram_column, active.direction
    size, word, weight, remaining = active.sizes[i], words[entering], 0.0, np.float64(violation)
    squared_norm = _compute_dot_product(words, entering, word)
    for j in range(size):
        gram_column[j] = sign * signs[j] * _compute_dot_product(words, indices[j], word)
    while True:
        # The squared norm of the component of `word` that is orthogonal to the active words.
        schur_complement = np.float64(squared_norm)
        for j in range(size):
            rate = 0.0
            for m in range(size):
                rate += inverse[j, m] * gram_column[m]
            direction[j] = rate
            schur_complement -= rate * gram_column[j]
        schur_complement = np.maximum(schur_complement, 1e-6 * squared_norm)
        step, leaving = (remaining / schur_complement if size < len(indices) else 1e30), -1
        for j in range(size):
            if direction[j] > 0 and weights[j] < step * direction[j]:
                step, leaving = weights[j] / direction[j], j
        if leaving < 0 and size == len(indices):
            return
        for j in range(size):
            weights[j] -= step * direction[j]
        weight, remaining = weight + step, remaining - step * schur_complement

        # Insertion and removal are both rank-one updates of the inverse.
        if leaving < 0:
            factor = 1 / schur_complement
        else:
            factor = -1 / inverse[leaving, leaving]
            for j in range(size):
                direction[j] = inverse[leaving, j]
        for j in range(size):
            row_factor = factor * direction[j]
            for m in range(size):
                inverse[j, m] += row_factor * direction[m]
        if leaving < 0:
            for j in range(size):
                inverse[j, size] = inverse[size, j] = -factor * direction[j]
            inverse[size, size] = factor
            indices[size], signs[size], weights[size] = entering, sign, weight
            active.sizes[i] = size + 1
            return
        size -= 1
        for j in range(size):
            inverse[j, leaving] = inverse[leaving, j] = inverse[size, j]
        inverse[leaving, leaving] = inverse[size, size]
        indices[leaving], signs[leaving] = indices[size], signs[size]
        weights[leaving], gram_column[leaving] = weights[size], gram_column[size]
