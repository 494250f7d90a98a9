"""Accuracy against the number of constellations, with and without their geometry."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.components import Cost
from vizbow.data.collection import create_label_matrix
from vizbow.data.splits import Split
from vizbow.encoding.weighting import Weighting
from vizbow.evaluation.record import Record
from vizbow.metrics.intervals import Interval, compute_accuracy_interval
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.cost import chain_costs, estimate_histograms_cost, estimate_model_cost
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.model import create_kernel_source
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.schema import Recipe
from vizbow.runtime.progress import iterate_with_progress

_CONSTELLATION_COUNTS = (0, 1, 3, 10, 30, 100, 300, 1000)


class AccuracyCurve(Record):
    """The result of `compute_accuracy_curve`."""

    counts: tuple[int, ...]
    """Constellations per class."""
    accuracy: tuple[Interval, ...]
    without_geometry: tuple[Interval, ...]


def compute_accuracy_curve(
    splits: Sequence[Split], classes: Sequence[str], recipe: Recipe, seed: int
) -> AccuracyCurve:
    """Compute the accuracy on the held-out images of `splits`, for several constellation counts.

    `recipe` has one channel. Each class's constellations are ranked, so one fit serves for every
    smaller count.
    """
    max_count = recipe.channels[0].constellations
    counts = (*(count for count in _CONSTELLATION_COUNTS if count < max_count), max_count)
    true_classes, predictions = [], []
    for split, progress_range in iterate_with_progress(splits):
        with progress_range:
            true_classes.append(create_label_matrix(split.test, classes).argmax(axis=1))
            predictions.append(_predict_held_out(split, classes, recipe, seed, counts))
    pooled_classes = np.concatenate(true_classes)
    is_correct: Bools = np.concatenate(predictions, axis=-1) == pooled_classes
    with_geometry, without_geometry = (
        tuple(compute_accuracy_interval(pooled_classes, row) for row in rows) for rows in is_correct
    )
    return AccuracyCurve(counts=counts, accuracy=with_geometry, without_geometry=without_geometry)


def estimate_curve_cost(splits: Sequence[Split], classes: Sequence[str], recipe: Recipe) -> Cost:
    """Estimate the cost of `compute_accuracy_curve`: per split, a model and a second encoding."""
    costs, stages = [], recipe.channels[0].stages
    for split in splits:
        training = TrainingSet(split.train, tuple(classes))
        items, scaling = split.train + split.test, training.get_scaling(recipe)
        costs.append(estimate_model_cost(training, recipe, split.test))
        costs.append(estimate_histograms_cost(stages, items, scaling, len(classes)))
    return chain_costs(costs)


def _predict_held_out(
    split: Split, classes: Sequence[str], recipe: Recipe, seed: int, counts: Sequence[int]
) -> Ints:
    """Return the (2, counts, held-out images) class indices, with geometry and without it."""
    training = TrainingSet(split.train, tuple(classes), seed)
    encoder, training_count = fit_encoder(training, recipe), len(split.train)
    assert encoder.constellations is not None
    ranks = encoder.constellations.ranks

    def predict_classes(histograms: Floats, count: int) -> Ints:
        is_selected = ranks < count
        selected = histograms[:, np.append(np.ones(encoder.word_bin_count, bool), is_selected)]
        weighting = encoder.stages.weighting.fit(
            selected[:training_count], encoder.word_count, int(is_selected.sum())
        )
        weighted = np.stack([weighting.weight_histogram(row) for row in selected])
        training_kernels = create_kernel_source([encoder], [weighted[:training_count]])
        classifier = recipe.create_classifier().fit(training_kernels, training.labels)
        test_kernels = create_kernel_source([encoder], [weighted[training_count:]])
        return classifier.decision_function(test_kernels).argmax(axis=1)

    predictions = []
    for geometry in (True, False):
        stages = replace(encoder.stages, geometry=geometry, weighting=Weighting())
        unweighted = replace(encoder, stages=stages, weighting_key="")
        histograms = np.concatenate(
            [compute_histograms(unweighted, items)[0] for items in (split.train, split.test)]
        )
        predictions.append([predict_classes(histograms, count) for count in counts])
    return np.array(predictions)
