import numpy as np
import pytest

from tests.support.coded_images import compute_reference_cell_weight, create_random_image
from vizbow.geometry.pose_bins import CELL_COUNT
from vizbow.geometry.poses import compute_cell_weight, get_feature_poses, get_pose


@pytest.mark.parametrize(("anchor", "part"), [(4, 5), (5, 4), (6, 9), (10, 13)])
def test_cell_weights_match_reference_formula(anchor, part):
    features, _ = create_random_image(0)
    poses, cells = get_feature_poses(features), range(CELL_COUNT)
    actual = [compute_cell_weight(get_pose(poses, anchor), get_pose(poses, part), c) for c in cells]
    expected = [compute_reference_cell_weight(features, anchor, part, cell) for cell in cells]
    assert actual == pytest.approx(expected, abs=1e-4)
    assert np.sum(actual) == pytest.approx(1, abs=1e-4)
