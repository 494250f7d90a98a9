import numpy as np
import pytest

from vizbow.features.dense_sift import DenseSift
from vizbow.features.grid import create_grid
from vizbow.features.scale_space import ScaleSpace, convert_to_level_indices


@pytest.mark.parametrize("radius", [4, 8, 12, 16, 24, 40])
def test_level_preserves_positions(radius):
    plane = np.tile(np.arange(400, dtype=np.float32) + 0.5, (100, 1))
    x, pixel_size = np.array([100.0, 233.0, 301.5]), radius / 8
    level = ScaleSpace(plane).compute_level(radius)
    actual = level[convert_to_level_indices(50, radius), convert_to_level_indices(x, radius)]
    np.testing.assert_allclose(actual, (x // pixel_size + 0.5) * pixel_size, atol=1e-2)


def test_paper_grid_has_published_radii_and_steps():
    features = DenseSift().extract_features(np.zeros((500, 667, 3), np.uint8))
    for radius, step in [(16, 8), (24, 14), (32, 20), (40, 26)]:
        x, y = (np.unique(values[features.radius == radius]) for values in (features.x, features.y))
        assert (len(x), len(y)) == ((667 - 2 * radius) // step + 1, (500 - 2 * radius) // step + 1)
        assert np.diff(x).mean() == pytest.approx(step, rel=0.01)
        assert (x[0] + x[-1]) / 2 == pytest.approx(667 / 2, abs=radius / 16)


@pytest.mark.parametrize("size", [(250, 250), (500, 375), (1024, 768)])
def test_fine_grid_patch_count_is_independent_of_image_size(size):
    assert 10_000 < sum(map(len, create_grid("fine", *size))) < 20_000


def test_relative_patch_size_scales_with_image():
    small, large = (create_grid("fine", 4 * height, height, 3000, 0.05) for height in (200, 400))
    assert [scale.radius for scale in small] == [10, 15, 20, 30, 40]
    assert [scale.radius for scale in large] == [20, 30, 40, 60, 80]
    assert 2000 < sum(map(len, small)) == sum(map(len, large)) <= 3000
