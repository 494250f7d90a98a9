import numpy as np
import pytest

from vizbow.geometry.similarity import Similarity, fit_similarity, propose_similarity


def sample_case(seed):
    rng = np.random.default_rng(seed)
    transform = Similarity(*rng.uniform([-9, -9, 0.3, 0], [9, 9, 3, 6]), mirrored=bool(seed % 2))
    return rng, transform, rng.uniform([-5, -5, 1, 0], [5, 5, 4, 6], (12, 4))


def test_mirroring_precedes_clockwise_rotation():
    transform = Similarity(10, 20, 2, np.pi / 2, mirrored=True)
    actual = transform.transform_poses(np.array([[1.0, 0, 3, 0]]))
    np.testing.assert_allclose(actual, [[10, 18, 6, 1.5 * np.pi]], atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_inverse_and_composition_equal_matrix_algebra(seed):
    _, first, _ = sample_case(seed)
    _, second, _ = sample_case(10 + seed // 2)
    a, b = (np.vstack([t.to_matrix(), [0, 0, 1]]) for t in (first, second))
    np.testing.assert_allclose(first.invert().to_matrix(), np.linalg.inv(a)[:2], atol=1e-9)
    np.testing.assert_allclose(second.compose(first).to_matrix(), (b @ a)[:2], atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_one_correspondence_determines_transform(seed):
    _, expected, poses = sample_case(seed)
    actual = propose_similarity(poses[0], expected.transform_poses(poses)[0], expected.mirrored)
    np.testing.assert_allclose(actual.to_matrix(), expected.to_matrix(), atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_fit_equals_weighted_linear_least_squares(seed):
    rng, transform, poses = sample_case(seed)
    target = transform.transform_points(poses) + rng.normal(0, 0.5, (12, 2))
    weights = rng.uniform(0, 1, 12)
    source = poses[:, 0] * (-1 if transform.mirrored else 1) + 1j * poses[:, 1]
    design = np.column_stack([source, np.ones(12)])
    roots = np.sqrt(weights)
    solution = np.linalg.lstsq(design * roots[:, None], target @ [1, 1j] * roots)[0]
    actual = fit_similarity(poses, target, weights, transform.mirrored).transform_points(poses)
    np.testing.assert_allclose(actual @ [1, 1j], design @ solution, atol=1e-8)


def test_fit_rejects_coincident_points():
    with pytest.raises(ValueError, match="2 distinct points"):
        fit_similarity(np.ones((3, 2)), np.ones((3, 2)))
