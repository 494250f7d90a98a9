import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.utils import estimator_checks

from vizbow import BagOfWords, ImageClassifier, InputError

# The other checks pass numeric matrices as X, which are not images.
CHECK_NAMES = [
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_estimators_unfitted",
    "check_get_params_invariance",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_set_params",
    "check_valid_tag_types",
]
# These do too, and run with each row of the matrix drawn as an image.
MATRIX_CHECK_NAMES = [
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_estimators_pickle",
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_fit_score_takes_y",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_pipeline_consistency",
]


@pytest.mark.parametrize("estimator_class", [BagOfWords, ImageClassifier])
@pytest.mark.parametrize("name", CHECK_NAMES + MATRIX_CHECK_NAMES)
def test_estimator_check_passes(estimator_class, name, monkeypatch):
    def draw_row(row):
        if not isinstance(row, np.ndarray):
            return row
        blocks = np.random.default_rng(list(row.tobytes())).integers(0, 256, (8, 8, 1), np.uint8)
        return blocks.repeat(8, axis=0).repeat(8, axis=1)

    monkeypatch.setattr("vizbow.api.images._select_column", lambda rows: map(draw_row, rows))
    getattr(estimator_checks, name)(estimator_class.__name__, estimator_class(words=4, n_jobs=1))


def test_set_output_keeps_the_index_and_names_the_bins(split):
    table = pd.DataFrame({"image": split[0], "size": 1.0}).rename(index=lambda index: index + 10)
    transformer = BagOfWords("spm", words=4, levels=[1, 2], max_side=64)
    expected = transformer.fit_transform(iter(split[0]))
    transformer.set_output(transform="pandas")
    for result in (
        transformer.fit_transform(table[["image"]]),
        transformer.transform(table["image"]),
    ):
        assert result.index.equals(table.index)
        assert np.array_equal(result, expected)
    cells = transformer.trace_image(split[0][0]).histogram.reshape(5, 4)
    assert result["cell3_word2"].iloc[0] == pytest.approx(cells[3, 2])
    columns = make_column_transformer((transformer, ["image"]), remainder="passthrough").fit(table)
    assert columns.get_feature_names_out()[0] == "bagofwords__cell0_word0"


@pytest.mark.parametrize(
    ("preset", "last_name"), [("vlad", "word3_component"), ("constellations", "constellation")]
)
def test_every_bin_has_a_distinct_name(split, preset, last_name):
    transformer = BagOfWords(preset, words=4, max_side=128)
    histograms = transformer.fit_transform(split[0], split[2])
    names = transformer.get_feature_names_out()
    assert len(set(names)) == len(names) == histograms.shape[1]
    assert last_name in names[-1]


def test_seed_none_draws_a_seed_that_repeats_the_fit(split):
    first, second = (BagOfWords(words=4, max_side=64, seed=None).fit(split[0]) for _ in range(2))
    assert first.seed is None and first.seed_ != second.seed_
    second.set_params(seed=first.seed_).fit(split[0])
    assert np.array_equal(first.vocabulary_, second.vocabulary_)
    with pytest.raises(InputError, match="seed is 'x'"):
        BagOfWords(seed="x").fit(split[0])
