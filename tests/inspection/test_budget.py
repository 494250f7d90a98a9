from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.inspection import create_catalogue, get_training_set, trace_training_image
from tests.support.training import create_small_recipe
from vizbow.inspection import budget, constellations
from vizbow.pipeline.cost import estimate_trace_cost
from vizbow.pipeline.scaling import ImageScaling


@pytest.mark.parametrize("preset_name", ["scc", "paper-constellations"])
def test_scan_of_large_images_with_many_words_fits_the_budget(preset_name):
    stages = create_small_recipe(preset_name, words=50_000, neighbours=0).channels[0].stages
    encoder = replace(trace_training_image().encoder, stages=stages, scaling=ImageScaling(4096))
    plan = budget.plan_scan(encoder, [SimpleNamespace(size=(4096, 3072))] * 64)
    size = plan.encoder.scaling.compute_size((4096, 3072))
    cost = estimate_trace_cost(stages, size, 0, lists_codes=False)
    assert plan.image_count >= 4
    assert plan.image_count * cost.seconds <= budget.SCAN_BUDGET.seconds
    assert plan.batch_size * cost.memory_bytes <= budget.SCAN_BUDGET.memory_bytes


def test_cheap_scan_is_not_reduced():
    encoder, items = trace_training_image().encoder, get_training_set().items
    plan = budget.plan_scan(encoder, items)
    assert (plan.encoder.scaling, plan.image_count) == (encoder.scaling, len(items))


def test_long_codes_are_truncated_only_above_the_limit():
    trace = trace_training_image(words=200, sigma_scale=3)
    assert budget.get_bounded_codes(trace) is trace.codes
    truncated = budget.get_bounded_codes(trace, max_entries=1000)
    assert np.diff(truncated.starts).max() == 8 < np.diff(trace.codes.starts).max()


@pytest.mark.parametrize("geometry", [True, False])
def test_match_count_is_bounded(geometry, monkeypatch):
    catalogue = create_catalogue(words=4, parts=3, geometry=geometry)
    pixels = catalogue.read_pixels(catalogue.find_instances(0)[0].item)
    match_count = len(catalogue.match_pixels(pixels, np.arange(3)).matches.weights)
    monkeypatch.setattr(budget, "MAX_MATCHES", match_count // 4)
    assert 0 < len(catalogue.match_pixels(pixels, np.arange(3)).matches.weights) <= match_count // 4


def test_votes_sample_the_class_and_the_others_equally_when_postings_are_limited(monkeypatch):
    monkeypatch.setattr(constellations, "MAX_POSTINGS", 1000)
    catalogue = create_catalogue()
    index, in_class = catalogue._load_inverted_index(catalogue._get_class_mask(0))
    assert 2 <= len(index.feature_counts) < len(catalogue.training.items)
    assert abs(in_class.sum() - (~in_class).sum()) <= 1
    assert catalogue.compute_statistics(0).pose_votes[0, 0].any()
