import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.support.vectors import create_descriptors
from vizbow.encoding.llc import REGULARISATION, LlcCoder, solve_llc
from vizbow.vocabulary.codebook import Codebook


def solve_kkt_system(x, basis):
    """Minimise ‖x − Bᵀu‖² + λ tr(C) ‖u‖² subject to Σ u = 1, with a Lagrange multiplier."""
    ridge, ones = REGULARISATION * ((basis - x) ** 2).sum(), np.ones((len(basis), 1))
    matrix = np.block([[basis @ basis.T + ridge * np.eye(len(basis)), ones], [ones.T, 0]])
    return np.linalg.solve(matrix, np.append(basis @ x, 1))[:-1]


@pytest.mark.parametrize(
    ("neighbours", "dimension", "expected_length"),
    [(0, 128, 5), (1, 9, 1), (12, 3, 12), (256, 20, 40)],
)
def test_codes_solve_the_constrained_least_squares(neighbours, dimension, expected_length):
    vectors, words = create_descriptors(250, dimension, 1), create_descriptors(40, dimension)
    expected = np.zeros((250, 40))
    for row, x, order in zip(expected, vectors, cdist(vectors, words).argsort(), strict=True):
        indices = order[:expected_length]
        row[indices] = solve_kkt_system(x.astype(float), words[indices].astype(float))
    codes = LlcCoder(codebook=Codebook(words), neighbours=neighbours).encode_vectors(vectors)
    np.testing.assert_allclose(codes.to_dense(40), expected, atol=1e-4)


def test_point_in_a_triangle_gets_its_barycentric_coordinates():
    words = np.float32([[0, 0], [1, 0], [0, 1], [9, 9]])
    weights = solve_llc(np.float32([[0.2, 0.3]]), words, 3).to_dense(4)[0]
    assert weights == pytest.approx([0.5, 0.2, 0.3, 0], abs=1e-3)


def test_neighbours_equal_to_the_vector_get_equal_weights():
    ones = np.ones((4, 3), np.float32)
    assert solve_llc(ones[:1], ones, 5).weights.tolist() == [0.25] * 4


def test_pooling_keeps_the_largest_magnitude():
    coder, vectors = LlcCoder(codebook=Codebook(np.float32([[0], [1]]))), np.float32([[0.5], [2]])
    codes, cells = coder.encode_vectors(vectors), np.zeros((1, 2), int)
    assert coder.pooling.pool_codes(None, codes, cells, 1) == pytest.approx([1, 2], abs=0.01)
