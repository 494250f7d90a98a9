"""Plugin functions and files for tests."""

import numpy as np
import pytest

from vizbow.plugins.registration import list_plugins, remove_plugin

PLUGIN_SOURCE = """
import numpy as np
import vizbow

STEP = 24


@vizbow.register_extractor("pixels")
def extract_pixels(image):
    y, x = np.mgrid[8 : image.shape[0] - 8 : STEP, 8 : image.shape[1] - 8 : STEP].reshape(2, -1)
    return np.column_stack([x, y, np.full(len(x), 8), np.zeros(len(x))]), image[y, x]


@vizbow.register_coder("nearest-word")
def encode_nearest(vectors, words):
    distances = ((vectors[:, None] - words) ** 2).sum(axis=2)
    return np.eye(len(words))[distances.argmin(axis=1)]
"""


@pytest.fixture(autouse=True)
def remove_plugins():
    yield
    for plugin in list_plugins():
        remove_plugin(plugin)


def extract_pixels(image):
    y, x = np.mgrid[4 : image.shape[0] : 8, 4 : image.shape[1] : 8].reshape(2, -1)
    return np.column_stack([x, y, np.full(len(x), 4), np.full(len(x), -90)]), image[y, x]


def create_images(count=8):
    """Return noisy images that are alternately reddish and bluish, and their labels."""
    images = np.random.default_rng(0).integers(0, 128, (count, 64, 64, 3), np.uint8)
    images[::2, ..., 0] += 127
    images[1::2, ..., 2] += 127
    return list(images), ["red", "blue"] * (count // 2)
