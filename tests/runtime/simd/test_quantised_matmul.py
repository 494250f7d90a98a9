import numpy as np
import pytest

from vizbow.runtime.simd.quantised_matmul import (
    BLOCK_SIZE,
    allocate_aligned,
    compute_scores,
    create_score_table,
    get_thread_table,
)


@pytest.mark.parametrize(("word_count", "dimension"), [(1, 1), (63, 9), (130, 131)])
def test_scores_are_within_the_error_bound(word_count, dimension):
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((BLOCK_SIZE + 5, dimension), np.float32)
    words = rng.standard_normal((word_count, dimension), np.float32)
    offsets = rng.random(word_count, np.float32)
    table = create_score_table(words, offsets)
    for i, vector in enumerate(vectors):
        max_score, norm = compute_scores(vectors, i, table)
        scores = table.scores[i % BLOCK_SIZE, :word_count]
        bounds = table.max_error * norm * np.linalg.norm(words, axis=1)
        assert (abs(scores - (words @ vector + offsets)) <= bounds + 1e-6).all()
        assert max_score == scores.max()
        assert norm == pytest.approx(np.linalg.norm(vector), rel=1e-5)


def test_table_is_reused_only_for_the_same_source_and_factory():
    source = [1]
    table = get_thread_table(source, list)
    assert get_thread_table(source, list) is table
    assert get_thread_table(source, tuple) == (1,)
    assert get_thread_table([2], tuple) == (2,)


def test_allocation_is_aligned_to_a_cache_line():
    arrays = [allocate_aligned((3, length), np.int16) for length in range(1, 9)]
    assert [array.ctypes.data % 64 for array in arrays] == [0] * 8
