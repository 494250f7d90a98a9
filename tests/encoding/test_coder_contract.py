"""The behaviour that every registered coder must have."""

import inspect
import pickle
import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest

from tests.support.vectors import create_descriptors
from vizbow.encoding.base import Coder
from vizbow.encoding.pyramid import Pyramid, assign_cells, count_cells
from vizbow.encoding.registry import CODERS

WORD_COUNT, DIMENSION = 24, 16
TRAINING_VECTORS = create_descriptors(600, DIMENSION)
VECTORS = create_descriptors(300, DIMENSION, seed=1)
PYRAMIDS = [Pyramid(("x",), (1, 3))]
CELL_COUNT = count_cells(PYRAMIDS)
# Settings of the stages after "words", with values other than their defaults.
LATER_SETTINGS = {
    "sigma_scale": 2,
    "neighbours": 3,
    "beta": 0.1,
    "power": 0.5,
    "intra_normalisation": 1,
}


@pytest.fixture(scope="module", params=CODERS)
def unfitted(request):
    return CODERS[request.param](words=WORD_COUNT)


@pytest.fixture(scope="module")
def coder(unfitted):
    return unfitted.fit(TRAINING_VECTORS, seed=0)


def create_cells(vectors):
    # The last cell stays empty.
    return assign_cells({"x": np.linspace(0, 0.6, len(vectors))}, PYRAMIDS)


def compute_histogram(coder, vectors=VECTORS):
    codes = coder.encode_vectors(vectors)
    return coder.pooling.pool_codes(vectors, codes, create_cells(vectors), CELL_COUNT)


def test_fit_returns_a_deterministic_copy(unfitted, coder):
    assert (unfitted.word_count, coder.word_vectors.shape) == (0, (WORD_COUNT, DIMENSION))
    assert np.array_equal(unfitted.fit(TRAINING_VECTORS, 0).word_vectors, coder.word_vectors)
    assert coder.samples_words == np.array_equal(coder.word_vectors, TRAINING_VECTORS[:WORD_COUNT])


def test_later_settings_change_the_histogram_but_not_the_fit(unfitted, coder):
    assert set(coder.settings) <= {field.name for field in fields(coder)}
    for name in LATER_SETTINGS.keys() & set(coder.settings):
        override = {name: LATER_SETTINGS[name]}
        expected = compute_histogram(replace(unfitted, **override).fit(TRAINING_VECTORS, 0))
        assert np.array_equal(compute_histogram(replace(coder, **override)), expected)
        assert not np.allclose(compute_histogram(coder), expected)


@pytest.mark.parametrize("vector_count", [1, 2, 7])
def test_scarce_training_vectors_give_fewer_words(unfitted, vector_count):
    coder = unfitted.fit(TRAINING_VECTORS[:vector_count], 0)
    assert coder.word_count == max(vector_count // 2, 1)
    assert np.isfinite(compute_histogram(coder)).all()


def test_codes_and_histogram_match_the_declared_traits(unfitted, coder):
    codes, histogram = coder.encode_vectors(VECTORS), compute_histogram(coder)
    assert [array.dtype for array in codes] == [np.int64, np.uint16, np.float32]
    assert (codes.weights >= 0).all() or not unfitted.has_nonnegative_codes
    assert histogram.dtype == np.float32
    assert len(histogram) == CELL_COUNT * WORD_COUNT * unfitted.count_bins_per_word(DIMENSION)
    assert histogram.any()
    assert (histogram >= 0).all() == (unfitted.metric == "chi2")


def test_only_hard_and_soft_coding_support_constellations():
    assert {name for name in CODERS if CODERS[name]().supports_constellations} == {"hard", "soft"}


def test_code_is_independent_of_other_vectors(coder):
    expected = coder.encode_vectors(VECTORS).to_dense(WORD_COUNT)[77:78]
    assert np.array_equal(coder.encode_vectors(VECTORS[77:78]).to_dense(WORD_COUNT), expected)


def test_stored_and_pickled_coders_give_the_same_histogram(unfitted, coder, tmp_path):
    expected = compute_histogram(coder)
    np.savez(tmp_path / "coder.npz", allow_pickle=False, **coder.get_arrays())
    with np.load(tmp_path / "coder.npz") as arrays:
        assert list(arrays) == ["words", "sigma", "priors", "variances"]
        loaded = unfitted.with_arrays(arrays)
    assert np.array_equal(compute_histogram(loaded), expected)
    pickled = pickle.dumps(coder)
    assert np.array_equal(compute_histogram(pickle.loads(pickled)), expected)
    assert len(pickled) < 1500 + sum(array.nbytes for array in coder.get_arrays().values())


def test_invalid_arrays_are_rejected(unfitted, coder):
    arrays = coder.get_arrays()
    for name in (name for name in arrays if arrays[name].size):
        array = arrays[name]
        for invalid in array * np.nan, array[None], array.astype(np.float16):
            with pytest.raises(ValueError, match=name):
                unfitted.with_arrays(arrays | {name: invalid})


def test_vectors_of_another_dimension_are_rejected(coder):
    with pytest.raises(ValueError, match="do not match"):
        coder.encode_vectors(create_descriptors(3, DIMENSION + 1))


def test_attributions_preserve_the_total(coder):
    word_attributions = np.random.default_rng(0).standard_normal((CELL_COUNT, WORD_COUNT))
    attributions = coder.pooling.attribute_bins(
        VECTORS, coder.encode_vectors(VECTORS), create_cells(VECTORS), word_attributions
    )
    assert attributions.shape == (len(VECTORS),)
    assert attributions.sum() == pytest.approx(word_attributions.sum())


def test_no_vectors_give_a_zero_histogram(coder):
    vectors = VECTORS[:0]
    codes, cells = coder.encode_vectors(vectors), create_cells(vectors)
    assert (codes.starts.tolist(), len(codes.words)) == ([0], 0)
    assert np.array_equal(compute_histogram(coder, vectors), 0 * compute_histogram(coder))
    assert not coder.sum_codes(vectors, cells, CELL_COUNT).any()
    word_attributions = np.zeros((CELL_COUNT, WORD_COUNT))
    assert coder.pooling.attribute_bins(vectors, codes, cells, word_attributions).shape == (0,)
    assert len(coder.create_formulas(vectors, 0, 0)) == 1


def test_zero_descriptors_give_a_finite_histogram(unfitted, coder):
    zeros = np.zeros((9, DIMENSION), np.float32)
    for fitted in coder, unfitted.fit(zeros[:1], 0):
        assert np.isfinite(compute_histogram(fitted, zeros)).all()


def test_fast_paths_match_the_listed_codes(coder):
    weights, groups = coder.encode_vectors(VECTORS).to_dense(WORD_COUNT), create_cells(VECTORS)
    expected = [weights[(groups == group).any(axis=0)].sum(axis=0) for group in range(CELL_COUNT)]
    np.testing.assert_allclose(Coder.sum_codes(coder, VECTORS, groups, CELL_COUNT), expected, 1e-4)
    error = abs(coder.sum_codes(VECTORS, groups, CELL_COUNT) - expected).sum()
    assert error < 0.015 * np.abs(expected).sum()
    for word in range(WORD_COUNT):
        assert coder.screen_vectors(VECTORS, word, 0.1)[weights[:, word] >= 0.101].all()
    strongest_words = coder.encode_truncated(VECTORS, 3).find_strongest_words()
    assert (strongest_words == abs(weights).argmax(axis=1)).mean() > 0.99


def test_words_are_assigned_to_themselves_after_rescaling(coder):
    squared_scales = np.linspace(0.5, 2, DIMENSION, dtype=np.float32)
    vectors = coder.word_vectors * np.sqrt(squared_scales)
    words, squared_distances = coder.rescale_words(squared_scales).assign_words(vectors)
    assert words.tolist() == list(range(WORD_COUNT))
    assert not squared_distances.any()


def test_estimates_grow_with_the_input_and_cover_the_codes(unfitted, coder):
    for estimate_cost in unfitted.estimate_fit_cost, unfitted.estimate_encoding_cost:
        small, large = estimate_cost(1000, 64), estimate_cost(9000, 64)
        assert small.seconds <= large.seconds and small.memory_bytes < large.memory_bytes
    assert (unfitted.estimate_fit_cost(1000, 64).seconds == 0) == unfitted.samples_words
    code_bytes = sum(array.nbytes for array in coder.encode_vectors(VECTORS))
    assert code_bytes < unfitted.estimate_encoding_cost(len(VECTORS), DIMENSION).memory_bytes


def test_formulas_show_the_current_values_and_have_source(coder):
    formulas = coder.create_formulas(VECTORS, 0, 0)
    other_formulas = coder.create_formulas(VECTORS, 1, 1)
    assert len(formulas) == 2
    for formula, other in zip(formulas, other_formulas, strict=True):
        assert formula.lines[0] == other.lines[0] and formula.lines[1] != other.lines[1]
        assert all(line.count("{") == line.count("}") for line in formula.lines)
        assert "def " in inspect.getsource(formula.function)


def test_registry_and_traits_do_not_import_numba():
    script = (
        "import sys; from vizbow.encoding.registry import CODERS;"
        "[coder_class().supports_constellations for coder_class in CODERS.values()];"
        "print({'numba', 'cv2', 'scipy', 'sklearn'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60).strip() == b"set()"
