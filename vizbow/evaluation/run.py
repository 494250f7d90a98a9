"""The stored record of one evaluation: its setup, and the scores of every test image."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AwareDatetime, Field, model_validator

from vizbow.array_types import Bools, Floats, Ints
from vizbow.data.collection import PrecisionKind
from vizbow.evaluation.record import Record
from vizbow.limits import MAX_SIDE
from vizbow.metrics.classification import compute_average_precisions, compute_confusion_matrix
from vizbow.metrics.intervals import Interval, ScoredImages, compute_accuracy_interval
from vizbow.pipeline.model import NO_CLASS
from vizbow.recipe.schema import Recipe
from vizbow.runtime.cache import compute_cache_key

DIGEST_LENGTH = 12
"""The length of the prefix of an image's digest that identifies it in a run."""
NO_FEATURES_LABEL = "(no features)"

type OutsideKind = Literal["predictions", "scores", "embeddings"]

_Count = Annotated[int, Field(ge=0, lt=2**53)]
_Score = Annotated[float, Field(gt=-1e38, lt=1e38)]


class Setup(Record):
    """What to evaluate. The same setup on the same images always gives the same result."""

    source: str
    """A built-in collection's name, or a path."""
    recipe: Recipe
    seed: int = Field(default=0, ge=0)
    fold: int = Field(default=0, ge=0)
    train_per_class: int | None = None
    vocabulary_from: str | None = None
    train_on_validation: bool = False


class TestImage(Record):
    """The ground truth and the result of one test image."""

    name: str
    digest: str
    labels: tuple[int, ...]
    """The indices of its classes: one, except in a multi-label set."""
    ignored: tuple[int, ...] = ()
    predicted: int
    """A class index, or `NO_CLASS`."""
    scores: tuple[_Score, ...]


class OutsideOrigin(Record):
    """Identifies the file of a run that another program computed."""

    kind: OutsideKind
    name: str = Field(max_length=200)
    """The run's first name. Equal results from two authors are two runs."""
    digest: str
    """Of the scores."""


class Run(Record):
    """One evaluation, with the data needed to display, compare and repeat it."""

    name: str = Field(max_length=200)
    created: AwareDatetime
    setup: Setup
    collection: str
    """The collection's name, as the user sees it."""
    classes: tuple[str, ...] = Field(min_length=2)
    multi_label: bool
    precision_kind: PrecisionKind
    training_digest: str
    training_images: _Count
    images: _Count
    """The number of images that were read, in any part of the split."""
    skipped: tuple[tuple[str, str], ...]
    dimensions: _Count
    features: float
    max_side: int = Field(ge=1, le=MAX_SIDE)
    seconds: float
    test: tuple[TestImage, ...] = Field(min_length=1, repr=False)
    notes: tuple[str, ...] = ()
    """On the model and the test images. The collection has its own."""
    legacy_pipeline: bool = False
    """True for a run of format version 1, which is split and fitted as that version did."""
    outside: OutsideOrigin | None = Field(default=None, exclude_if=lambda value: value is None)
    """If set, `setup` only describes the split, and its recipe is a placeholder."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        class_count = len(self.classes)
        if len(set(self.classes)) < class_count:
            raise ValueError("a class name occurs twice")
        if not 1970 < self.created.year < 3000:
            raise ValueError(f"created is in the year {self.created.year}")
        for image in self.test:
            indices = [*image.labels, *image.ignored]
            if image.predicted != NO_CLASS:
                indices.append(image.predicted)
            are_indices_valid = all(0 <= index < class_count for index in indices)
            if len(image.scores) != class_count or not are_indices_valid:
                raise ValueError(f"the result for {image.name} does not fit the classes")
            if len(image.labels) != 1 and not self.multi_label:
                raise ValueError(f"{image.name} must have one class")
        return self

    @cached_property
    def id(self) -> str:
        """A hash of the setup and the predictions, independent of the name and the time."""
        result = [(image.digest, image.labels, image.predicted) for image in self.test]
        # Without the defaults, a setting that a later release adds leaves the id as it is.
        setup = self.setup.model_dump(mode="json", exclude={"source"}, exclude_defaults=True)
        setup["vocabulary_from"] = bool(self.setup.vocabulary_from)
        if self.outside:
            setup["outside"] = self.outside.model_dump()
        return compute_cache_key(setup, self.classes, self.training_digest, result)[:12]

    @property
    def has_scores(self) -> bool:
        """If false, `scores` only mark the predicted classes, and AP has no meaning."""
        return self.outside is None or self.outside.kind != "predictions"

    @property
    def unrepeatable_reason(self) -> str:
        """Why the run's model cannot be fitted, explained or exported here, or ""."""
        if self.outside:
            return f"This run comes from outside {self.outside.kind}: it has no recipe to explain."
        if names := self.setup.recipe.missing_plugins:
            return (
                f"This run needs the plugin {' and '.join(names)}, which is not loaded. "
                "To explain or repeat it, start VizBoW with --plugin FILE.py."
            )
        return ""

    @cached_property
    def scores(self) -> Floats:
        """(images, classes)"""
        return np.array([image.scores for image in self.test], np.float32)

    @cached_property
    def labels(self) -> Ints:
        """(images, classes), of 1, −1 and 0 for "ignore"."""
        labels = np.full(self.scores.shape, -1, np.int8)
        for row, image in zip(labels, self.test, strict=True):
            row[list(image.labels)], row[list(image.ignored)] = 1, 0
        return labels

    @property
    def scored_images(self) -> ScoredImages:
        return ScoredImages([image.digest for image in self.test], self.labels, self.scores)

    @cached_property
    def predicted_classes(self) -> Ints:
        """Each image's predicted class index, or `NO_CLASS`."""
        return np.array([image.predicted for image in self.test])

    @property
    def featureless_names(self) -> list[str]:
        """The test images that have no features. They count as errors."""
        return [image.name for image in self.test if image.predicted == NO_CLASS]

    def get_class_name(self, index: int) -> str:
        """Return the text to show for a class index, which may be `NO_CLASS`."""
        return NO_FEATURES_LABEL if index == NO_CLASS else self.classes[index]

    @cached_property
    def true_classes(self) -> Ints:
        """Each image's class. In a multi-label set it is only the first."""
        return self.labels.argmax(axis=1)

    @property
    def is_correct(self) -> Bools:
        """(images,)"""
        return self.predicted_classes == self.true_classes

    @property
    def class_sizes(self) -> Ints:
        """Each class's number of test images, including those with no features."""
        return np.bincount(self.true_classes, minlength=len(self.classes))

    @property
    def confusion_matrix(self) -> Ints | None:
        """(classes, classes) counts of the images that have features, by true class.

        None for a multi-label set, as are `accuracy` and `accuracy_interval`.
        """
        if self.multi_label:
            return None
        has_class = self.predicted_classes != NO_CLASS
        return compute_confusion_matrix(
            self.true_classes[has_class], self.predicted_classes[has_class], len(self.classes)
        )

    @property
    def accuracy(self) -> float | None:
        """The mean recall of the classes that have test images."""
        if self.multi_label:
            return None
        sizes = self.class_sizes
        correct_counts = np.bincount(self.true_classes[self.is_correct], minlength=len(sizes))
        return float(np.mean(correct_counts[sizes > 0] / sizes[sizes > 0]))

    @cached_property
    def accuracy_interval(self) -> Interval | None:
        if self.multi_label:
            return None
        return compute_accuracy_interval(self.true_classes, self.is_correct)

    @cached_property
    def average_precisions(self) -> dict[str, float]:
        by_index = compute_average_precisions(self.scores, self.labels, self.precision_kind)
        return {self.classes[index]: value for index, value in by_index.items()}

    @property
    def mean_ap(self) -> float:
        return sum(self.average_precisions.values()) / max(len(self.average_precisions), 1)
