from dataclasses import replace

import numpy as np
import pytest

from vizbow.constellations.objects.calibration import compute_threshold, fit_null_distribution
from vizbow.constellations.objects.detection import detect_objects
from vizbow.constellations.objects.learning import learn_object_model
from vizbow.constellations.objects.model import ObjectModel
from vizbow.geometry.similarity import Similarity


def test_only_object_classes_are_stable(model):
    assert model.is_stable.tolist() == [True, True, False]


def test_instances_have_their_true_poses(model, training_set):
    instances = model.get_instances(0)
    assert len(instances) == 12
    for index, actual in instances:
        expected = training_set[2][index]
        assert actual.mirrored == expected.mirrored
        assert np.cos(actual.angle - expected.angle) > 0.99
        assert np.hypot(actual.x - expected.x, actual.y - expected.y) < 20


def test_model_is_independent_of_image_and_class_order(generator, training_set, model):
    images, labels, _ = training_set
    permuted = learn_object_model(images[::-1], 2 - labels[::-1], generator.centres)
    for label in range(3):
        [index] = permuted.get_constellation_indices(2 - label)
        np.testing.assert_equal(vars(permuted.get_parts(index)), vars(model.get_parts(label)))
        assert permuted.null_locations[index] == model.null_locations[label]


def test_model_round_trips_without_pickle(model, tmp_path):
    np.savez(tmp_path / "model.npz", allow_pickle=False, **vars(model))
    with np.load(tmp_path / "model.npz") as arrays:
        np.testing.assert_equal(vars(ObjectModel(**arrays)), vars(model))


def test_eight_photos_of_single_class_suffice(generator):
    rng = np.random.default_rng(3)
    photos, _ = generator.create_photos(rng, 2, 9)
    model = learn_object_model(photos[:8], np.zeros(8, int), generator.centres)
    assert detect_objects(model, photos[8])[0].present
    assert not detect_objects(model, generator.create_scene(rng))[0].present


def test_second_view_is_learned(generator):
    rng = np.random.default_rng(4)
    photos = generator.create_photos(rng, 0, 12)[0] + generator.create_photos(rng, 1, 8)[0]
    model = learn_object_model(photos, np.zeros(20, int), generator.centres)
    for view in range(2):
        [detection] = detect_objects(
            model, generator.create_scene(rng, [(view, Similarity(200, 200))])
        )
        assert (detection.present, detection.view_index) == (True, view)


def test_copies_of_one_image_give_no_constellation(generator, training_set):
    model = learn_object_model([training_set[0][0]] * 5, np.zeros(5, int), generator.centres)
    assert (model.constellation_count, model.is_stable.tolist()) == (0, [False])


def test_threshold_gives_requested_rate_on_larger_images():
    rng = np.random.default_rng(5)
    null = fit_null_distribution(rng.gumbel(20, 5, 4000), np.full(4000, 1000))
    larger = rng.gumbel(20, 5, (4000, 3)).max(axis=1)
    scores = np.array([null.standardise_score(score, 3000) for score in larger])
    assert np.mean(scores > compute_threshold(0.1, 1)) == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("keypoint_count", [0, 1, 3, 150])
@pytest.mark.parametrize("image_count", [1, 2, 3, 5])
def test_degenerate_class_is_unstable_and_harmless(
    generator, training_set, image_count, keypoint_count
):
    rows = slice(keypoint_count)
    degenerate = [
        replace(i, poses=i.poses[rows], descriptors=i.descriptors[rows], words=i.words[rows])
        for i in training_set[0][-image_count:]
    ]
    labels = np.repeat([0, 1], [6, image_count])
    model = learn_object_model(training_set[0][:6] + degenerate, labels, generator.centres)
    assert model.is_stable.tolist() == [True, False]
    assert all(np.isfinite(array).all() for array in vars(model).values())
    assert [d.class_index for d in detect_objects(model, training_set[0][7]) if d.present] == [0]
