"""From a setup to a run, and from a run back to its images and its model."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.components import Cost
from vizbow.data.collection import (
    Collection,
    Item,
    assign_single_class,
    create_label_matrix,
    drop_unlabelled,
)
from vizbow.data.duplicates import find_near_duplicates
from vizbow.data.layout_error import LayoutError
from vizbow.data.loader import open_collection
from vizbow.data.splits import (
    Split,
    has_given_split,
    merge_validation_images,
    sort_by_content,
    split_collection,
)
from vizbow.errors import InputError
from vizbow.evaluation.legacy_layout import find_source_location, read_legacy_layout
from vizbow.evaluation.model_notes import list_model_notes, summarize_images
from vizbow.evaluation.run import DIGEST_LENGTH, Run, Setup, TestImage
from vizbow.evaluation.stored_split import recover_split
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.cost import estimate_model_cost
from vizbow.pipeline.fitting import compute_model_key, fit_model
from vizbow.pipeline.model import NO_CLASS, Model
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.presets import format_recipe_name
from vizbow.recipe.schema import Recipe
from vizbow.runtime.progress import map_progress

type CollectionOpener = Callable[[str, int, int], Collection]
"""Opens a source, given the seed and the fold. A workspace's opener confines its visitor."""

# For progress only: the time that a training image takes, relative to a test image.
_TRAINING_IMAGE_WEIGHT = 1.25


@dataclass(frozen=True)
class Experiment:
    """A setup with its images opened and split."""

    setup: Setup
    collection: Collection
    split: Split
    vocabulary_items: Sequence[Item] = ()
    legacy_max_side: int | None = None
    """The `max_side` of a reopened version 1 run. See `TrainingSet`."""

    @cached_property
    def training_set(self) -> TrainingSet:
        return TrainingSet(
            self.split.train,
            self.collection.classes,
            self.setup.seed,
            self.vocabulary_items,
            self.legacy_max_side,
        )

    @property
    def key(self) -> str:
        """The `key` of the model that `fit` returns."""
        return compute_model_key(self.training_set, self.setup.recipe)

    def estimate_cost(self, include_test: bool = True) -> Cost:
        """Estimate the cost of `fit_and_score`, or without `include_test`, of `fit`."""
        test_items = self.split.test if include_test else ()
        return estimate_model_cost(self.training_set, self.setup.recipe, test_items)

    def fit(self, caches: Caches = DEFAULT_CACHES) -> Model:
        """Fit the setup's recipe to the training images."""
        return fit_model(self.training_set, self.setup.recipe, caches)

    def fit_and_score(self) -> tuple[Model, Floats, Ints]:
        """Return the uncalibrated model, the (test images, classes) scores and the feature counts.

        An image with no features scores below every other image, so it ranks last in every class.
        """
        test = self.split.test
        fit_units = _TRAINING_IMAGE_WEIGHT * len(self.split.train)
        total_units = max(fit_units + len(test), 1)
        with map_progress(0, fit_units, total_units):
            model = fit_model(self.training_set, self.setup.recipe, calibrate=False)
        if not test:
            raise InputError("No image is left to test on: a class needs two different images.")
        with map_progress(fit_units, total_units, total_units):
            scores, feature_counts = model.score_images(test)
        scores[feature_counts == 0] = np.floor(scores[feature_counts > 0].min(initial=0)) - 1
        return model, scores, feature_counts

    def with_recipe(self, recipe: Recipe) -> Experiment:
        """Return the experiment of `recipe` on the same images."""
        return replace(self, setup=self.setup.model_copy(update={"recipe": recipe}))


def prepare_experiment(
    setup: Setup, opener: CollectionOpener = open_collection, *, hold_out: bool = True
) -> Experiment:
    """Open and split the images of `setup`.

    Without `hold_out`, every image is a training image, unless the data has a given split.
    """
    collection = opener(setup.source, setup.seed, setup.fold)
    if setup.recipe.has_objects:
        collection = assign_single_class(collection)
    if setup.train_on_validation:
        collection = merge_validation_images(collection)
    if hold_out or has_given_split(collection):
        split = split_collection(collection, setup.seed, setup.train_per_class)
    else:
        split = Split(sort_by_content(drop_unlabelled(collection).items), (), ())
    return _create_experiment(setup, collection, split, opener)


def _create_experiment(
    setup: Setup,
    collection: Collection,
    split: Split,
    opener: CollectionOpener,
    legacy_max_side: int | None = None,
) -> Experiment:
    """Create the experiment on a given `split`, with the vocabulary images not held out by it."""
    setup = setup.model_copy(update={"source": collection.source})
    if setup.vocabulary_from is None:
        return Experiment(setup, collection, split, (), legacy_max_side)

    vocabulary_collection = opener(setup.vocabulary_from, setup.seed, 0)
    held_out = split.val + split.test
    # Version 1 excluded only identical pixels.
    fingerprints = {item.fingerprint for item in held_out}
    items = [item for item in vocabulary_collection.items if item.fingerprint not in fingerprints]
    if legacy_max_side is None:
        matches = find_near_duplicates(items, held_out)
        items = [item for item, match in zip(items, matches, strict=True) if match is None]
    if not items:
        raise InputError("Every image offered for the vocabulary is a test or validation image.")
    setup = setup.model_copy(update={"vocabulary_from": vocabulary_collection.source})
    return Experiment(setup, collection, split, items, legacy_max_side)


def evaluate_experiment(experiment: Experiment, name: str = "") -> Run:
    """Fit on the training images and score the test images."""
    start_time = time.perf_counter()
    model, scores, feature_counts = experiment.fit_and_score()
    predictions = model.select_classes(scores, feature_counts)
    results = create_test_images(experiment, scores.astype(float).round(6), predictions)
    notes = list_model_notes(model, experiment.split.train)
    if names := [image.name for image in results if image.predicted == NO_CLASS]:
        notes.append(
            f"Given no class and counted as errors, with no features: {summarize_images(names)}."
        )
    return Run(
        **create_run_fields(experiment),
        name=name or format_recipe_name(experiment.setup.recipe),
        created=datetime.now(UTC),
        dimensions=model.bin_count,
        features=float(feature_counts.mean()),
        max_side=model.scaling.max_side,
        seconds=time.perf_counter() - start_time,
        test=results,
        notes=tuple(notes),
        legacy_pipeline=experiment.legacy_max_side is not None,
    )


def create_run_fields(experiment: Experiment) -> dict[str, Any]:
    """Return the fields of a `Run` that describe the images and the split of `experiment`."""
    collection = experiment.collection
    return {
        "setup": experiment.setup,
        "collection": collection.name,
        "classes": collection.classes,
        "multi_label": collection.multi_label,
        "precision_kind": collection.average_precision,
        "training_digest": experiment.training_set.images_key,
        "training_images": len(experiment.split.train),
        "images": len(collection.items),
        "skipped": tuple((path, reason) for path, reason in collection.skipped),
    }


def create_test_images(
    experiment: Experiment, scores: Floats, predictions: Ints
) -> tuple[TestImage, ...]:
    """Pair each test image's labels with its (classes,) scores and its predicted class index."""
    test = experiment.split.test
    labels = create_label_matrix(test, experiment.collection.classes)
    return tuple(
        TestImage(
            name=item.name,
            digest=item.digest[:DIGEST_LENGTH],
            labels=tuple(np.flatnonzero(image_labels > 0).tolist()),
            ignored=tuple(np.flatnonzero(image_labels == 0).tolist()),
            predicted=predicted,
            scores=tuple(image_scores.tolist()),
        )
        for item, image_labels, image_scores, predicted in zip(
            test, labels, scores, predictions.tolist(), strict=True
        )
    )


def reopen_experiment(
    run: Run, opener: CollectionOpener = open_collection, source: str | None = None
) -> Experiment:
    """Open the images of `run`, from its own source or from `source`.

    The result's `split.test` is in the order of `run.test`.

    Raises
    ------
    InputError
        If the images are missing or have changed.
    """
    setup = run.setup if source is None else run.setup.model_copy(update={"source": source})
    has_legacy_layout, location = run.legacy_pipeline and not run.multi_label, None
    try:
        collection = opener(setup.source, setup.seed, setup.fold)
    except LayoutError as error:
        if not has_legacy_layout:
            raise
        collection, location = Collection(str(error.source), run.collection, ()), error.location
    if setup.train_on_validation:
        collection = merge_validation_images(collection)
    split = recover_split(run, collection)
    if (
        split is None
        and has_legacy_layout
        and (location := location or find_source_location(collection))
    ):
        collection = read_legacy_layout(run, location, collection)
        split = recover_split(run, collection)
    if split is None:
        raise InputError(
            f"The images of {collection.name} are not those that this run was made on."
        )
    collection = replace(collection, classes=run.classes)
    legacy_max_side = run.max_side if run.legacy_pipeline else None
    return _create_experiment(setup, collection, split, opener, legacy_max_side)
