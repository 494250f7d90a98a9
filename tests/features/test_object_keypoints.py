import cv2
import numpy as np
import pytest

from vizbow.constellations.objects.appearance import INVERSION_PERMUTATION, MIRROR_PERMUTATION
from vizbow.features.object_keypoints import ObjectKeypoints


@pytest.fixture(scope="module")
def texture():
    noise = np.random.default_rng(0).integers(0, 200, (17, 17, 3), np.uint8)
    return cv2.resize(noise, (129, 129))


@pytest.mark.parametrize("mirrored", [True, False])
def test_permutations_predict_mirrored_and_inverted_descriptors(texture, mirrored):
    original = ObjectKeypoints().extract_features(texture)
    changed = ObjectKeypoints().extract_features(
        texture[:, ::-1].copy() if mirrored else 255 - texture
    )
    x = 129 - original.x if mirrored else original.x
    angle = np.pi - original.angle if mirrored else np.pi + original.angle
    expected = original.descriptors[:, MIRROR_PERMUTATION if mirrored else INVERSION_PERMUTATION]
    cosines = expected @ changed.descriptors.T
    nearest = cosines.argmax(axis=1)
    assert np.median(cosines.max(axis=1)) > 0.99
    assert np.median(np.abs(changed.x[nearest] - x)) < 0.2
    assert np.median(np.cos(changed.angle[nearest] - angle)) > 0.99
