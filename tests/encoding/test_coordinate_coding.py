import numpy as np
import pytest

from vizbow.encoding.coordinate_coding import CoordinateCoding
from vizbow.features.base import Features
from vizbow.vocabulary.projection import Projection


@pytest.mark.parametrize("alpha", [0, 0.3, 0.764, 1])
def test_augmented_distances_follow_equation_6(alpha):
    appearance = np.random.default_rng(0).random((2, 16), np.float32)
    cues = {"x": np.float32([0.1, 0.9]), "y": np.float32([0.5, 0.2])}
    first, second = CoordinateCoding(("x", "y"), alpha).augment_vectors(appearance, cues)
    appearance_distance = np.sum((appearance[0] - appearance[1]) ** 2)
    position_distance = (0.8 / 2) ** 2 + (0.3 / 2) ** 2
    expected = (1 - alpha) * appearance_distance + alpha * position_distance
    assert np.sum((first - second) ** 2) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("wrap_angles", "expected"), [(True, np.sin(np.pi / 180)), (False, 358 / 360)]
)
def test_1_and_359_degrees_are_close_only_when_angles_wrap(wrap_angles, expected):
    coding = CoordinateCoding(("angle",), wrap_angles=wrap_angles)
    first, second = coding.compute_coordinates({"angle": np.float32([1, 359]) / 360})
    assert np.linalg.norm(first - second) == pytest.approx(expected, rel=1e-3)
    assert len(first) == coding.cue_dimension


@pytest.mark.parametrize("feature_count", [0, 5, 4100])
def test_blocked_vectors_match_unblocked_ones_and_can_be_rescaled(feature_count):
    rng = np.random.default_rng(1)
    x, y = rng.random((2, feature_count), np.float32)
    features = Features(rng.random((feature_count, 4), np.float32), x, y, x, 1, 1)
    coding = CoordinateCoding(("x", "polar-angle"), 0.3)
    vectors, cues = coding.create_vectors(features, Projection())
    assert np.array_equal(vectors, coding.augment_vectors(features.descriptors, cues))
    expected = CoordinateCoding(coding.coded, 0.9).augment_vectors(features.descriptors, cues)
    rescaled = vectors * np.sqrt(coding.compute_squared_scales(0.9, 7))
    np.testing.assert_allclose(rescaled, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("coded", "expected"),
    [((), {"alpha", "wrap_angles"}), (("x",), {"wrap_angles"}), (("polar-angle",), set())],
)
def test_inactive_settings_depend_on_the_coded_cues(coded, expected):
    assert CoordinateCoding(coded).find_inactive_settings().keys() == expected
