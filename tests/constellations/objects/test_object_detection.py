from dataclasses import replace

import numpy as np
import pytest

from vizbow.constellations.objects.detection import compute_centre_votes, detect_objects
from vizbow.constellations.objects.encoding import compute_keypoint_shares, encode_detections
from vizbow.constellations.objects.frame import find_upright_rotation
from vizbow.geometry.similarity import Similarity


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def assert_pose(detection, expected):
    assert detection.present
    assert detection.mirrored == expected.mirrored
    assert np.hypot(detection.x - expected.x, detection.y - expected.y) < 20 * expected.scale
    assert np.cos(np.radians(detection.angle) - expected.angle) > np.cos(np.radians(5))
    assert detection.scale == pytest.approx(expected.scale, rel=0.15)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("scale", "angle"), [(0.3, 1), (1, 0), (1, 3.5), (3, 5)])
def test_pose_is_recovered(generator, model, rng, scale, angle, mirrored):
    expected = Similarity(380, 420, scale, angle, mirrored)
    best, *others = detect_objects(model, generator.create_scene(rng, [(1, expected)], 800))
    assert best.class_index == 1
    assert_pose(best, expected)
    corners = expected.transform_points(np.array([[-100, -60], [100, -60], [100, 60], [-100, 60]]))
    assert np.abs(best.corners - corners).max() < 30 * scale
    assert sorted((d.class_index, d.present) for d in others) == [(0, False), (2, False)]


def test_search_for_small_objects_ignores_large_ones(generator, model, rng):
    small, large = Similarity(150, 150, 0.35, 1), Similarity(500, 500, 1, 2)
    scene = generator.create_scene(rng, [(0, small), (1, large)], 800)
    (detection,) = (d for d in detect_objects(model, scene, small_only=True) if d.present)
    assert detection.class_index == 0
    assert_pose(detection, small)


def test_tilted_instances_do_not_shift_the_upright_direction(model):
    degrees = [179, 180, -180, -179, 180, 163, 165, 162, 90]
    transforms = [Similarity(angle=np.radians(angle)) for angle in degrees]
    rotation = find_upright_rotation(model.get_parts(0), transforms)
    assert np.cos(rotation.angle - np.pi) > np.cos(np.radians(1))


def test_object_with_half_of_its_keypoints_is_found(generator, model, rng):
    expected = Similarity(200, 200, 1, 2)
    scene = generator.create_scene(rng, [(0, expected)], visible_fraction=0.5)
    assert_pose(detect_objects(model, scene)[0], expected)


def test_each_instance_is_reported_once(generator, model, rng):
    instances = [
        (0, Similarity(150, 150)),
        (1, Similarity(400, 600, 1, 1)),
        (0, Similarity(650, 200, 1, 4)),
    ]
    detections = detect_objects(model, generator.create_scene(rng, instances, 800))
    present = sorted((d for d in detections if d.present), key=lambda d: d.x)
    for detection, (label, expected) in zip(present, instances, strict=True):
        assert detection.class_index == label
        assert_pose(detection, expected)


def test_clutter_and_unknown_objects_are_rarely_reported(generator, model, rng):
    scenes = [generator.create_scene(rng, [(2, Similarity(200, 200))]) for _ in range(30)]
    assert sum(any(d.present for d in detect_objects(model, scene)) for scene in scenes) <= 2


def test_image_without_keypoints_lists_every_class_as_absent(generator, model, rng):
    scene = generator.create_scene(rng)
    scene = replace(
        scene, poses=scene.poses[:0], descriptors=scene.descriptors[:0], words=scene.words[:0]
    )
    detections = detect_objects(model, scene)
    assert [d.present for d in detections] == [False] * 3
    assert not encode_detections(detections, 3).any()


def test_restricted_detection_pairs_strongest_parts_with_their_keypoints(generator, model, rng):
    scene = generator.create_scene(rng, [(0, Similarity(200, 200, 1, 1))])
    [detection] = detect_objects(model, scene, class_indices=[0], max_part_count=10)
    assert len(detection.part_indices) >= 5
    assert detection.part_indices.max() < 10
    predicted = detection.transform.transform_points(model.get_parts(0).poses)
    errors = predicted[detection.part_indices] - scene.poses[detection.keypoint_indices, :2]
    assert np.abs(errors).max() < 10


def test_votes_concentrate_on_centre(generator, model, rng):
    scene = generator.create_scene(rng, [(0, Similarity(120, 280, 1, 1))])
    votes, weights, _, _ = compute_centre_votes(model, scene, 0)
    assert weights[np.hypot(votes[:, 0] - 120, votes[:, 1] - 280) < 30].sum() > weights.sum() / 3


def test_encoding_is_attributed_to_object_keypoints(generator, model, rng):
    scene = generator.create_scene(rng, [(1, Similarity(200, 200))])
    detections = detect_objects(model, scene)
    shares = compute_keypoint_shares(detections, 3, len(scene.poses))
    np.testing.assert_allclose(shares.sum(axis=0), 1, atol=1e-6)
    np.testing.assert_allclose(encode_detections(detections, 3), [0, 1, 0], atol=1e-3)
    assert shares.min() >= 0
    assert shares[150:, 1].sum() > 0.9


def test_rotated_constellation_shifts_detected_and_instance_angles(generator, model, rng):
    rotated = model.rotate_constellation(0, np.pi / 2)
    scene = generator.create_scene(rng, [(0, Similarity(200, 200, 1, 2))])
    assert_pose(detect_objects(rotated, scene)[0], Similarity(200, 200, 1, 2 - np.pi / 2))
    np.testing.assert_allclose(rotated.outline_sizes[0], model.outline_sizes[0, ::-1], rtol=1e-4)
    before, after = (
        m.get_instances(0)[0][1].transform_points(m.get_parts(0).poses) for m in (model, rotated)
    )
    np.testing.assert_allclose(after, before, atol=1e-3)
