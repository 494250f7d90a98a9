"""One vector for each image, such that dot products give the recipe's kernel (Nyström's method).

The words are learned from all images, and nothing is learned from labels. So the vectors depend
only on the images' content, and cross-validation on them leaks no label.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vizbow.array_types import Floats
from vizbow.components import Cost
from vizbow.data.collection import Item
from vizbow.evaluation.experiment import Experiment
from vizbow.pipeline.caches import Caches
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.cost import chain_costs, estimate_encoder_cost, estimate_histograms_cost
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.keys import compute_images_key
from vizbow.pipeline.model import SCORING_BATCH_SIZE, create_kernel_source
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.schema import Recipe
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.parallel import single_threaded_blas
from vizbow.runtime.progress import iterate_with_progress, map_progress

MAX_REFERENCES = 1500
"""The kernel is exact up to this many images. Further images are compared with these only."""
_MIN_RELATIVE_EIGENVALUE = 1e-6
_SECONDS_PER_MULTIPLICATION = 1e-10


def list_distinct_items(items: Sequence[Item]) -> list[Item]:
    """Return one item for each digest, sorted by digest, which is a random order."""
    return sorted({item.digest: item for item in items}.values(), key=lambda item: item.digest)


def compute_content_key(experiment: Experiment) -> str:
    """Hash the collection's images and the vocabulary's, without labels, names or the split."""
    items = list_distinct_items(experiment.collection.items)
    return compute_cache_key(*map(compute_images_key, (items, experiment.vocabulary_items)))


def compute_kernel_vectors(experiment: Experiment, caches: Caches) -> Floats:
    """Return the (n, d) vectors of `list_distinct_items`. The columns have descending norms."""
    training, recipe = _create_training_set(experiment), experiment.setup.recipe
    image_count = len(training.items)
    kernel = np.zeros((image_count, min(image_count, MAX_REFERENCES)), np.float32)
    total_weight = sum(channel.weight for channel in recipe.channels)
    for index, progress_range in iterate_with_progress(range(len(recipe.channels))):
        with progress_range:
            weight = recipe.channels[index].weight / total_weight
            kernel += weight * _compute_channel_kernel(training, recipe, index, caches)
    with single_threaded_blas:
        eigenvalues, eigenvectors = np.linalg.eigh(kernel[:MAX_REFERENCES].astype(np.float64))
    kept = np.flatnonzero(eigenvalues > _MIN_RELATIVE_EIGENVALUE * max(eigenvalues[-1], 1))[::-1]
    if not len(kept):
        return np.zeros((image_count, 1), np.float32)
    return kernel @ (eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])).astype(np.float32)


def estimate_kernel_vectors_cost(experiment: Experiment) -> Cost:
    """Estimate the cost of `compute_kernel_vectors`."""
    training, recipe = _create_training_set(experiment), experiment.setup.recipe
    items, scaling = training.items, training.get_scaling(recipe)
    reference_count = min(len(items), MAX_REFERENCES)
    pair_count = len(items) * reference_count
    seconds_per_bin = recipe.create_classifier().seconds_per_pair_bin * pair_count
    costs = [Cost(_SECONDS_PER_MULTIPLICATION * 10 * pair_count * reference_count)]
    for index, channel in enumerate(recipe.channels):
        resident_items = items[: MAX_REFERENCES + SCORING_BATCH_SIZE]
        seconds = estimate_histograms_cost(channel.stages, items, scaling, 0).seconds
        seconds += seconds_per_bin * channel.stages.estimate_bin_count(0)
        resident = estimate_histograms_cost(channel.stages, resident_items, scaling, 0)
        costs.append(Cost(seconds, resident.memory_bytes))
        costs.append(estimate_encoder_cost(training, recipe, index))
    seconds, peak_bytes = chain_costs(costs)
    return Cost(seconds, peak_bytes + 12 * pair_count + 32 * reference_count**2)


def _create_training_set(experiment: Experiment) -> TrainingSet:
    items = list_distinct_items(experiment.collection.items)
    return TrainingSet(items, (), experiment.setup.seed, experiment.vocabulary_items)


def _compute_channel_kernel(
    training: TrainingSet, recipe: Recipe, channel_index: int, caches: Caches
) -> Floats:
    """Return the (n, references) kernel that the recipe's classifier uses for one channel."""
    items, classifier = training.items, recipe.create_classifier()
    with map_progress(0, 0.2):
        encoder = fit_encoder(training, recipe, channel_index, caches)

    def encode_batch(start: int, size: int) -> Floats:
        batch = items[start : start + size]
        with map_progress(0.2, 1), map_progress(start, start + len(batch), len(items)):
            return compute_histograms(encoder, batch)[0]

    references = encode_batch(0, MAX_REFERENCES)
    gram, scale = classifier.compute_channel_gram(create_kernel_source([encoder], [references]), 0)
    classifier = replace(
        classifier,
        references=(references,),
        channel_weights=np.ones(1, np.float32),
        distance_scales=np.array([scale], np.float32),
    )
    blocks = [gram]
    for start in range(MAX_REFERENCES, len(items), SCORING_BATCH_SIZE):
        kernels = create_kernel_source([encoder], [encode_batch(start, SCORING_BATCH_SIZE)])
        blocks.append(classifier.compute_channel_kernel(kernels, 0))
    return np.concatenate(blocks)
