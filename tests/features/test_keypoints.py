import cv2
import numpy as np

from tests.support.angles import compute_error_degrees
from vizbow.features import keypoints
from vizbow.features.patches import describe_patch

detect_keypoints = keypoints.SiftKeypoints().extract_features


def test_blob_is_detected_at_its_centre_and_scale():
    y, x = np.indices((128, 128)) + 0.5
    blob = 255 * np.exp(-((x - 50.5) ** 2 + (y - 70.5) ** 2) / (2 * 5**2))
    features = detect_keypoints(np.dstack([blob.astype(np.uint8)] * 3))
    np.testing.assert_allclose([features.x[0], features.y[0]], [50.5, 70.5], atol=0.15)
    np.testing.assert_allclose(features.radius[0], 6 * 5, rtol=0.15)


def test_angles_and_descriptor_layout_match_dense_sift(photo):
    features, blurred = detect_keypoints(photo), cv2.GaussianBlur(photo, (0, 0), 2)
    attributes = np.column_stack([features.x, features.y, features.radius, features.angle])
    errors, cosines = [], []
    for index in np.flatnonzero((features.radius > 10) & (features.radius < 16))[:25]:
        keypoint = attributes[index].tolist()
        peak_angle = np.radians(10 * describe_patch(photo, *keypoint).histogram.argmax())
        errors.append(compute_error_degrees(peak_angle, features.angle[index]))
        descriptor = describe_patch(blurred, *keypoint).oriented_descriptor
        cosines.append(descriptor @ features.descriptors[index])
    assert np.median(errors) < 10
    assert np.median(cosines) > 0.95


def test_keypoints_are_covariant_with_quarter_turn(photo):
    original, rotated = detect_keypoints(photo), detect_keypoints(np.rot90(photo, -1))
    matched = rotated.select((original.descriptors @ rotated.descriptors.T).argmax(axis=1))
    assert np.median(np.hypot(matched.x - (160 - original.y), matched.y - original.x)) < 0.2
    assert np.median(compute_error_degrees(matched.angle, original.angle + np.pi / 2)) < 2


def test_limit_keeps_strongest_keypoints_in_order(photo, monkeypatch):
    unlimited = detect_keypoints(photo)
    monkeypatch.setattr(keypoints.SiftKeypoints, "max_keypoints", 25)
    assert len(unlimited) > 25
    np.testing.assert_array_equal(detect_keypoints(photo).descriptors, unlimited.descriptors[:25])
