import numpy as np

from vizbow.vocabulary.codes import Codes

CODES = Codes(np.array([0, 2, 2, 3]), np.uint16([2, 0, 1]), np.float32([1, -3, 2]))


def test_row_operations_match_the_dense_matrix():
    assert CODES.to_dense(3).tolist() == [[-3, 0, 1], [0, 0, 0], [0, 2, 0]]
    assert CODES.scale_rows(np.float32([2, 5, 3])).weights.tolist() == [2, -6, 6]
    mask = np.array([False, True, True])
    selected = CODES.select_rows(mask)
    assert selected.to_dense(3).tolist() == [[0, 0, 0], [0, 2, 0]]
    assert selected.expand_rows(mask).to_dense(3).tolist() == [[0, 0, 0], [0, 0, 0], [0, 2, 0]]


def test_strongest_word_has_the_largest_magnitude():
    assert CODES.find_strongest_words().tolist() == [0, -1, 1]
