import numpy as np
import pytest
from sklearn.linear_model import Lasso

from vizbow.encoding.lasso import solve_lasso
from vizbow.vocabulary.neighbours import assign_hard


def create_correlated_vectors(count, dimension, seed):
    """Return unit vectors with positive entries, which are correlated as descriptors are."""
    vectors = np.random.default_rng(seed).random((count, dimension), np.float32) ** 3
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_orthogonal_words_shrink_each_coordinate_by_half_of_beta():
    vectors = np.float32([[0.9, -0.4, 0.1], [0, 0, 0]])
    codes = solve_lasso(vectors, np.eye(3, dtype=np.float32), 0.3)
    assert codes.starts.tolist() == [0, 2, 2]
    np.testing.assert_allclose(codes.to_dense(3)[0], [0.75, -0.25, 0], rtol=1e-6)


def test_objective_matches_scikit_learn():
    vectors, words = create_correlated_vectors(10, 64, 1), create_correlated_vectors(300, 64, 0)
    reference = Lasso(0.15 / 64, fit_intercept=False, tol=1e-8, max_iter=50_000)
    expected = reference.fit(words.T.astype(float), vectors.T).coef_

    def compute_objective(weights):
        return ((vectors - weights @ words) ** 2).sum(axis=1) + 0.3 * abs(weights).sum(axis=1)

    actual = solve_lasso(vectors, words, 0.3).to_dense(300)
    np.testing.assert_allclose(compute_objective(actual), compute_objective(expected), rtol=1e-4)


@pytest.mark.parametrize(
    ("word_count", "dimension"), [(1, 9), (5, 9), (500, 2), (500, 9), (400, 131)]
)
@pytest.mark.parametrize("beta", [0.02, 0.3, 2])
@pytest.mark.parametrize("shift", [0, 0.1])
def test_kkt_conditions_hold_with_repeated_and_zero_words(word_count, dimension, beta, shift):
    vectors = create_correlated_vectors(110, dimension, 1) - shift
    words = create_correlated_vectors(word_count, dimension, 0) - shift
    words = np.vstack([words, words[:50], -words[:5], 0 * words[:1]])
    vectors[0], vectors[1] = 0, words[0]
    weights = solve_lasso(vectors, words, beta).to_dense(len(words))
    subgradients = (vectors - weights @ words) @ words.T / (beta / 2)
    is_active = weights != 0
    assert abs(subgradients).max() < 1.01
    np.testing.assert_allclose(subgradients[is_active], np.sign(weights[is_active]), atol=0.01)


def test_code_is_independent_of_other_vectors():
    vectors, words = create_correlated_vectors(60, 40, 1), create_correlated_vectors(200, 40, 0)
    rows = [solve_lasso(vector[None], words, 0.1).to_dense(200) for vector in vectors]
    assert np.array_equal(np.vstack(rows), solve_lasso(vectors, words, 0.1).to_dense(200))
    assert solve_lasso(vectors[:0], words, 0.1).starts.tolist() == [0]


def test_hard_assignment_does_not_reuse_the_lasso_score_table():
    vectors, words = np.random.default_rng(9).random((2, 60, 8), np.float32) ** 3
    expected = ((vectors[:, None] - words) ** 2).sum(axis=2).argmin(axis=1)
    solve_lasso(vectors, words, 0.1)
    assert np.array_equal(assign_hard(vectors, words).words, expected)
