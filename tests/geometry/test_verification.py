import numpy as np
import pytest

from vizbow.geometry.similarity import Similarity
from vizbow.geometry.verification import is_plausible, project_points, verify_matches

CORNERS = np.array([[0.0, 0], [400, 0], [400, 400], [0, 400]])


def create_keypoints(generator, count):
    return generator.uniform((0, 0, 8, 0), (400, 400, 40, 6.28), (count, 4)).astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_transform_is_recovered_among_outliers(seed):
    generator = np.random.default_rng(seed)
    transform = Similarity(*generator.uniform((0, 0, 0.5, 0), (200, 200, 2, 6.28)))
    source, target = create_keypoints(generator, 200), create_keypoints(generator, 200)
    target[::8] = transform.transform_poses(source[::8])
    homography, inliers = verify_matches(source, target, (1.0, 1.0), CORNERS)
    assert len(inliers) >= 22 and not (inliers % 8).any()
    expected = transform.transform_points(CORNERS)
    np.testing.assert_allclose(project_points(homography, CORNERS), expected, atol=1)


@pytest.mark.parametrize("seed", range(5))
def test_random_matches_are_rejected(seed):
    generator = np.random.default_rng(seed)
    source, target = create_keypoints(generator, 600), create_keypoints(generator, 600)
    assert verify_matches(source, target, (1.0, 1.0), CORNERS) is None


def test_repeated_matches_count_once():
    keypoints = np.tile(create_keypoints(np.random.default_rng(0), 5), (10, 1))
    assert verify_matches(keypoints, keypoints, (1.0, 1.0), CORNERS) is None


def test_mirrored_flattened_and_folded_regions_are_implausible():
    assert is_plausible(np.eye(3), CORNERS) and is_plausible(-np.eye(3), CORNERS)
    folding = np.array([[1, 0, 0], [0, 1, 0], [-0.005, 0, 1]])
    for homography in np.diag([-1.0, 1, 1]), np.diag([1, 0.1, 1]), np.diag([1.0, 0, 1]), folding:
        assert not is_plausible(homography, CORNERS)
