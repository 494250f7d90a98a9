"""Small and thin images get enough features, and ordinary photos keep their size."""

import numpy as np
import pytest
from PIL import Image

from vizbow import ImageClassifier
from vizbow.data.collection import Item
from vizbow.data.image_io import compute_reduced_size
from vizbow.pipeline.scaling import ImageScaling, learn_max_side
from vizbow.pipeline.working_image import WorkingImage
from vizbow.recipe.presets import FEATURED_PRESETS, get_preset


@pytest.mark.parametrize(
    ("size", "scaling", "expected"),
    [
        ((28, 28), ImageScaling(320), (96, 96)),
        ((20, 40), ImageScaling(320), (96, 192)),
        ((20, 40), ImageScaling(100), (50, 100)),
        ((4000, 200), ImageScaling(320), (1280, 64)),
        ((200, 4000), ImageScaling(1024), (64, 1280)),
        ((100_000, 1), ImageScaling(320), (4096, 64)),
        ((28, 28), ImageScaling(320, is_legacy=True), (28, 28)),
        ((4000, 200), ImageScaling(320, is_legacy=True), (320, 16)),
    ],
)
def test_working_size_has_known_values(size, scaling, expected):
    assert scaling.compute_size(size) == expected


def test_ordinary_photos_are_only_reduced():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        short_side, max_side = rng.integers(64, 3000), int(rng.integers(1, 1025))
        size = int(short_side * rng.uniform(1, 4)), int(short_side)
        assert ImageScaling(max_side).compute_size(size) == compute_reduced_size(size, max_side)


def test_learned_side_grows_only_if_most_images_are_small():
    assert learn_max_side([(28, 28)] * 10) == 96
    assert learn_max_side([(100, 25)] * 10) == 384
    assert learn_max_side([(192, 50)] * 4 + [(192, 144)] * 6) == 192


@pytest.mark.parametrize("size", [(2, 2), (28, 28), (32, 32), (4000, 200), (30, 900), (5000, 3)])
def test_small_or_thin_image_has_16_features_and_a_matching_mirror(size):
    item = Item.from_pixels(np.random.default_rng(0).integers(0, 256, size[::-1], np.uint8))
    image = WorkingImage(item, ImageScaling(320))
    features = image.extract_features(get_preset("scc").channels[0].stages)
    assert len(features) >= 16
    assert image.pixels.shape[:2] == (features.height, features.width)
    assert (image.create_mirror_image().pixels == image.pixels[:, ::-1]).all()


def draw_shapes(seed):
    """Return 28-pixel images of rings and crosses at random positions, and their labels."""
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:28, :28]
    images = []
    for index in range(16):
        dx, dy = abs(x - rng.integers(12, 17)), abs(y - rng.integers(12, 17))
        ring = abs(np.hypot(dx, dy) - 7) < 1.5
        cross = (np.minimum(dx, dy) < 2) & (np.maximum(dx, dy) < 9)
        shape = 200 * (ring if index % 2 else cross) + rng.integers(0, 20, x.shape)
        images.append(Image.fromarray(shape.astype(np.uint8)))
    return images, np.arange(16) % 2


@pytest.mark.parametrize("name", FEATURED_PRESETS)
def test_28_pixel_shapes_are_recognized(name):
    classifier = ImageClassifier(name, words=16).fit(*draw_shapes(0))
    assert classifier.score(*draw_shapes(1)) >= 0.85
