import pickle

import numpy as np
import pytest

from tests.support.coded_images import create_constellations
from vizbow.constellations.model import Constellations

MODEL = create_constellations([(0, 1, -1), (1, 2, 2)], [(3, -1), (11, 511)], max_keypoints=7)


def test_arrays_round_trip_under_stored_names():
    arrays = Constellations.from_arrays(MODEL.get_arrays()).get_arrays()
    assert set(arrays) == {"words", "cells", "classes", "ranks", "occurrence", "keypoints"}
    np.testing.assert_equal(arrays, MODEL.get_arrays())


def test_pickle_omits_anchor_index():
    assert MODEL.anchor_index.entries.tolist() == [0, 1]
    restored = pickle.loads(pickle.dumps(MODEL))
    assert "anchor_index" not in vars(restored)
    assert restored.anchor_index.entries.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("words", np.int32([(-3, 1, -1), (1, 2, 2)])),
        ("words", np.int32([(0, -1, -1), (1, 2, 2)])),
        ("words", np.int32([(0, 10**6, -1), (1, 2, 2)])),
        ("words", np.int32([(0, 1, -1)])),
        ("cells", np.int32([(3, -1), (11, 512)])),
        ("cells", np.float32([(3, -1), (11, 511)])),
        ("classes", np.array([0, 1])),
        ("ranks", np.array([0, -1])),
        ("occurrence", np.float32([[0], [np.nan]])),
        ("keypoints", np.array([7, 7])),
        ("keypoints", np.array(0)),
    ],
)
def test_invalid_array_is_rejected(name, array):
    with pytest.raises(ValueError, match=name):
        Constellations.from_arrays(MODEL.get_arrays() | {name: array})
