import math

import numpy as np
import pytest

from tests.support.drawings import load_catalogue, load_split, select_test_items
from vizbow.data.loader import open_collection
from vizbow.data.synthetic.objects import TruePose, composite_drawing, get_true_pose
from vizbow.data.synthetic.painter import Painter, create_ellipse


def test_set_has_a_split_and_no_near_duplicates():
    collection = open_collection("objects")
    assert (collection.classes, collection.notes) == (("bicycle", "car", "face", "house"), ())
    assert tuple(map(len, load_split())) == (48, 0, 48)
    quadrants = {get_true_pose(item).angle // 90 for item in load_split().test}
    assert quadrants == {0, 1, 2, 3}
    assert get_true_pose(open_collection("samples").items[0]) is None


def test_drawing_is_composited_at_its_true_pose():
    painter = Painter()
    painter.fill_shape(create_ellipse(80, 50, 5), "#ff0000")
    pose = TruePose(100.25, 90.5, 150, 60)
    image = composite_drawing(np.zeros((200, 200, 3), np.uint8), painter.pixels, pose)
    y, x = np.nonzero((image[..., 0] > 128) & (image[..., 1] < 128))
    expected = pose.x + 45 * math.cos(math.pi / 3), pose.y + 45 * math.sin(math.pi / 3)
    assert (x.mean() + 0.5, y.mean() + 0.5) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("label", ["bicycle", "car", "face", "house"])
def test_detector_recovers_the_true_poses_of_unseen_images(label):
    relative_scales, angle_errors = [], []
    for item in select_test_items(label, 6):
        (detection,), pose = load_catalogue().find_objects(item, label), get_true_pose(item)
        assert math.hypot(detection.x - pose.x, detection.y - pose.y) < 0.06 * pose.size
        angle_error = math.remainder(detection.angle - pose.angle, 360)
        angle_errors.append(-angle_error if detection.mirrored else angle_error)
        relative_scales.append(detection.transform.scale / pose.size)
    # The upright training images are within ±2°.
    assert abs(np.mean(angle_errors)) < 3
    assert np.ptp(angle_errors) < 5
    assert max(relative_scales) / min(relative_scales) < 1.1
