import numpy as np
import pytest

from vizbow.data.transforms import OCCLUSION_GREY, warp_and_occlude


@pytest.mark.parametrize("border", ["median", "replicate"])
def test_quarter_turn_is_clockwise_and_exact(border):
    image = np.random.default_rng(0).integers(0, 256, (160, 240, 3), np.uint8)
    warped = warp_and_occlude(image, np.pi / 2, border=border)
    np.testing.assert_array_equal(warped.image, np.rot90(image, -1))
    assert warped.map_points(30, 10) == pytest.approx((150, 30))


@pytest.mark.parametrize(("angle", "scale"), [(0.4, 1), (2, 0.5), (5, 1.7)])
def test_mapped_point_is_centroid_of_warped_blob(angle, scale):
    image = np.zeros((60, 90, 3), np.uint8)
    image[16:24, 56:64] = 255
    warped = warp_and_occlude(image, angle, scale)
    intensity = warped.image[..., 0]
    y, x = (np.average(axis + 0.5, weights=intensity) for axis in np.indices(intensity.shape))
    assert warped.map_points(60, 20) == pytest.approx((x, y), abs=0.05)


def test_occlusion_covers_left_fraction_of_a_copy():
    image = np.zeros((4, 10, 3), np.uint8)
    occluded = warp_and_occlude(image, 0, occlusion=0.3).image
    assert occluded[0, :, 0].tolist() == [OCCLUSION_GREY] * 3 + [0] * 7
    assert not image.any()


@pytest.mark.parametrize(("border", "expected"), [("median", 10), ("replicate", 200)])
def test_border_mode_fills_corners(border, expected):
    image = np.full((40, 40, 3), 10, np.uint8)
    image[:, :3] = 200
    assert warp_and_occlude(image, np.pi / 4, border=border).image[0, 0, 0] == expected
