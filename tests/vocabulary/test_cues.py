import numpy as np
import pytest

from vizbow.features.base import Features
from vizbow.vocabulary.cues import compute_geometric_cues


def test_centre_and_corner_have_the_papers_coordinates():
    x, y = np.float32([100, 200, 100]), np.float32([50, 100, 100])
    cues = compute_geometric_cues(Features(np.zeros((3, 1), np.float32), x, y, x, 200, 100))
    assert cues["x"] == pytest.approx([0.5, 1, 0.5])
    assert cues["y"] == pytest.approx([0.5, 1, 1])
    assert cues["radius"] == pytest.approx([0, 1, 0.5**0.5])
    assert cues["polar-angle"][1:] == pytest.approx([5 / 8, 3 / 4])
