"""Dot products of vectors with every word in 16-bit integers, at twice the speed of float32.

Each vector and each word is scaled to a norm of 32,000 and rounded, so no sum overflows and none
depends on the other vectors. The error of a product is about TYPICAL_ERROR ‖x‖ ‖w‖, and at most
`ScoreTable.max_error` ‖x‖ ‖w‖. Callers that need more precision recompute a shortlist in float32.
"""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import nonallocating_kernel
from vizbow.runtime.simd.intrinsics import TILE_COLUMNS, TILE_ROWS, multiply_tile, select_maximum

BLOCK_SIZE = 8 * TILE_ROWS
"""The number of vectors that are multiplied in one pass over the words."""
_QUANTISED_NORM = 32_000
TYPICAL_ERROR = (2 / 12) ** 0.5 / _QUANTISED_NORM
MIN_SCORE = np.float32(-1e20)
"""The score of the columns that pad the last tile."""
_CACHE_LINE_BYTES = 64


class ScoreTable(NamedTuple):
    """K quantised words for the scores x · w + offset, and one thread's scratch buffers."""

    panels: Ints
    word_norms: Floats
    offsets: Floats
    max_word_norm: np.float32
    max_error: np.float32
    quantised_block: Ints
    block_norms: Floats
    scores: Floats
    candidates: Ints
    """The output buffer for `find_at_least`."""


def create_score_table(words: Floats, offsets: Floats | float = 0.0) -> ScoreTable:
    """Quantise the (K, D) `words`, and pack them in the order in which tiles read them."""
    word_count, dimension = words.shape
    tile_count, pair_count = -(-word_count // TILE_COLUMNS), -(-dimension // 2)
    column_count = tile_count * TILE_COLUMNS
    quantised = np.zeros((column_count, 2 * pair_count), np.int16)
    norms = np.zeros(column_count, np.float32)
    _quantise_rows(words, quantised, norms)
    tiles = quantised.view(np.int32).reshape(tile_count, TILE_COLUMNS, pair_count)
    panels = allocate_aligned((tile_count, pair_count, TILE_COLUMNS), np.int32)
    panels[:] = tiles.transpose(0, 2, 1)
    padded_offsets = np.full(column_count, MIN_SCORE)
    padded_offsets[:word_count] = offsets
    return ScoreTable(
        panels.view(np.int16),
        norms,
        padded_offsets,
        max_word_norm=norms.max(),
        max_error=np.float32((dimension**0.5 + 0.1) / _QUANTISED_NORM),
        quantised_block=np.zeros((BLOCK_SIZE, 2 * pair_count), np.int16),
        block_norms=np.zeros(BLOCK_SIZE, np.float32),
        scores=allocate_aligned((BLOCK_SIZE, column_count), np.float32),
        candidates=np.empty(column_count, np.int32),
    )


_thread_state = threading.local()


def get_thread_table[Source, Table](source: Source, create: Callable[[Source], Table]) -> Table:
    """Return `create(source)`, reused until this thread asks for another table.

    `source` is compared by identity, so it must never be modified in place.
    """
    state = _thread_state
    if getattr(state, "source", None) is not source or state.create is not create:
        state.source, state.create, state.table = source, create, create(source)
    return state.table


def check_dimension(vectors: Floats, words: Floats) -> None:
    """Raise ValueError unless the shapes are (n, D) and (K, D). Kernels do not check bounds."""
    if vectors.shape[1:] != words.shape[1:]:
        raise ValueError(f"vectors of shape {vectors.shape} do not match words of {words.shape}.")


def allocate_aligned[Scalar: np.number](
    shape: tuple[int, ...], dtype: type[Scalar]
) -> NDArray[Scalar]:
    """Return an uninitialised array aligned to a cache line, so that no vector load spans two."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + _CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(dtype).reshape(shape)


@nonallocating_kernel
def _quantise_rows(rows: Floats, quantised: Ints, norms: Floats) -> None:
    for i in range(len(rows)):
        squared_norm = np.float32(1e-24)
        for d in range(rows.shape[1]):
            squared_norm += rows[i, d] * rows[i, d]
        norms[i] = np.sqrt(squared_norm)
        scale = np.float32(_QUANTISED_NORM) / norms[i]
        for d in range(rows.shape[1]):
            quantised[i, d] = np.int32(np.rint(rows[i, d] * scale))


@nonallocating_kernel
def compute_scores(vectors: Floats, i: int, table: ScoreTable) -> tuple[np.float32, np.float32]:
    """Write the scores of `vectors[i]` to `table.scores[i % BLOCK_SIZE]`.

    Call it once for each `i` in order, starting at a multiple of BLOCK_SIZE: the first call of a
    block multiplies the whole block.

    Returns
    -------
    max_score, norm
        The vector's highest score, and ‖x‖.
    """
    quantised, products = table.quantised_block, table.scores
    word_norms, offsets = table.word_norms, table.offsets
    if i % BLOCK_SIZE == 0:
        block = vectors[i : i + BLOCK_SIZE]
        _quantise_rows(block, quantised, table.block_norms)
        for column in range(0, len(word_norms), TILE_COLUMNS):
            for row in range(0, len(block), TILE_ROWS):
                multiply_tile(quantised, table.panels, products, row, column)
    scores, norm, max_score = products[i % BLOCK_SIZE], table.block_norms[i % BLOCK_SIZE], MIN_SCORE
    scale = norm / np.float32(_QUANTISED_NORM**2)
    for k in range(len(scores)):
        scores[k] = scores[k] * scale * word_norms[k] + offsets[k]
        max_score = select_maximum(max_score, scores[k])
    return max_score, norm
