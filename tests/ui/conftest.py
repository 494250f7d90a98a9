import numpy as np
import pytest

from tests.support.runs import encode_png
from vizbow.data.loader import open_collection
from vizbow.storage.workspace import Workspace


@pytest.fixture(scope="session")
def sample_files():
    """Four small PNG files for each of two classes, by relative path."""
    items = open_collection("samples").items
    return {
        f"{label}/{index}.png": encode_png(item.read(128))
        for label in ("fish", "monuments")
        for index, item in enumerate([item for item in items if item.label == label][:4])
    }


@pytest.fixture(scope="module")
def edge_case_collection(sample_files):
    """The key of an upload of `sample_files`, a blank image, a single pixel and a long strip."""
    noise = np.random.default_rng(0).integers(0, 256, (39, 3620, 3), np.uint8)
    images = {"blank": np.full((90, 90, 3), 200, np.uint8), "pixel": noise[:1, :1], "strip": noise}
    files = {f"fish/{name}.png": encode_png(pixels) for name, pixels in images.items()}
    return Workspace.for_owner().add_upload((sample_files | files).items())
