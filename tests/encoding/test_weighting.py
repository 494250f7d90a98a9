import numpy as np
import pytest

from vizbow.encoding.weighting import Weighting

# Two cells of three words, then two constellations.
TRAINING_HISTOGRAMS = np.float32(
    [[4, 1, 0, 0, 1, 2, 9, 0], [0, 1, 0, 4, 1, 0, 9, 0], [0, 1, 0, 0, 0, 0, 9, 3]]
)
ALL_SETTINGS = {
    "power": 0.5,
    "tf_idf": True,
    "constellation_weight": 0.5,
    "constellation_contrast": True,
}


def apply_weighting(histogram, **settings):
    weighting = Weighting(**settings).fit(TRAINING_HISTOGRAMS, 3, 2)
    return weighting.weight_histogram(np.float32(histogram))


def test_defaults_are_the_identity():
    histogram = TRAINING_HISTOGRAMS[0]
    assert np.array_equal(apply_weighting(histogram), histogram)
    assert np.array_equal(Weighting().with_arrays({}, 6, 2).weight_histogram(histogram), histogram)


def test_stop_list_zeroes_a_word_in_every_cell_and_no_constellation():
    assert apply_weighting(np.ones(8), stop_list=0.34).tolist() == [0, 1, 1, 0, 1, 1, 1, 1]


def test_idf_is_the_standard_one_when_counts_are_equal():
    expected = np.log(4 / np.array([1, 3, 1, 1, 2, 1, 3, 1]))
    assert apply_weighting(np.ones(8), tf_idf=True) == pytest.approx(expected)


def test_blocks_are_balanced_after_the_power():
    actual = apply_weighting([9, 16, 0, 0, 0, 0, 0, 100], power=0.5, constellation_weight=0.75)
    assert actual == pytest.approx([0.3, 0.4, 0, 0, 0, 0, 0, 0.75**0.5])


def test_contrast_ranks_a_rare_constellation_above_a_common_one():
    common, rare = apply_weighting([0, 0, 0, 0, 0, 0, 9, 3], constellation_contrast=True)[-2:]
    assert (common, rare) == pytest.approx((0, 10))


def test_zero_histogram_stays_zero():
    assert apply_weighting(np.zeros(8), **ALL_SETTINGS).tolist() == [0] * 8


def test_power_preserves_the_sum():
    actual = apply_weighting([9, 16, 0, 0, 0, 0, 0, 0], power=0.5)
    assert actual[:2] == pytest.approx([75 / 7, 100 / 7])


def test_stored_arrays_restore_the_weighting_and_are_validated():
    unfitted, histogram = Weighting(**ALL_SETTINGS), TRAINING_HISTOGRAMS[2]
    arrays = unfitted.fit(TRAINING_HISTOGRAMS, 3, 2).get_arrays()
    assert list(arrays) == ["word_factors", "constellation_factors", "constellation_means"]
    actual = unfitted.with_arrays(arrays, 6, 2).weight_histogram(histogram)
    assert np.array_equal(actual, apply_weighting(histogram, **ALL_SETTINGS))
    for invalid_arrays, word_bin_count in (arrays, 3), ({}, 6):
        with pytest.raises(ValueError, match="word_factors"):
            unfitted.with_arrays(invalid_arrays, word_bin_count, 2)
