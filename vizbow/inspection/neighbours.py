"""An image's ranking of the classes, and the training images that are most similar to it."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats
from vizbow.data.collection import Item
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.model import Model
from vizbow.pipeline.training_set import TrainingSet
from vizbow.runtime.cache import compute_cache_key
lazy from vizbow.data.duplicates import find_near_duplicates

_MAX_BATCH_BYTES = 64 << 20


def rank_classes(scores: Floats) -> list[int]:
    """Return the class indices by descending (classes,) `scores`."""
    return np.argsort(-scores, kind="stable").tolist()


def is_training_image(item: Item, training: TrainingSet) -> bool:
    """Return whether `item` or a near-duplicate of it is in `training`."""
    return find_near_duplicates([item], training.items)[0] is not None


def find_nearest_images(
    model: Model, training: TrainingSet, item: Item, count: int
) -> list[tuple[Item, float]]:
    """Return the `count` images of `training` with the highest kernel value, and those values."""
    excluded_indices = set(model.featureless_indices)
    items = [
        training_item
        for index, training_item in enumerate(training.items)
        if index not in excluded_indices
    ]
    key = compute_cache_key("similarities", model.key, item.digest)
    similarities = model.encoders[0].caches.image_cache.get_or_compute(
        key, lambda: _compute_similarities(model, items, item)
    )
    return [(items[row], float(similarities[row])) for row in np.argsort(-similarities)[:count]]


def _compute_similarities(model: Model, training_items: Sequence[Item], item: Item) -> Floats:
    classifier, kernels = (
        model.classifier,
        model.create_kernels(model.trace_image(item, memoise=True)),
    )
    if classifier.keeps_training_histograms:
        return classifier.compute_similarities(kernels)[0]
    # The model is small, but the histograms of its training images need not be.
    batch_size = max(_MAX_BATCH_BYTES // (4 * model.bin_count), 1)
    similarities = []
    for start in range(0, len(training_items), batch_size):
        batch = training_items[start : start + batch_size]
        histograms = (compute_histograms(encoder, batch)[0] for encoder in model.encoders)
        similarities.append(classifier.compute_similarities(kernels, histograms)[0])
    return np.concatenate(similarities)
