"""The contract of every extractor."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pytest

from tests.support.pretrained import OFFLINE_EXTRACTORS
from vizbow.features.registry import EXTRACTORS

VARIANTS = {name: EXTRACTORS[name]() for name in OFFLINE_EXTRACTORS} | {
    "fine": EXTRACTORS["sift"](grid="fine"),
    "oriented": EXTRACTORS["sift"](rotation_normalised=True),
    "oriented-opponent": EXTRACTORS["opponent-sift"](rotation_normalised=True),
    "oriented-colour": EXTRACTORS["colour"](grid="fine", rotation_normalised=True),
}
ARRAY_FIELDS = ("descriptors", "x", "y", "radius", "angle", "colours")


@pytest.fixture(params=VARIANTS)
def extractor(request):
    return VARIANTS[request.param]


def test_images_of_any_shape_give_valid_features(extractor, photo):
    rng = np.random.default_rng(0)
    shapes = [(1, 1), (1, 900), (700, 2), (16, 16), (32, 33), (39, 3620)]
    shapes += rng.integers(1, 100, (6, 2)).tolist()
    images = [rng.integers(0, 256, (*shape, 3), np.uint8) for shape in shapes]
    images += [np.full((90, 90, 3), value, np.uint8) for value in (0, 255)]
    dimension = extractor.extract_features(photo).descriptors.shape[1]
    assert dimension + 20 * bool(extractor.colour_weight) <= extractor.dimension
    assert sum(section.size for section in extractor.sections) == dimension
    for image in images:
        features = extractor.extract_features(image, angles=True, colours=True)
        assert (features.height, features.width) == image.shape[:2]
        assert features.descriptors.shape == (len(features), dimension)
        assert features.colours.shape == (len(features), 20)
        for name in ARRAY_FIELDS:
            array = getattr(features, name)
            assert len(array) == len(features) and np.isfinite(array).all()
            assert array.dtype == np.float32 and array.flags.c_contiguous
        assert ((features.x > 0) & (features.x < features.width) & (features.radius > 0)).all()
        assert ((features.y > 0) & (features.y < features.height)).all()
        assert ((features.angle >= 0) & (features.angle.astype(float) < 2 * np.pi)).all()
        np.testing.assert_allclose(features.colours.sum(axis=1), 1, rtol=1e-4)


def test_requesting_cues_does_not_change_descriptors(extractor, photo):
    with_cues = extractor.extract_features(photo, angles=True, colours=True)
    assert len(with_cues) > 100
    assert np.array_equal(extractor.extract_features(photo).descriptors, with_cues.descriptors)


def test_memory_layout_and_threads_do_not_change_result(extractor, photo):
    extract_features = partial(extractor.extract_features, angles=True, colours=True)
    expected = extract_features(photo)
    copies = [np.asfortranarray(photo), photo[::-1].copy()[::-1]] * 2
    with ThreadPoolExecutor(2) as pool:
        for actual in pool.map(extract_features, copies, timeout=120):
            for name in ARRAY_FIELDS:
                np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


def test_declared_traits_match_result(extractor, photo):
    features, flipped = extractor.extract_features(photo), extractor.extract_features(photo[::-1])
    assert (features.angle is not None) == extractor.has_angles
    assert (features.colours is not None) == extractor.has_colours
    assert np.array_equal(features.y, flipped.y) == extractor.is_on_grid
    groups = extractor.group_by_scale(features, extractor.compute_segmentations(photo))
    assert sorted(np.concatenate(list(groups.values()))) == list(range(len(features)))


def test_fields_are_the_declared_settings(extractor):
    assert [field.name for field in fields(extractor)] == list(extractor.settings)
    assert pickle.loads(pickle.dumps(extractor)) == extractor


def test_grid_settings_are_inactive_exactly_if_they_have_no_effect(extractor, photo):
    inactive_settings = extractor.find_inactive_settings()
    assert set(inactive_settings) <= set(extractor.settings)
    for name, value in {"patches": 300, "patch_size": 0.2}.items():
        if name in extractor.settings:
            modified = replace(extractor, **{name: value}).extract_features(photo)
            is_unchanged = np.array_equal(modified.x, extractor.extract_features(photo).x)
            assert is_unchanged == (name in inactive_settings)


def test_estimates_approximate_actual_size(extractor, photo):
    features = extractor.extract_features(photo)
    ratio = extractor.estimate_feature_count(240, 160) / len(features)
    assert ratio == 1 if extractor.is_on_grid else 1 / 3 < ratio < 3
    small, large = extractor.estimate_cost(240, 160), extractor.estimate_cost(4096, 3072)
    assert features.descriptors.nbytes < small.memory_bytes < large.memory_bytes
    assert 0 < small.seconds < large.seconds


def test_select_indexes_every_array(photo):
    features = EXTRACTORS["sift"]().extract_features(photo, angles=True, colours=True)
    subset = features.select(np.array([5, 2]))
    for name in ARRAY_FIELDS:
        np.testing.assert_array_equal(getattr(subset, name), getattr(features, name)[[5, 2]])


def test_import_loads_no_compiler_and_extraction_preserves_opencv_threads():
    program = """
import sys
from vizbow.features.registry import EXTRACTORS
assert "numba" not in sys.modules and "cv2" not in sys.modules
import cv2, numpy
cv2.setNumThreads(3)
EXTRACTORS["sift"]().extract_features(numpy.zeros((40, 40, 3), numpy.uint8))
assert cv2.getNumThreads() == 3
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
