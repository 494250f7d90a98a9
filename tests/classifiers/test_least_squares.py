import numpy as np
import pytest

from vizbow.classifiers import least_squares


@pytest.mark.parametrize("row_count", [15, 16, 50])
def test_blocked_solve_is_exact_and_factorises_only_small_blocks(row_count, monkeypatch):
    factorised_sizes, cho_factor = [], least_squares.cho_factor

    def record_size(block, **options):
        factorised_sizes.append(len(block))
        return cho_factor(block, **options)

    monkeypatch.setattr(least_squares, "_CHOLESKY_BLOCK_SIZE", 16)
    monkeypatch.setattr(least_squares, "cho_factor", record_size)
    rng = np.random.default_rng(0)
    vectors, targets = rng.random((row_count, 8)), rng.random((row_count, 3))
    kernel = vectors @ vectors.T
    expected = np.linalg.solve(kernel + 0.1 * np.eye(row_count), targets)
    assert least_squares.solve_ridge(kernel, targets, 0.1) == pytest.approx(expected)
    assert max(factorised_sizes) <= 16
