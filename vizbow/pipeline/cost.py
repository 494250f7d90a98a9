"""Estimates of CPU time and peak memory, from what each component declares.

They decide whether work runs inline, runs as a job or is refused, and assume empty caches.
"""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from vizbow.components import Cost
from vizbow.constellations.bounds import compute_class_quota
from vizbow.data.collection import Item
from vizbow.data.image_io import Size
from vizbow.pipeline.model import SCORING_BATCH_SIZE
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.vocabulary import count_sampled_images
from vizbow.recipe.schema import Recipe
from vizbow.recipe.stages import ChannelStages

_READ_SECONDS = 0.003
_DECODE_SECONDS_PER_PIXEL = 3e-9
_SECONDS_PER_COMPARED_BIN = 1e-10
_BYTES_PER_VALUE = 4


def count_histogram_bins(recipe: Recipe, class_count: int) -> int:
    """Return an upper bound on the number of bins over all channels."""
    return sum(channel.stages.estimate_bin_count(class_count) for channel in recipe.channels)


def chain_costs(costs: Iterable[Cost]) -> Cost:
    """Return the cost of consecutive steps that each release their memory."""
    costs = list(costs)
    peak_bytes = max((cost.memory_bytes for cost in costs), default=0)
    return Cost(sum(cost.seconds for cost in costs), peak_bytes)


def estimate_trace_cost(
    stages: ChannelStages,
    size: Size,
    class_count: int,
    *,
    lists_codes: bool = True,
    max_feature_count: int | None = None,
) -> Cost:
    """Estimate the cost of one image's histogram at the working `size`.

    Explanations list the codes. A histogram alone needs them only if the coder cannot sum them.
    With `max_feature_count`, all features are extracted, but only that many are encoded.
    """
    feature_count = stages.extractor.estimate_feature_count(*size)
    feature_count = min(feature_count, max_feature_count or feature_count)
    dimension = stages.appearance_dimension
    steps = (
        stages.extractor.estimate_cost(*size),
        stages.coder.estimate_encoding_cost(
            feature_count, dimension, lists_codes=lists_codes or not stages.uses_code_sums
        ),
        stages.constellation_learner.estimate_matching_cost(
            class_count,
            stages.coder.words,
            feature_count,
            stages.coder.estimate_code_length(dimension),
        ),
        stages.object_learner.estimate_matching_cost(class_count, feature_count),
        Cost(0, 4 * _BYTES_PER_VALUE * stages.estimate_bin_count(class_count)),
    )
    pass_count = 1 + stages.mirror
    return Cost(
        pass_count * sum(step.seconds for step in steps),
        pass_count * sum(step.memory_bytes for step in steps),
    )


def estimate_histograms_cost(
    stages: ChannelStages, items: Sequence[Item], scaling: ImageScaling, class_count: int
) -> Cost:
    """Estimate the cost of `compute_histograms`, including its result."""
    seconds, image_bytes = _estimate_read_seconds(items), 0.0
    for size, count in _count_working_sizes(items, scaling).items():
        cost = estimate_trace_cost(stages, size, class_count, lists_codes=False)
        seconds, image_bytes = seconds + count * cost.seconds, max(image_bytes, cost.memory_bytes)
    result_bytes = _BYTES_PER_VALUE * len(items) * stages.estimate_bin_count(class_count)
    return Cost(seconds, _count_threads(len(items)) * image_bytes + result_bytes)


def estimate_encoder_cost(training: TrainingSet, recipe: Recipe, channel_index: int = 0) -> Cost:
    """Estimate the cost of `fit_encoder`."""
    stages, scaling = recipe.channels[channel_index].stages, training.get_scaling(recipe)
    costs = [estimate_vocabulary_cost(training, stages, scaling)]
    if stages.needs_labels:
        costs.append(_estimate_constellations_cost(training, stages, scaling))
    if stages.weighting.needs_histograms:
        class_count = len(training.classes)
        costs.append(estimate_histograms_cost(stages, training.items, scaling, class_count))
    pass_sizes = _count_images_per_pass(training, stages)
    costs.append(_estimate_reuse(training, stages, scaling, sum(pass_sizes) - max(pass_sizes)))
    return chain_costs(costs)


def estimate_model_cost(
    training: TrainingSet, recipe: Recipe, test_items: Sequence[Item] = ()
) -> Cost:
    """Estimate the cost of `fit_model`, followed by scoring `test_items`."""
    scaling, class_count = training.get_scaling(recipe), len(training.classes)
    image_count, bin_count = len(training.items), count_histogram_bins(recipe, class_count)
    classifier, batch_size = recipe.create_classifier(), min(len(test_items), SCORING_BATCH_SIZE)
    costs = [classifier.estimate_cost(image_count, bin_count, class_count)]
    for channel_index, channel in enumerate(recipe.channels):
        items = [*training.items, *test_items]
        encoding = estimate_histograms_cost(channel.stages, items, scaling, class_count)
        # The histograms are counted once for all channels, below.
        result_bytes = (
            _BYTES_PER_VALUE * len(items) * channel.stages.estimate_bin_count(class_count)
        )
        costs.append(Cost(encoding.seconds, encoding.memory_bytes - result_bytes))
        costs.append(estimate_encoder_cost(training, recipe, channel_index))
        extracted_count = max(_count_images_per_pass(training, channel.stages))
        costs.append(_estimate_reuse(training, channel.stages, scaling, extracted_count))
    reference_count = image_count if classifier.keeps_training_histograms else class_count
    costs.append(Cost(_SECONDS_PER_COMPARED_BIN * len(test_items) * reference_count * bin_count))
    seconds, peak_bytes = chain_costs(costs)
    return Cost(seconds, peak_bytes + _BYTES_PER_VALUE * (image_count + batch_size) * bin_count)


def estimate_model_bytes(training: TrainingSet, recipe: Recipe) -> float:
    """Estimate the size of the fitted model, in memory and in a file."""
    class_count = len(training.classes)
    keeps_histograms = recipe.create_classifier().keeps_training_histograms
    reference_count = len(training.items) if keeps_histograms else class_count
    value_count = reference_count * (count_histogram_bins(recipe, class_count) + class_count)
    for channel in recipe.channels:
        value_count += 2 * channel.words * channel.stages.appearance_dimension
        value_count += channel.pca * channel.stages.extractor.dimension
    learners = (channel.stages.object_learner for channel in recipe.channels)
    object_bytes = sum(learner.estimate_model_bytes(class_count) for learner in learners)
    return _BYTES_PER_VALUE * value_count + object_bytes


def estimate_vocabulary_cost(
    training: TrainingSet, stages: ChannelStages, scaling: ImageScaling
) -> Cost:
    """Estimate the cost of `fit_vocabulary`, including its sample."""
    items = training.vocabulary_items or training.items
    items = items[: count_sampled_images(stages, len(items))]
    seconds, image_bytes, feature_count = _estimate_read_seconds(items), 0.0, 0
    for size, count in _count_working_sizes(items, scaling).items():
        cost = stages.extractor.estimate_cost(*size)
        seconds, image_bytes = seconds + count * cost.seconds, max(image_bytes, cost.memory_bytes)
        feature_count += count * stages.extractor.estimate_feature_count(*size)
    sample_size = min(stages.sample_size, feature_count)
    sample_bytes = 3 * _BYTES_PER_VALUE * sample_size * stages.extractor.dimension
    sampling = Cost(seconds, _count_threads(len(items)) * image_bytes + sample_bytes)
    fitting = stages.coder.estimate_fit_cost(sample_size, stages.appearance_dimension)
    return chain_costs([sampling, fitting])


def _estimate_constellations_cost(
    training: TrainingSet, stages: ChannelStages, scaling: ImageScaling
) -> Cost:
    class_count = len(training.classes)
    items = training.items[: _count_voting_images(training)]
    sizes = _count_working_sizes(items, scaling)
    feature_count = sum(
        count * stages.extractor.estimate_feature_count(*size) for size, count in sizes.items()
    )
    learning = stages.constellation_learner.estimate_cost(
        len(items),
        class_count,
        stages.coder.words,
        feature_count // len(items),
        stages.coder.estimate_code_length(stages.appearance_dimension),
    )
    if stages.has_objects:
        learning = stages.object_learner.estimate_cost(
            len(items), class_count, feature_count // len(items)
        )
    encoding = estimate_histograms_cost(stages, items, scaling, 0)
    return Cost(encoding.seconds + learning.seconds, encoding.memory_bytes + learning.memory_bytes)


def _count_voting_images(training: TrainingSet) -> int:
    class_count = len(training.classes)
    return min(max(class_count * compute_class_quota(class_count), 1), len(training.items))


def _count_images_per_pass(training: TrainingSet, stages: ChannelStages) -> list[int]:
    """Return how many training images the vocabulary, constellations and weighting each read."""
    image_count = len(training.items)
    return [
        0 if training.vocabulary_items else count_sampled_images(stages, image_count),
        _count_voting_images(training) if stages.needs_labels else 0,
        image_count if stages.weighting.needs_histograms else 0,
    ]


def _estimate_reuse(
    training: TrainingSet, stages: ChannelStages, scaling: ImageScaling, reuse_count: int
) -> Cost:
    """Return the negative cost of `reuse_count` cache hits on a slow extractor's features."""
    if not stages.extractor.is_slow:
        return Cost()
    sizes = _count_working_sizes(training.items, scaling)
    seconds = sum(
        count * stages.extractor.estimate_cost(*size).seconds for size, count in sizes.items()
    )
    return Cost(-seconds * reuse_count / len(training.items))


def _estimate_read_seconds(items: Sequence[Item]) -> float:
    pixel_count = sum(item.size[0] * item.size[1] for item in items)
    return _READ_SECONDS * len(items) + _DECODE_SECONDS_PER_PIXEL * pixel_count


def _count_working_sizes(items: Sequence[Item], scaling: ImageScaling) -> Counter[Size]:
    working_sizes = Counter[Size]()
    for size, count in Counter(item.size for item in items).items():
        working_sizes[scaling.compute_size(size)] += count
    return working_sizes


def _count_threads(task_count: int) -> int:
    return min(os.process_cpu_count() or 1, task_count)
