import numpy as np
import pytest

from tests.support.angles import compute_error_degrees
from vizbow.data.transforms import warp_and_occlude
from vizbow.features.dense_sift import DenseSift
from vizbow.features.patches import crop_patch, describe_patch
from vizbow.features.regions import RegionPairs


def describe_sample(image, features, count):
    for index in np.linspace(0, len(features) - 1, count).astype(int):
        patch = (float(values[index]) for values in (features.x, features.y, features.radius))
        yield index, describe_patch(image, *patch)


@pytest.mark.parametrize("grid", ["paper", "fine"])
def test_description_matches_extracted_features(photo, grid):
    upright = DenseSift(grid=grid).extract_features(photo)
    oriented = DenseSift(grid=grid, rotation_normalised=True).extract_features(photo)
    for index, actual in describe_sample(photo, upright, 15):
        assert actual.angle == pytest.approx(oriented.angle[index], abs=1e-4)
        assert actual.upright_descriptor == pytest.approx(upright.descriptors[index], abs=1e-5)
        assert actual.oriented_descriptor == pytest.approx(oriented.descriptors[index], abs=1e-4)


def test_description_matches_angle_of_region_pair(photo):
    features = RegionPairs().extract_features(photo, angles=True)
    for index, description in describe_sample(photo, features, 15):
        assert description.angle == pytest.approx(features.angle[index], abs=1e-4)


@pytest.mark.parametrize("degrees", [30, 45, 90, 160, 301])
def test_rotation_changes_only_upright_descriptor(photo, degrees):
    angle, errors, upright_cosines, oriented_cosines = np.radians(degrees), [], [], []
    warped = warp_and_occlude(photo, angle, border="replicate")
    for x, y in np.random.default_rng(0).uniform((50, 60), (190, 110), (15, 2)):
        before = describe_patch(photo, x, y, 24)
        after = describe_patch(warped.image, *warped.map_points(x, y), 24)
        errors.append(compute_error_degrees(after.angle, before.angle + angle))
        upright_cosines.append(after.upright_descriptor @ before.upright_descriptor)
        oriented_cosines.append(after.oriented_descriptor @ before.oriented_descriptor)
    assert np.median(errors) < 5
    assert np.median(oriented_cosines) > 0.95
    assert np.median(upright_cosines) < 0.85


def test_cropped_patch_is_centred_square(photo):
    expected = photo[30:70, 80:120]
    np.testing.assert_array_equal(crop_patch(photo, 100, 50, 20, size=40), expected)
    np.testing.assert_array_equal(crop_patch(photo, 100, 50, 20, np.pi / 2, 40), np.rot90(expected))


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (39, 361)])
@pytest.mark.parametrize("radius", [2.7, 16, 300])
def test_blank_image_has_zero_descriptors_at_any_point(shape, radius):
    for x, y, angle in [(-5, -5, None), (shape[1], shape[0], 1.0), (1e6, 1e6, None)]:
        description = describe_patch(np.full((*shape, 3), 77, np.uint8), x, y, radius, angle)
        assert not description.upright_descriptor.any()
        assert not description.oriented_descriptor.any()
        assert (description.patch == 77).all()
