from pathlib import Path

import cv2
import pytest


@pytest.fixture(scope="session")
def photo():
    """A 240 × 160 photograph, so that every level of the paper's grid is nearly exact."""
    path = Path(__file__).parents[2] / "sample_data" / "monuments" / "colosseum.webp"
    image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    return cv2.resize(image, (240, 160), interpolation=cv2.INTER_AREA)
