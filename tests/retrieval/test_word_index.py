import numpy as np
import pytest

from vizbow.retrieval.word_index import build_word_index


@pytest.mark.parametrize("entry_count", [0, 50])
def test_index_equals_linear_search(entry_count):
    rng = np.random.default_rng(0)
    words = rng.random((entry_count, 300)).argsort(axis=1)[:, :3]
    index = build_word_index(words, 300)
    queries = rng.integers(300, size=80)
    is_match = (queries[:, None, None] == words).any(axis=2)
    np.testing.assert_array_equal(index.find_matches(queries), np.nonzero(is_match))
    for word, row in zip(queries, is_match, strict=True):
        np.testing.assert_array_equal(index.get_entries(word), np.flatnonzero(row))


@pytest.mark.parametrize("word", [-1, 4])
def test_word_outside_vocabulary_is_rejected(word):
    with pytest.raises(ValueError, match=r"\[0, 4\)"):
        build_word_index(np.array([0, word]), 4)
