import numpy as np
import pytest

from vizbow.encoding.saliency import Saliency
from vizbow.features.base import Features

GREEN, RED = (40, 140, 40), (220, 30, 30)


def compute_weights(image, points, **settings):
    x, y = np.array(points, np.float32).reshape(-1, 2).T
    features = Features(np.zeros((len(x), 1)), x, y, x, image.shape[1], image.shape[0])
    return Saliency(**settings).compute_weights(features, lambda compute_map: compute_map(image))


def test_foreground_colour_is_favoured_at_any_position():
    image = np.full((120, 200, 3), GREEN, np.uint8)
    image[40:80, 70:130] = image[5:25, 170:195] = RED
    points = [(100, 60), (182, 15), (50, 60)]
    centre, corner, background = compute_weights(image, points, favour_foreground=2)
    assert corner == pytest.approx(centre, rel=0.05)
    assert corner > 3 * background


def test_contrast_is_raised_to_the_given_power():
    image = np.full((128, 256, 3), 100, np.uint8)
    stripes = np.arange(128)[:, None, None] // 4 % 2
    image[:, :128] += (20 * stripes).astype(np.uint8)
    image[:, 128:] += (80 * stripes).astype(np.uint8)
    low, high = compute_weights(image, [(64, 64), (192, 64)], favour_contrast=0.5)
    assert high / low == pytest.approx(2, rel=0.03)
    assert low + high == pytest.approx(2)


@pytest.mark.parametrize("shape", [(1, 1), (39, 3620), (80, 80)])
def test_blank_image_has_uniform_weights(shape):
    image = np.zeros((*shape, 3), np.uint8)
    settings = {"favour_contrast": 1, "favour_foreground": 8}
    assert compute_weights(image, [(0, 0), shape[::-1]], **settings) == pytest.approx([1, 1])
    assert not len(compute_weights(image, [], **settings))
