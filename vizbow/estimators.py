"""The Python API: a transformer and a classifier in scikit-learn's style."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from numbers import Integral, Real
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import Memory, effective_n_jobs, parallel_config
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from vizbow.api.feature_names import list_bin_names
from vizbow.api.images import Image, SplitImage, open_image, open_images
from vizbow.api.results import ConfusionMatrix, Detections
from vizbow.api.trace import ImageTrace
from vizbow.array_types import Floats, Ints
from vizbow.data.collection import Item
from vizbow.data.loader import open_collection
from vizbow.data.splits import merge_validation_images, sort_by_content, split_collection
from vizbow.data.summary import summarize_collection
from vizbow.errors import InputError
from vizbow.evaluation.ineffective_overrides import find_ineffective_overrides
from vizbow.evaluation.model_notes import list_model_notes, list_stability_notes, summarize_images
from vizbow.pipeline.caches import Caches, create_caches
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.fitting import fit_model
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.labels import get_label_type, parse_labels, validate_labels
from vizbow.pipeline.model import NO_CLASS, NoFeaturesError
from vizbow.pipeline.probabilities import check_calibrated, compute_probabilities
from vizbow.pipeline.training_set import TrainingSet
from vizbow.plugins.function import expire_digests
from vizbow.plugins.loading import refresh_plugins
from vizbow.plugins.transfer import restore_plugins, serialize_plugins
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import DEFAULT_PRESET, get_preset
from vizbow.recipe.schema import Recipe
from vizbow.runtime.parallel import limit_threads, map_parallel
from vizbow.storage.builtin_models import BUILTIN_MODELS, resolve_model_path
from vizbow.storage.model_format import load_model, save_model
from vizbow.storage.recipe_format import read_recipe_file
lazy from vizbow.pipeline.detection import detect_in_image, get_object_encoder


def load_split(
    data: str | PathLike[str],
    *,
    seed: int = 0,
    split: int = 1,
    train_per_class: int | None = None,
    train_on_validation: bool = False,
) -> tuple[list[SplitImage], list[SplitImage], list[str], list[str]]:
    """Load the images and labels that `vizbow evaluate` uses with the options of the same names.

    Returns
    -------
    train, test, train_labels, test_labels : list
        In the order of scikit-learn's `train_test_split`.
    """
    collection = open_collection(fspath(data), seed, split - 1)
    if collection.multi_label or not collection.classes:
        raise InputError(f"Each image of {collection.name} must have exactly one label.")
    if train_on_validation:
        collection = merge_validation_images(collection)
    train, _, test = split_collection(collection, seed, train_per_class)
    for description in summarize_collection(collection, None, seed).left_out:
        warnings.warn(f"Left out: {description}", stacklevel=2)
    train_labels, test_labels = ([str(item.label) for item in items] for items in (train, test))
    return list(map(SplitImage, train)), list(map(SplitImage, test)), train_labels, test_labels


class _RecipeEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        preset: str = DEFAULT_PRESET,
        *,
        recipe: str | PathLike[str] | Recipe | None = None,
        words: int | None = None,
        alpha: float | None = None,
        levels: Sequence[int] | None = None,
        constellations: int | None = None,
        max_side: int | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        memory: str | PathLike[str] | Memory | None = None,
    ) -> None:
        """Configure the recipe. A setting that has no effect in it makes `fit` warn.

        Parameters
        ----------
        preset, recipe
            The base recipe: a preset's name, or a recipe file, which takes precedence.
        words, alpha, levels, constellations, max_side
            Overrides of the base recipe. None keeps its value.
        settings
            Overrides of any other setting, by the names that `--set` takes.
        seed
            The seed of every random choice in `fit`. With None or a `RandomState`, each fit draws
            one, as in scikit-learn. `seed_` holds the one that was used.
        n_jobs
            The number of threads that process images. -1 uses every core, and None uses one, or
            the number of an enclosing `joblib.parallel_config`. It does not affect the results.
        memory
            A directory or a `joblib.Memory` in which intermediate results are cached. With None,
            no result is written to disk.
        """
        self.preset = preset
        self.recipe = recipe
        self.words = words
        self.alpha = alpha
        self.levels = levels
        self.constellations = constellations
        self.max_side = max_side
        self.settings = settings
        self.seed = seed
        self.n_jobs = n_jobs
        self.memory = memory

    @property
    def vocabulary_(self) -> Floats:
        """The (K, D) words of the first channel, in the space of a trace's `vectors`."""
        return self.vocabularies_[0]

    @property
    def vocabularies_(self) -> list[Floats]:
        """The (K, D) words of each channel."""
        return [encoder.coder.word_vectors.copy() for encoder in self._get_encoders()]

    def trace_image(self, image: Image, channel: int = 0) -> ImageTrace:
        """Return the keypoints, descriptors, codes, cells and histogram of `image` in `channel`."""
        return ImageTrace(self._get_encoders(), open_image(image), channel)

    def _get_encoders(self) -> Sequence[Encoder]:
        raise NotImplementedError

    def _draw_seed(self) -> int:
        if self.seed is None or isinstance(self.seed, np.random.RandomState):
            return int(check_random_state(self.seed).randint(2**32, dtype=np.int64))
        if not isinstance(self.seed, Real) or not 0 <= self.seed < 2**32:
            raise InputError(f"The seed is {self.seed!r}, but must be from 0 to {2**32 - 1}.")
        return int(self.seed)

    def __getstate__(self) -> dict[str, Any]:
        """Include the plugins, which the worker processes of a search or a pipeline lack."""
        return {**super().__getstate__(), "_plugins": serialize_plugins()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore_plugins(state.pop("_plugins", ()))
        super().__setstate__(state)

    def _create_recipe(self) -> Recipe:
        refresh_plugins()
        base = self.recipe or get_preset(self.preset)
        if not isinstance(base, Recipe):
            base = read_recipe_file(Path(base))
        names = ("words", "alpha", "levels", "constellations", "max_side")
        overrides = dict(self.settings or {})
        overrides |= {name: value for name in names if (value := getattr(self, name)) is not None}
        for message in find_ineffective_overrides(base, overrides).values():
            warnings.warn(message, stacklevel=3)
        return apply_overrides(base, overrides)

    def _create_caches(self) -> Caches:
        location = self.memory.location if isinstance(self.memory, Memory) else self.memory
        if location is not None and not isinstance(location, str | PathLike):
            raise InputError(
                f"memory is {self.memory!r}, but must be None, a path or a joblib.Memory."
            )
        return create_caches(None if location is None else Path(location).expanduser().resolve())

    def _limit_threads(self) -> AbstractContextManager[None]:
        expire_digests()  # Every method that processes images starts here.
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise InputError(f"n_jobs is {self.n_jobs!r}, but must be None or a nonzero integer.")
        if self.n_jobs is None:
            return limit_threads(effective_n_jobs(None))
        # The default backend counts processes, of which a worker process may start none.
        with parallel_config("threading"):
            return limit_threads(effective_n_jobs(self.n_jobs))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.three_d_array = True
        return tags


class BagOfWords(TransformerMixin, _RecipeEstimator):  # type: ignore[misc]
    """Transforms images into histograms, with the recipe's channels concatenated.

    Labels are needed only to learn constellations or objects.
    """

    def fit(self, X: Iterable[Image], y: ArrayLike | None = None) -> Self:
        """Learn each channel's vocabulary from the images `X`, with the (images,) labels `y`."""
        recipe, caches, seed = self._create_recipe(), self._create_caches(), self._draw_seed()
        needs_classes = any(channel.stages.needs_labels for channel in recipe.channels)
        if y is None and needs_classes:
            raise InputError("Constellations are learned class by class, so fit needs labels.")
        # In a pipeline that ends in a regressor, `y` is continuous and is not used here.
        labels = None if y is None else validate_labels(y, allow_continuous=not needs_classes)
        classes = np.unique(labels) if needs_classes and labels is not None else ()
        with self._limit_threads():
            items = open_images(X)
            training = TrainingSet(
                sort_by_content(items) if labels is None else _attach_labels(items, labels),
                tuple(map(str, classes)),
                seed,
            )
            self.encoders_ = [
                fit_encoder(training, recipe, index, caches)
                for index in range(len(recipe.channels))
            ]
        self.seed_ = seed
        return self

    def fit_transform(self, X: Iterable[Image], y: ArrayLike | None = None) -> Floats:
        """Fit to `X`, which is read once and so may be an iterator, and return its histograms."""
        with self._limit_threads():
            items = open_images(X)
        return self.fit(items, y)._compute_histograms(items)

    def transform(self, X: Iterable[Image]) -> Floats:
        """Return the (images, bins) histograms of `X`."""
        return self._compute_histograms(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the (bins,) names, such as "cell4_word7". `input_features` is ignored."""
        return np.array(list_bin_names(self._get_encoders()), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _get_encoders(self) -> Sequence[Encoder]:
        check_is_fitted(self)
        return self.encoders_

    def _compute_histograms(self, X: Iterable[Image]) -> Floats:
        check_is_fitted(self)
        with self._limit_threads():
            items = open_images(X)
            return np.hstack([compute_histograms(encoder, items)[0] for encoder in self.encoders_])


class ImageClassifier(ClassifierMixin, _RecipeEstimator):  # type: ignore[misc]
    """The whole recipe, from images to labels. It gives the same numbers as the app."""

    def fit(self, X: Iterable[Image], y: ArrayLike | None = None) -> Self:
        """Fit the recipe to the images `X` and their (images,) labels `y`.

        A recipe with objects accepts one class, or no `y`, which labels every image "object".
        """
        recipe, caches, seed = self._create_recipe(), self._create_caches(), self._draw_seed()
        if y is None and recipe.has_objects:
            with self._limit_threads():
                X = open_images(X)
            y = ["object"] * len(X)
        labels = validate_labels([] if y is None else y)
        classes = np.unique(labels)
        with self._limit_threads():
            items = _attach_labels(open_images(X), labels)
            training = TrainingSet(items, tuple(map(str, classes)), seed)
            model = fit_model(training, recipe, caches)
        self.model_ = replace(model, label_type=get_label_type(classes))
        self.classes_, self.seed_ = classes, seed
        for note in list_stability_notes(model):
            warnings.warn(note, stacklevel=2)
        if model.featureless_indices:
            warnings.warn(list_model_notes(model, items)[-1], stacklevel=2)
        return self

    def decision_function(self, X: Iterable[Image]) -> Floats:
        """Return (images, classes) scores, or for two classes, the second's minus the first's."""
        scores, _ = self._score_images(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Iterable[Image]) -> NDArray[Any]:
        """Return each image's label. Raises InputError, naming it, if one has no features."""
        scores, feature_counts = self._score_images(X)
        return self.classes_[self.model_.select_classes(scores, feature_counts)]

    def predict_proba(self, X: Iterable[Image]) -> NDArray[np.float64]:
        """Return (images, classes) probabilities, calibrated on folds of the training images."""
        check_is_fitted(self)
        check_calibrated(self.model_)
        return compute_probabilities(self.model_, self._score_images(X)[0])

    def compute_confusion_matrix(self, X: Iterable[Image], y: ArrayLike) -> ConfusionMatrix:
        """Count the images `X` by their label in `y` and their predicted class."""
        labels, indices = self._classify_labelled(X, y)
        return ConfusionMatrix._from_predictions(self.classes_, labels.tolist(), indices)

    def detect(self, X: Iterable[Image]) -> list[Detections]:
        """Return each image's detections, best first, as `vizbow detect` does.

        Each class's best hypothesis is listed even if it is not `present`. Raises InputError if
        the recipe has no objects.
        """
        check_is_fitted(self)
        get_object_encoder(self.model_)
        labels = dict(zip(self.model_.classes, self.classes_.tolist(), strict=True))

        def detect_image(item: Item) -> Detections:
            detections = detect_in_image(self.model_, item)
            typed = (
                replace(detection, label=labels[str(detection.label)]) for detection in detections
            )
            return Detections(typed, item, self.model_.classes)

        with self._limit_threads():
            return list(map_parallel(detect_image, open_images(X), "Detecting objects"))

    def score(
        self, X: Iterable[Image], y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the fraction of correct labels. An image with no features counts as an error."""
        labels, indices = self._classify_labelled(X, y)
        is_correct = (self.classes_[indices] == labels) & (indices != NO_CLASS)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(is_correct, weights=weights))

    def _classify_labelled(self, X: Iterable[Image], y: ArrayLike) -> tuple[NDArray[Any], Ints]:
        """Return the validated labels, and each image's class index or `NO_CLASS`."""
        check_is_fitted(self)
        with self._limit_threads():
            labels, items = validate_labels(y), open_images(X)
        _check_lengths(items, labels)
        if (get_label_type(labels) == "str") != (get_label_type(self.classes_) == "str"):
            raise InputError(
                f"y has labels such as {labels.tolist()[:1]}, and the classes are "
                f"{self.classes_.tolist()[:3]}: one is text and the other is not."
            )
        with self._limit_threads():
            return labels, self.model_.select_classes(*self.model_.score_images(items))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, as `vizbow train` does. It keeps the labels' type and the seed."""
        check_is_fitted(self)
        save_model(self.model_, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Load a model file, or a built-in model by name. A new fit uses its recipe and seed."""
        if path in BUILTIN_MODELS:
            path = resolve_model_path(path)
        refresh_plugins()
        model = load_model(Path(path), create_caches(None))
        classifier = cls(recipe=model.recipe, seed=model.seed)
        classifier.model_, classifier.seed_ = model, model.seed
        classifier.classes_ = parse_labels(model.classes, model.label_type)
        return classifier

    def _get_encoders(self) -> Sequence[Encoder]:
        check_is_fitted(self)
        return self.model_.encoders

    def _score_images(self, images: Iterable[Image]) -> tuple[Floats, Ints]:
        check_is_fitted(self)
        with self._limit_threads():
            items = open_images(images)
            scores, feature_counts = self.model_.score_images(items)
        if not feature_counts.all():
            featureless_items = (items[index] for index in np.flatnonzero(feature_counts == 0))
            names = [str(item.path or item.name) for item in featureless_items]
            raise NoFeaturesError(summarize_images(names))
        return scores, feature_counts


def _attach_labels(items: Sequence[Item], labels: NDArray[Any]) -> tuple[Item, ...]:
    _check_lengths(items, labels)
    pairs = zip(items, labels, strict=True)
    return sort_by_content(replace(item, label=str(label)) for item, label in pairs)


def _check_lengths(items: Sequence[Item], labels: NDArray[Any]) -> None:
    if len(items) != len(labels):
        raise InputError(f"There are {len(items)} images and {len(labels)} labels.")
