"""Growable CSR buffers for variable-length codes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import nonallocating_kernel
from vizbow.runtime.simd.quantised_matmul import BLOCK_SIZE


class CodeBuffer(NamedTuple):
    """CSR arrays: int64 row offsets, uint16 column indices and float32 values."""

    starts: Ints
    words: Ints
    weights: Floats


def fill_code_buffer(
    write_rows: Callable[[int, CodeBuffer], int],
    row_count: int,
    typical_length: int,
    max_length: int,
) -> CodeBuffer:
    """Run `write_rows` until it has written every row, doubling the capacity when it stops early.

    Parameters
    ----------
    write_rows
        `write_rows(first_row, buffer)` writes from `first_row` until `is_buffer_full`, and returns
        the index of the first unwritten row.
    row_count
        The number of rows to write.
    typical_length, max_length
        The expected and the largest number of entries in a row.

    Returns
    -------
    CodeBuffer
        Trimmed to the entries that were written.
    """
    capacity = row_count * typical_length + BLOCK_SIZE * max_length
    starts, next_row = np.zeros(row_count + 1, np.int64), 0
    words, weights = np.empty(capacity, np.uint16), np.empty(capacity, np.float32)
    while (next_row := write_rows(next_row, CodeBuffer(starts, words, weights))) < row_count:
        for array in words, weights:
            array.resize(2 * len(array), refcheck=False)
    for array in words, weights:
        array.resize(starts[-1], refcheck=False)
    return CodeBuffer(starts, words, weights)


@nonallocating_kernel
def is_buffer_full(buffer: CodeBuffer, row: int, max_length: int) -> bool:
    """Return whether `row` starts a block that might exceed the capacity of `buffer`."""
    required = buffer.starts[row] + BLOCK_SIZE * max_length
    return row % BLOCK_SIZE == 0 and required > len(buffer.words)
