import numpy as np

from vizbow.plots.colours import get_angle_colours


def test_angle_colours_are_cyclic():
    start, end, opposite = get_angle_colours(np.array([0, 2 * np.pi - 1e-3, np.pi])).astype(int)
    assert (start == end).all()
    assert abs(start.sum() - opposite.sum()) > 100
