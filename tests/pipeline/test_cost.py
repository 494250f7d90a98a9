import tracemalloc
from dataclasses import replace

import pytest

from tests.support.training import create_small_recipe, load_small_split
from vizbow.pipeline.caches import NO_CACHES
from vizbow.pipeline.cost import (
    count_histogram_bins,
    estimate_encoder_cost,
    estimate_model_bytes,
    estimate_model_cost,
)
from vizbow.pipeline.fitting import fit_model
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.runtime.cache import count_array_bytes


def create_training_set(image_count, size):
    training, _ = load_small_split()
    items = [replace(training.items[index % 16], size=size) for index in range(image_count)]
    return TrainingSet(items, training.classes)


@pytest.mark.parametrize(
    ("preset_name", "overrides"),
    [
        ("spm", {"words": 500}),
        ("sparse-scc", {"words": 100}),
        ("vlad", {"pca": 32}),
        ("constellations", {"constellations": 50}),
    ],
)
def test_estimates_bound_the_traced_memory_and_the_model_size(preset_name, overrides):
    training, _ = load_small_split()
    recipe = create_small_recipe(preset_name, max_side=160, **overrides)
    fit_model(training, recipe, NO_CACHES)  # Imports and compilation are not part of the estimate.
    tracemalloc.start()
    try:
        model = fit_model(training, recipe, NO_CACHES)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.7 < estimate_model_cost(training, recipe).memory_bytes / peak_bytes < 20
    assert 0.5 < estimate_model_bytes(training, recipe) / count_array_bytes(model) < 4


def test_bins_include_the_constellations_of_every_class():
    assert count_histogram_bins(get_preset("constellations"), 100) == 64 + 100 * 1000


def test_memory_includes_the_kernel_matrix():
    training = create_training_set(20_000, (96, 96))
    assert estimate_model_cost(training, get_preset("bow")).memory_bytes > 12 * 20_000**2


def test_memory_includes_the_scale_space_of_large_photos():
    recipe = apply_overrides(get_preset("constellations"), {"max_side": 4096})
    assert estimate_encoder_cost(create_training_set(4, (4000, 3000)), recipe).memory_bytes > 2e9


def test_memory_includes_untruncated_codes_under_constellations():
    training, recipe = create_training_set(60, (320, 240)), get_preset("paper-constellations")
    untruncated = apply_overrides(recipe, {"neighbours": 0})
    assert estimate_encoder_cost(training, untruncated).memory_bytes > 1e9
    assert estimate_encoder_cost(training, recipe).memory_bytes < 5e8
