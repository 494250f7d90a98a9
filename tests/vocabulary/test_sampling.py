import numpy as np
import pytest

from vizbow.errors import InputError
from vizbow.features.base import Features
from vizbow.vocabulary.projection import Projection
from vizbow.vocabulary.sampling import compute_sample_size, create_sample

POSITIONS = np.float32([1, 2, 3])
FEATURES = Features(np.float32([[1, 0], [1, 0], [0, 1]]), POSITIONS, POSITIONS, POSITIONS, 4, 4)


@pytest.mark.parametrize(("coded", "expected_count"), [((), 2), (("x",), 3)])
def test_duplicates_agree_in_appearance_and_coded_cues(coded, expected_count):
    sample = create_sample([FEATURES, FEATURES], Projection(), coded, seed=0)
    assert len(sample.appearance) == expected_count
    assert np.array_equal(sample.appearance[:, 1] == 1, sample.cues["x"] == 0.75)


def test_images_without_features_are_rejected():
    with pytest.raises(InputError, match="No features"):
        create_sample([FEATURES.select(np.arange(0))], Projection(), (), seed=0)


def test_only_sampled_words_get_a_larger_sample_for_pca():
    assert compute_sample_size(8_000, pca=0, samples_words=True) == 8_192
    assert compute_sample_size(8_000, pca=64, samples_words=True) == 32_768
    assert compute_sample_size(16_000, pca=64, samples_words=False) == 16_384
