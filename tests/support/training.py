"""Small training sets and recipes for tests of the pipeline and of the layers above it."""

from functools import cache

from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset


@cache
def load_small_split(train_per_class=4, test_count=8):
    """Return a training set of the sample photos, and some of their test images."""
    collection = open_collection("built-in:samples")
    split = split_collection(collection, 0, train_per_class)
    return TrainingSet(split.train, collection.classes), split.test[:test_count]


def create_small_recipe(preset_name="scc", **overrides):
    """Return a preset with few words on small images."""
    return apply_overrides(get_preset(preset_name), {"words": 16, "max_side": 96} | overrides)
