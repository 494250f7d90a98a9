import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from tests.support.angles import create_ramp
from vizbow.features.colour_spaces import convert_to_grey
from vizbow.features.dense_sift import DenseSift
from vizbow.features.gradients import compute_gradients
from vizbow.features.opponent_sift import OpponentSift
from vizbow.features.patches import describe_patch
from vizbow.features.scale_space import ScaleSpace, convert_to_level_indices


def compute_reference_sift(level, row, column, angle):
    """Compute one descriptor, bin by bin, from a patch sampled along its own axes."""
    v, u = np.mgrid[-10:11, -10:11]
    x = column + u * np.cos(angle) - v * np.sin(angle)
    y = row + u * np.sin(angle) + v * np.cos(angle)
    dy, dx = np.gradient(map_coordinates(level.astype(float), [y, x], order=1, mode="nearest"))
    histogram = np.zeros((4, 4, 8))
    for i, j, b in np.ndindex(4, 4, 8):
        cell_v, cell_u = 4 * i - 6, 4 * j - 6
        tent = np.maximum(0, 4 - abs(v - cell_v)) * np.maximum(0, 4 - abs(u - cell_u))
        angle_offset = np.abs(np.angle((dx + 1j * dy) * np.exp(-1j * b * np.pi / 4)))
        bin_weight = np.maximum(0, 1 - angle_offset / (np.pi / 4))
        window = np.exp(-(cell_u**2 + cell_v**2) / (2 * 8**2))
        histogram[i, j, b] = window * (np.hypot(dx, dy) * tent * bin_weight).sum()
    clipped = np.minimum(histogram.ravel() / np.linalg.norm(histogram), 0.2)
    return clipped / np.linalg.norm(clipped)


def test_gradients_match_atan2():
    plane = np.random.default_rng(0).uniform(0, 255, (40, 70)).astype(np.float32)
    magnitude, direction = compute_gradients(plane)
    dy, dx = np.gradient(plane)
    actual = magnitude * np.exp(2j * np.pi * direction)
    np.testing.assert_allclose(actual[1:-1, 1:-1], (dx + 1j * dy)[1:-1, 1:-1], rtol=2e-4)
    assert direction.min() >= 0 and direction.max() <= 1


@pytest.mark.parametrize("grid", ["paper", "fine"])
@pytest.mark.parametrize("is_oriented", [False, True])
def test_descriptors_match_reference_formula(grid, is_oriented):
    rng = np.random.default_rng(1)
    image = cv2.blur(rng.integers(0, 256, (131, 203, 3), np.uint8), (3, 3))
    features = DenseSift(grid=grid, rotation_normalised=is_oriented).extract_features(image)
    scale_space = ScaleSpace(convert_to_grey(image))
    for index in [0, len(features) - 1, *rng.choice(len(features), 20)]:
        radius, angle = float(features.radius[index]), features.angle[index] if is_oriented else 0
        row, column = convert_to_level_indices([features.y[index], features.x[index]], radius)
        expected = compute_reference_sift(scale_space.compute_level(radius), row, column, angle)
        np.testing.assert_allclose(features.descriptors[index], expected, atol=5e-4)


@pytest.mark.parametrize("direction", range(8))
def test_ramp_fills_bin_of_its_gradient_direction(direction):
    descriptors = DenseSift().extract_features(create_ramp(45 * direction)).descriptors
    assert (descriptors.reshape(-1, 8).argmax(axis=1) == direction).all()


def test_cells_are_in_row_major_order():
    image = np.zeros((64, 64, 3), np.uint8)
    image[18:24, 42:48] = 255
    cells = describe_patch(image, 32, 32, 16).upright_descriptor.reshape(4, 4, 8).sum(axis=2)
    assert np.unravel_index(cells.argmax(), (4, 4)) == (0, 3)


def test_descriptors_are_invariant_to_brightness_and_contrast(photo):
    image = np.dstack([photo[..., 1] // 3] * 3)
    expected = DenseSift().extract_features(image).descriptors
    actual = DenseSift().extract_features(image * 2 + 50).descriptors
    is_textured = expected.any(axis=1)
    assert is_textured.mean() > 0.8
    np.testing.assert_allclose(actual[is_textured], expected[is_textured], atol=1e-3)


def test_descriptor_is_invariant_to_doubling_image_and_radius(photo):
    doubled = photo.repeat(2, axis=0).repeat(2, axis=1)
    small, large = describe_patch(photo, 101, 77, 20), describe_patch(doubled, 202, 154, 40)
    np.testing.assert_allclose(large.upright_descriptor, small.upright_descriptor, atol=1e-5)


@pytest.mark.parametrize("extractor", [DenseSift(), OpponentSift()], ids=["grey", "opponent"])
def test_flat_threshold_rejects_noise_but_not_weak_edge(extractor):
    image = np.full((64, 64, 3), 100, np.uint8)
    image[20, 30] = image[41, 12] = 101
    assert not extractor.extract_features(image).descriptors.any()
    image[:, 32:] = 104
    norms = np.linalg.norm(extractor.extract_features(image).descriptors, axis=1)
    assert norms.max() == pytest.approx(1)


def test_opponent_sift_responds_to_edge_of_equal_intensity():
    image = np.zeros((32, 32, 3), np.uint8)
    image[:, :16], image[:, 16:] = (50, 150, 100), (150, 50, 100)
    planes = OpponentSift().extract_features(image).descriptors.reshape(3, 16, 8)
    assert np.linalg.norm(planes[0, :, 0]) == pytest.approx(1)
    assert not planes[1:].any()


def test_opponent_sift_of_grey_image_equals_grey_sift(photo):
    image = np.dstack([photo[..., 1]] * 3)
    expected = DenseSift().extract_features(image).descriptors
    actual = OpponentSift().extract_features(image).descriptors
    is_textured = expected.any(axis=1)
    np.testing.assert_allclose(actual[is_textured, 256:], expected[is_textured], atol=1e-3)
    assert not actual[:, :256].any()


def test_joint_planes_do_not_amplify_weak_chroma():
    rng = np.random.default_rng(0)
    grey, tint = rng.integers(0, 220, (64, 64, 1)), rng.integers(0, 20, (64, 64, 3))
    image = (grey + tint).astype(np.uint8)

    def compute_chroma_energy(joint_planes):
        descriptors = OpponentSift(joint_planes=joint_planes).extract_features(image).descriptors
        return np.sum(descriptors[:, :256] ** 2, axis=1).mean()

    assert compute_chroma_energy(False) == pytest.approx(2 / 3, abs=0.01)
    assert compute_chroma_energy(True) < 0.05
