import cv2
import numpy as np
import pytest

from vizbow.features.curvature import (
    Curvature,
    compute_negative_curvature,
    compute_positive_curvature,
)


@pytest.mark.parametrize("degrees", [10, 45, 90, 150])
def test_dark_line_has_positive_curvature_along_its_normal(degrees):
    y, x = np.mgrid[-5:6, -5:6]
    distance = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    plane = (1.5 * distance**2).astype(np.float32)
    magnitude, direction = compute_positive_curvature(plane)
    assert magnitude[5, 5] == pytest.approx(2 * 3, rel=1e-3)
    assert 180 * direction[5, 5] == pytest.approx(degrees, abs=0.3)
    assert compute_negative_curvature(plane)[0][5, 5] == pytest.approx(0, abs=1e-3)


def test_inverting_image_swaps_descriptor_halves():
    image = np.full((80, 80, 3), 200, np.uint8)
    cv2.circle(image, (40, 40), 15, (0, 0, 0))
    original = Curvature().extract_features(image).descriptors
    inverted = Curvature().extract_features(255 - image).descriptors
    assert original.any()
    assert original == pytest.approx(np.roll(inverted, 128, axis=1), abs=1e-3)
