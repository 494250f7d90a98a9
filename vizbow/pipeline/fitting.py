"""Fitting a whole recipe."""

from dataclasses import replace

import numpy as np

from vizbow.array_types import Ints
from vizbow.errors import InputError
from vizbow.limits import MAX_HISTOGRAM_BYTES, MAX_TRAINING_IMAGES
from vizbow.pipeline.cached_distances import create_cached_distance
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.cost import count_histogram_bins
from vizbow.pipeline.model import Model, create_kernel_source, encode_images
from vizbow.pipeline.probabilities import assign_calibration_folds
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.schema import Recipe
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.progress import iterate_with_progress, map_progress, report_progress


def fit_model(
    training: TrainingSet,
    recipe: Recipe,
    caches: Caches = DEFAULT_CACHES,
    *,
    calibrate: bool = True,
) -> Model:
    """Fit every channel and the classifier.

    Images without features are left out, so the model equals one that is fitted without them.
    Without `calibrate`, the model has the same scores, and no probabilities.

    Raises
    ------
    InputError
        If there are too few classes, or the training set exceeds a limit.
    """
    check_trainable(training, recipe)
    recipe.check_weights()
    key = compute_model_key(training, recipe)
    # The model refers to its caches, so it cannot serve a caller with another disk cache.
    return caches.model_cache.get_or_compute(
        f"{key} {caches.disk_cache} {calibrate}",
        lambda: _fit_uncached(training, recipe, caches, key, calibrate),
    )


def compute_model_key(training: TrainingSet, recipe: Recipe) -> str:
    """Return the `key` of the model that `fit_model` gives."""
    settings = recipe.model_dump(mode="json")
    digests = [*recipe.list_plugin_digests(), *recipe.list_weights_digests()]
    return compute_cache_key(training.key, settings, *digests)


def check_trainable(training: TrainingSet, recipe: Recipe) -> None:
    """Raise InputError unless `training` has two classes and is within the limits.

    A recipe with objects also accepts a set of one class. Its model detects, and does not classify.
    """
    present_indices = np.flatnonzero((training.labels > 0).any(axis=0))
    if len(present_indices) < _count_required_classes(training, recipe):
        description = "not labelled"
        if len(present_indices):
            description = f'all of class "{training.classes[present_indices[0]]}"'
        raise InputError(
            f"A classifier needs at least two classes, and the training images are {description}. "
            "Put each class in a directory of its own."
        )
    if (image_count := len(training.items)) > MAX_TRAINING_IMAGES:
        raise InputError(
            f"There are {image_count:,} training images, and the limit is "
            f"{MAX_TRAINING_IMAGES:,}. Train on fewer images a class."
        )
    bin_count = count_histogram_bins(recipe, len(training.classes))
    if (byte_count := 4 * image_count * bin_count) > MAX_HISTOGRAM_BYTES:
        raise InputError(
            f"{image_count:,} histograms of {bin_count:,} bins would take "
            f"{byte_count / 2**30:.0f} GB, and the limit is {MAX_HISTOGRAM_BYTES >> 30} GB. "
            "Use fewer words, levels, constellations or training images."
        )


def _count_required_classes(training: TrainingSet, recipe: Recipe) -> int:
    return 1 if recipe.has_objects and len(training.classes) == 1 else 2


def _fit_uncached(
    training: TrainingSet, recipe: Recipe, caches: Caches, key: str, calibrate: bool
) -> Model:
    encoders = []
    for channel_index, progress_range in iterate_with_progress(range(len(recipe.channels))):
        with map_progress(0, 0.2), progress_range:
            encoders.append(fit_encoder(training, recipe, channel_index, caches))
    with map_progress(0.2, 0.9):
        histograms, feature_counts = encode_images(encoders, training.items)
    if not training.legacy_max_side and not feature_counts.all():
        del histograms
        model = _refit_with_features(training, recipe, caches, feature_counts, calibrate)
        return replace(model, key=key)
    with map_progress(0.9, 1):
        report_progress("Fitting the classifier")
        distance = create_cached_distance(encoders, training.images_key)
        kernels = create_kernel_source(encoders, histograms, distance)
        classifier = recipe.create_classifier()
        if len(training.classes) > 1:
            folds = assign_calibration_folds(training, caches) if calibrate else None
            classifier = classifier.fit(replace(kernels, folds=folds), training.labels)
    return Model(
        recipe,
        training.classes,
        tuple(encoders),
        classifier,
        key,
        references_key=training.images_key,
        seed=training.seed,
        tie_order=() if training.legacy_max_side else _order_classes_by_content(training),
    )


def _refit_with_features(
    training: TrainingSet, recipe: Recipe, caches: Caches, feature_counts: Ints, calibrate: bool
) -> Model:
    image_count, retained_indices = len(training.items), np.flatnonzero(feature_counts)
    class_count = (training.labels[retained_indices] > 0).any(axis=0).sum()
    if class_count < _count_required_classes(training, recipe):
        raise InputError(
            f"No features were found in {image_count - len(retained_indices):,} of the "
            f"{image_count:,} training images, which leaves fewer than two classes."
        )
    retained_items = [training.items[index] for index in retained_indices.tolist()]
    model = fit_model(replace(training, items=retained_items), recipe, caches, calibrate=calibrate)
    retained_indices = np.delete(retained_indices, np.array(model.featureless_indices, int))
    excluded_indices = np.setdiff1d(np.arange(image_count), retained_indices)
    return replace(model, featureless_indices=tuple(excluded_indices.tolist()))


def _order_classes_by_content(training: TrainingSet) -> tuple[int, ...]:
    """Order the class indices by their training images, which renaming a class does not change."""
    digests = [
        sorted(training.items[row].digest for row in np.flatnonzero(column > 0).tolist())
        for column in training.labels.T
    ]
    indices = range(len(digests))
    return tuple(sorted(indices, key=lambda index: (-len(digests[index]), digests[index])))
