import numpy as np
import pytest

from tests.support.experiments import record_calls
from tests.support.inspection import get_training_set
from tests.support.training import create_small_recipe
from vizbow.inspection import alpha_preview
from vizbow.inspection.histograms import compare_histograms, preview_histograms
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.trace import trace_image


def create_preview(runs_inline=True, **overrides):
    training, recipe = get_training_set(), create_small_recipe("bow", **overrides)
    encoder = fit_encoder(training, recipe)
    return alpha_preview.AlphaPreview(encoder, training, recipe, 0, lambda _: runs_inline)


@pytest.mark.parametrize("overrides", [{}, {"coded": "x,y", "alpha": 0.8}, {"sigma_scale": 3}])
def test_dragged_slider_shows_the_result_of_a_real_fit(overrides):
    preview = create_preview(words=200, **overrides)
    items = dict(zip("ab", preview.training.items, strict=False))
    fitted = fit_encoder(preview.training, preview.create_recipe(0.3))
    traces = {role: trace_image(fitted, item) for role, item in items.items()}
    encoder, voter_count = preview.create_encoder(0.3), 0
    for word in range(0, 200, 20):
        expected_rows = compare_histograms(traces, word, link_bins=False)
        for row, expected in zip(
            preview_histograms(items, word, encoder), expected_rows, strict=True
        ):
            np.testing.assert_allclose(row.trace.histogram, expected.trace.histogram, atol=1e-6)
            np.testing.assert_array_equal(row.voters, expected.voters)
            np.testing.assert_allclose(row.weights, expected.weights, atol=1e-5)
            assert row.distance == pytest.approx(expected.distance, abs=1e-5)
            voter_count += len(row.voters)
    assert voter_count > 0


@pytest.mark.parametrize("vocabulary", ["sampled", "k-means"])
def test_each_previewed_codebook_has_its_own_cache_key(vocabulary):
    preview = create_preview(coded="x,y", alpha=0.5, vocabulary=vocabulary)
    encoders = preview.encoder, preview.create_encoder(0.1), preview.create_encoder(0.9)
    item = preview.training.items[0]
    for encoder in encoders:
        memoised = trace_image(encoder, item, memoise=True).histogram
        np.testing.assert_array_equal(memoised, trace_image(encoder, item).histogram)
    assert len({encoder.vocabulary_key for encoder in encoders}) == 3


def test_rejected_fit_is_replaced_by_rescaling_the_resting_words(monkeypatch):
    preview = create_preview(runs_inline=False, coded="x,y", alpha=0.8, coding="hard")
    calls = [
        record_calls(monkeypatch, alpha_preview, name) for name in ("fit_encoder", "draw_sample")
    ]
    words = preview.create_encoder(0.3).coder.word_vectors
    expected = fit_encoder(preview.training, preview.create_recipe(0.3)).coder.word_vectors
    np.testing.assert_allclose(words, expected, atol=1e-6)
    assert calls == [[], []]


@pytest.mark.parametrize("overrides", [{}, {"coded": "x,y", "alpha": 1}])
def test_preview_is_unavailable_if_it_needs_a_rejected_fit(overrides):
    preview = create_preview(runs_inline=False, **overrides)
    assert not preview.is_available
    with pytest.raises(ValueError, match="runs_inline"):
        preview.create_encoder(0.3)
