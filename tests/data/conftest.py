import cv2
import numpy as np
import pytest
from PIL import Image

from vizbow.data.loader import open_collection


def _create_pixels(seed, width=48, height=32):
    coarse = np.random.default_rng(seed).integers(40, 215, (3, 4, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)


def _save_image(path, seed, **size):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(_create_pixels(seed, **size)).save(path, "PNG")
    return path


@pytest.fixture
def create_pixels():
    """Return a function that creates a smooth, asymmetric colour image from a seed."""
    return _create_pixels


@pytest.fixture
def save_image():
    """Return a function that writes such an image as PNG, under any extension."""
    return _save_image


@pytest.fixture
def clean_directory(tmp_path):
    """A directory of three classes with four images each."""
    root = tmp_path / "clean"
    for number, label in enumerate(["001", "café", "dog"]):
        for index in range(4):
            _save_image(root / label / f"{index}.png", 10 * number + index)
    return root


@pytest.fixture
def get_records():
    """Return a function that lists the location-independent fields of each item."""
    return lambda collection: [(i.name, i.digest, i.label, i.part) for i in collection.items]


@pytest.fixture
def open_tree(tmp_path, save_image):
    """Write two images into each directory, and open the result."""

    def open_directories(*directories):
        for index, directory in enumerate(directories):
            for number in range(2):
                save_image(tmp_path / "data" / directory / f"{number}.png", 2 * index + number)
        return open_collection(tmp_path / "data")

    return open_directories
