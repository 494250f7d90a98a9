import numpy as np
import pytest
from scipy.ndimage import convolve1d, gaussian_filter

from tests.support.angles import compute_error_degrees, create_ramp
from vizbow.features.dense_sift import DenseSift
from vizbow.features.orientation import compute_orientation_histograms, find_dominant_angles
from vizbow.features.patches import describe_patch


def test_histograms_match_reference_formula():
    level = np.random.default_rng(0).uniform(0, 255, (40, 50)).astype(np.float32)
    dy, dx = np.gradient(gaussian_filter(level.astype(float), 1, radius=3))
    y, x = np.indices(level.shape)
    rows, columns = np.array([14, 25]), np.array([31, 14])
    offsets = [np.angle((dx + 1j * dy) * np.exp(-1j * np.radians(10 * b)), True) for b in range(36)]
    histograms = compute_orientation_histograms(level, rows, columns)
    for histogram, row, column in zip(histograms, rows, columns, strict=True):
        distance = np.hypot(y - row, x - column)
        weight = np.hypot(dx, dy) * np.exp(-(distance**2) / 32) * (distance <= 8)
        votes = (weight * np.maximum(0, 1 - np.abs(offsets) / 10)).sum(axis=(1, 2))
        expected = convolve1d(votes, np.array([1, 6, 15, 20, 15, 6, 1]) / 64, mode="wrap")
        np.testing.assert_allclose(histogram, expected, rtol=1e-3)


@pytest.mark.parametrize("degrees", [0, 3, 127, 352, 357, 359.99999])
def test_peak_interpolation_wraps_around(degrees):
    parabola = 4e4 - compute_error_degrees(np.radians(np.arange(36) * 10), np.radians(degrees)) ** 2
    (angle,) = find_dominant_angles(parabola[None].astype(np.float32))
    assert compute_error_degrees(angle, np.radians(degrees)) < 0.01
    assert 0 <= float(angle) < 2 * np.pi


def test_empty_histogram_has_angle_zero():
    assert find_dominant_angles(np.zeros((1, 36), np.float32)) == [0]


@pytest.mark.parametrize("degrees", [0, 17, 90, 133, 200, 271, 355])
def test_dominant_angle_of_ramp_is_gradient_direction(degrees):
    angles = DenseSift().extract_features(create_ramp(degrees), angles=True).angle
    assert compute_error_degrees(angles, np.radians(degrees)).max() < 2


def test_oriented_descriptor_is_zero_without_dominant_angle():
    image = np.zeros((48, 48, 3), np.uint8)
    image[6:8, 6:8] = 255  # in a corner of the central patch
    description = describe_patch(image, 25, 25, 16)
    assert description.upright_descriptor.any() and not description.oriented_descriptor.any()
    upright = DenseSift().extract_features(image)
    oriented = DenseSift(rotation_normalised=True).extract_features(image)
    assert upright.descriptors[4].any() and not oriented.descriptors[4].any()
    assert oriented.descriptors[0].any()
