"""χ² distances between histograms.

(a − b)² / (a + b) = a + b − 4 / (1/a + 1/b). With precomputed reciprocals, a pair of histograms
needs only the cross term Σ 1 / (1/a + 1/b).
"""

import numpy as np

from vizbow.array_types import Floats
from vizbow.runtime.jit import kernel
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.simd.quantised_matmul import allocate_aligned
from vizbow.runtime.simd.reciprocal_sums import (
    ROW_LENGTH,
    sum_reciprocals_four_rows,
    sum_reciprocals_one_row,
)

# A task compares this many rows of `a` with as many of `b`, `ROW_LENGTH` bins at a time. Its rows
# of `a` then stay in the L2 cache, and one panel of rows of `b` in L1.
_BLOCK_SIZE, _PANEL_SIZE = 256, 8
# With this lower bound on a bin and this scale, a product of four reciprocals fits in float32.
_MIN_BIN, _SCALE = np.float32(1e-12), np.float32(2**-10)


def compute_chi2_distances(a: Floats, b: Floats | None = None, bins: slice = slice(None)) -> Floats:
    """Compute Σ (a − b)² / (a + b) between each row of `a` and each row of `b`.

    Parameters
    ----------
    a : (n, B), with values from 0 to 10⁶
    b : (m, B), or None for `a`
    bins
        The range of bins to sum over.

    Returns
    -------
    (n, m)
        An entry's error is about 10⁻⁶ of its two rows' sums, and it depends on no other row.
    """
    is_symmetric, b = b is None, a if b is None else b
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"a and b have {a.shape[1]} and {b.shape[1]} bins, but must be equal.")
    distances = np.zeros((len(a), len(b)), np.float32)
    start_bin, stop_bin, _ = bins.indices(a.shape[1])
    tasks = [
        (slice(row, row + _BLOCK_SIZE), slice(column, column + _BLOCK_SIZE))
        for row in range(0, len(a), _BLOCK_SIZE)
        for column in range(row if is_symmetric else 0, len(b), _BLOCK_SIZE)
    ]

    def compute_block(task: tuple[slice, slice]) -> Floats:
        rows, columns = task
        left, right = (np.ascontiguousarray(block, np.float32) for block in (a[rows], b[columns]))
        reciprocals = allocate_aligned((len(left) + _PANEL_SIZE, ROW_LENGTH), np.float32)
        reciprocals[len(left) :] = 1
        cross_terms = np.zeros((len(left), len(right) + _PANEL_SIZE), np.float32)
        self_terms = np.zeros(len(left) + len(right), np.float32)
        is_diagonal = is_symmetric and rows == columns
        _accumulate_terms(
            left, right, start_bin, stop_bin, is_diagonal, reciprocals, cross_terms, self_terms
        )
        self_sums = self_terms[: len(left), None] + self_terms[len(left) :]
        return (self_sums - 2 * cross_terms[:, : len(right)]).clip(0) * (2 * _SCALE)

    blocks = map_parallel(compute_block, tasks, "Comparing histograms")
    for (rows, columns), block in zip(tasks, blocks, strict=True):
        if is_symmetric:  # Only the upper triangle is computed.
            block = np.triu(block) + np.triu(block, 1).T if rows == columns else block
            distances[columns, rows] = block.T
        distances[rows, columns] = block
    return distances


@kernel
def _accumulate_terms(
    a: Floats,
    b: Floats,
    start_bin: int,
    stop_bin: int,
    is_diagonal: bool,
    reciprocals: Floats,
    cross_terms: Floats,
    self_terms: Floats,
) -> None:
    """Accumulate Σ 1 / (1/a + 1/b) for each pair of rows, and for each row with itself.

    A self term is half the row's sum, computed so that it cancels exactly for equal histograms.
    """
    for start in range(start_bin, stop_bin, ROW_LENGTH):
        stop = min(start + ROW_LENGTH, stop_bin)
        for i in range(len(a)):
            self_terms[i] += _store_reciprocals(a[i, start:stop], reciprocals, i)
        for panel in range(0, len(b), _PANEL_SIZE):
            row_count = min(_PANEL_SIZE, len(b) - panel)
            for j in range(row_count):
                values = b[panel + j, start:stop]
                self_term = _store_reciprocals(values, reciprocals, len(a) + j)
                self_terms[len(a) + panel + j] += self_term
            for i in range(min(len(a), panel + row_count) if is_diagonal else len(a)):
                for j in range(0, row_count, 4):
                    sums = sum_reciprocals_four_rows(reciprocals, i, len(a) + j)
                    for c in range(4):
                        cross_terms[i, panel + j + c] += sums[c]


@kernel
def _store_reciprocals(values: Floats, reciprocals: Floats, row: int) -> np.float32:
    """Write the scaled reciprocals of `values` to `reciprocals[row]`. Return their self term."""
    for k in range(len(values)):
        reciprocals[row, k] = _SCALE / max(values[k], _MIN_BIN)
    for k in range(len(values), ROW_LENGTH):
        reciprocals[row, k] = _SCALE / _MIN_BIN
    return sum_reciprocals_one_row(reciprocals, row, row)[0]
