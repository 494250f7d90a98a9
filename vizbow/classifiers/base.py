"""Kernel classifiers: `scores = K(X, references) @ coefficients + biases`.

K is a weighted mean of one kernel per channel. Labels are (images, C): 1 for a positive, −1 for a
negative, and 0 for an image that the class ignores.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import EMPTY_ARRAY, Floats, Ints
from vizbow.classifiers.calibration import cross_validate_temperature
from vizbow.components import Component, Cost, Formula
from vizbow.metrics.pairwise import Metric, compute_cosine_similarities, compute_distances
from vizbow.vocabulary.stored_arrays import read_array
lazy from vizbow.classifiers.least_squares import learn_kernel_weights

type PairwiseDistance = Callable[[int, Floats, Floats | None], Floats]
"""(channel index, a, b) ↦ the result of `compute_distances(a, b, that channel's metric)`."""
type DualSolver = Callable[[Floats, Ints], tuple[Floats, Floats]]
"""(n, n) Gram matrix, (n, C) labels ↦ (n, C) coefficients, (C,) biases."""

# A few channel weights need no more images than this, and each optimiser step is cubic in them.
_MAX_WEIGHT_LEARNING_IMAGES = 1000
_WEIGHT_LEARNING_SECONDS = 2.0  # at that number of images
_SCORES_IN_FORMULA = 5
# Calibration solves once more, for four fifths of a large training set.
_CALIBRATION_TIME_FACTOR = 1.5


@dataclass(frozen=True)
class KernelSource:
    """The histograms of a set of images, and how each channel compares them."""

    histograms: Sequence[Floats]
    """An (images, bins) matrix for each channel."""
    metrics: Sequence[Metric]
    weights: Sequence[float]
    """The relative channel weights. Only `fit` reads them."""
    compute_distances: PairwiseDistance | None = None
    """Replaces the direct computation of distances, for example with a cached one."""
    folds: Ints | None = None
    """(images,): the folds on which `fit` calibrates probabilities. None skips that."""

    @property
    def image_count(self) -> int:
        return len(self.histograms[0])

    def compute_channel_distances(self, channel_index: int, references: Floats | None) -> Floats:
        """Return one channel's distances to `references`, or between its own images if None."""
        histograms = self.histograms[channel_index]
        if self.compute_distances is not None:
            return self.compute_distances(channel_index, histograms, references)
        return compute_distances(histograms, references, self.metrics[channel_index])

    def select(self, indices: Ints) -> Self:
        """Return a subset of the images, without `compute_distances`, which is for the full set."""
        histograms = [matrix[indices] for matrix in self.histograms]
        return replace(self, histograms=histograms, compute_distances=None, folds=None)


class Attribution(NamedTuple):
    """An additive decomposition of a score: `baseline` plus the sum of all `bins`."""

    baseline: float
    """The score of an image that is no closer to any training image than to the others."""
    bins: tuple[Floats, ...]
    """A (bins,) array for each channel."""


@dataclass(frozen=True)
class Classifier(Component, ABC):
    """Maps histograms to class scores. The default channel kernel is the cosine similarity."""

    settings: ClassVar[tuple[str, ...]] = ("regularisation", "learn_weights")
    keeps_training_histograms: ClassVar[bool] = True
    """Whether `references` are the training histograms."""
    formula_line: ClassVar[str]
    """The score of class c, in TeX."""
    formula_note: ClassVar[str] = ""

    # Costs of `fit`, for each pair of training images, or each triple.
    seconds_per_pair_bin: ClassVar[float] = 3e-11
    seconds_per_pair_class: ClassVar[float] = 5e-10
    seconds_per_triple: ClassVar[float] = 1.5e-11
    bytes_per_pair: ClassVar[float] = 24

    regularisation: float = 0.1
    learn_weights: bool = False

    references: tuple[Floats, ...] = field(default=(), repr=False)
    """An (R, bins) matrix for each channel: training histograms, or weight vectors."""
    channel_weights: Floats = field(default_factory=EMPTY_ARRAY.copy, repr=False)
    """(channels,), with sum 1."""
    distance_scales: Floats = field(default_factory=EMPTY_ARRAY.copy, repr=False)
    """(channels,): the bandwidth of each exponential kernel, or 1."""
    coefficients: Floats = field(default_factory=EMPTY_ARRAY.copy, repr=False)
    """(R, C)"""
    biases: Floats = field(default_factory=EMPTY_ARRAY.copy, repr=False)
    """(C,)"""
    temperature: float = field(default=0.0, repr=False)
    """Probabilities are softmax(scores / temperature). 0 means that it is not calibrated."""

    @property
    def class_count(self) -> int:
        return len(self.biases)

    @property
    def bin_counts(self) -> tuple[int, ...]:
        """The histogram length that each channel must have."""
        return tuple(matrix.shape[1] for matrix in self.references)

    @abstractmethod
    def fit(self, kernels: KernelSource, labels: Ints) -> Self:
        """Return a copy fitted to the training histograms and their (images, C) `labels`."""

    @abstractmethod
    def attribute_score(self, kernels: KernelSource, class_index: int) -> Attribution:
        """Decompose the score for `class_index` of the single image in `kernels` over its bins."""

    def decision_function(self, kernels: KernelSource) -> Floats:
        """Return the (images, C) scores. The predicted class has the highest."""
        kernel = self.compute_kernel_matrix(kernels)
        return (kernel.astype(np.float64) @ self.coefficients + self.biases).astype(np.float32)

    def compute_channel_kernel(self, kernels: KernelSource, channel_index: int) -> Floats:
        """Return one channel's (images, R) kernel with the references, times its weight."""
        histograms, references = kernels.histograms[channel_index], self.references[channel_index]
        similarities = compute_cosine_similarities(histograms, references)
        return self.channel_weights[channel_index] * similarities

    def compute_kernel_matrix(self, kernels: KernelSource) -> Floats:
        """Return the (images, R) weighted mean of the channels' kernels."""
        kernel = np.zeros((kernels.image_count, len(self.coefficients)), np.float32)
        for channel_index in range(len(self.references)):
            kernel += self.compute_channel_kernel(kernels, channel_index)
        return kernel

    def compute_similarities(
        self, kernels: KernelSource, training_histograms: Iterable[Floats] | None = None
    ) -> Floats:
        """Return the (images, training images) kernel.

        `training_histograms`, a matrix a channel, is required unless `keeps_training_histograms`.
        """
        if self.keeps_training_histograms:
            return self.compute_kernel_matrix(kernels)
        if training_histograms is None:
            raise ValueError(f"{type(self).__name__} requires training_histograms.")
        channels = zip(self.channel_weights, kernels.histograms, training_histograms, strict=True)
        terms = [weight * compute_cosine_similarities(a, b) for weight, a, b in channels]
        return np.sum(terms, axis=0)

    def compute_channel_gram(
        self, kernels: KernelSource, channel_index: int
    ) -> tuple[Floats, float]:
        """Return one channel's (n, n) kernel between training images, and its distance scale."""
        histograms = kernels.histograms[channel_index]
        return compute_cosine_similarities(histograms, histograms), 1.0

    def compute_gram_matrix(
        self, kernels: KernelSource, channel_weights: Floats
    ) -> tuple[Floats, Floats]:
        """Return the (n, n) weighted mean of the training kernels, and the distance scales."""
        gram = np.zeros((kernels.image_count, kernels.image_count), np.float32)
        distance_scales = np.ones(len(channel_weights), np.float32)
        for index, weight in enumerate(channel_weights):
            channel_gram, distance_scales[index] = self.compute_channel_gram(kernels, index)
            gram += weight * channel_gram
        return gram, distance_scales

    def fit_channel_weights(self, kernels: KernelSource, labels: Ints) -> Floats:
        """Normalise `kernels.weights` to sum 1 and, with `learn_weights`, optimise them."""
        weights = np.array(kernels.weights, np.float32)
        weights /= weights.sum()
        if not self.learn_weights or len(weights) == 1:
            return weights
        indices = np.random.default_rng(0).permutation(len(labels))[:_MAX_WEIGHT_LEARNING_IMAGES]
        sample = kernels.select(indices)
        grams = [self.compute_channel_gram(sample, index)[0] for index in range(len(weights))]
        return learn_kernel_weights(grams, labels[indices], weights, self.regularisation)

    def fit_temperature(
        self, gram: Floats, labels: Ints, folds: Ints | None, solve: DualSolver
    ) -> float:
        """Calibrate by cross-validation of `solve` on parts of the (n, n) `gram`."""

        def score_fold(fold_gram: Floats, fold_labels: Ints, kernel: Floats) -> Floats:
            coefficients, biases = solve(fold_gram, fold_labels)
            return kernel @ coefficients + biases

        return cross_validate_temperature(gram, labels, folds, score_fold)

    def estimate_cost(self, image_count: int, bin_count: int, class_count: int) -> Cost:
        """Estimate the cost of `fit`, excluding the input. `bin_count` is over all channels."""
        kernel_seconds = self.seconds_per_pair_bin * bin_count
        seconds = image_count**2 * (kernel_seconds + self.seconds_per_pair_class * class_count)
        seconds += _CALIBRATION_TIME_FACTOR * self.seconds_per_triple * image_count**3
        memory_bytes = self.bytes_per_pair * image_count**2 + 64 * image_count * class_count
        if not self.keeps_training_histograms:
            memory_bytes += 4 * class_count * bin_count
        if self.learn_weights:
            sample_size = min(image_count, _MAX_WEIGHT_LEARNING_IMAGES)
            seconds += kernel_seconds * sample_size**2
            seconds += _WEIGHT_LEARNING_SECONDS * (sample_size / _MAX_WEIGHT_LEARNING_IMAGES) ** 3
            memory_bytes += sample_size * (4 * bin_count + 64 * sample_size)
        return Cost(seconds, memory_bytes)

    def create_formula(self, scores: Floats) -> Formula:
        """Return the scoring formula, with the highest of one image's (C,) `scores`."""
        terms = [f"{score:.2f}" for score in np.sort(scores)[::-1][:_SCORES_IN_FORMULA]]
        values = r",\; ".join(terms + [r"\dots"] * (len(scores) > _SCORES_IN_FORMULA))
        lines = [self.formula_line, f"s = ({values})"]
        return Formula("The scores", lines, type(self).decision_function, self.formula_note)

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the learned arrays under their names in a model file."""
        arrays = {
            "shares": self.channel_weights,
            "scales": self.distance_scales,
            "coefficients": self.coefficients,
            "biases": self.biases,
        } | {f"{index}.references": matrix for index, matrix in enumerate(self.references)}
        if self.temperature:
            arrays["temperature"] = np.array(self.temperature, np.float32)
        return arrays

    def with_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Return a fitted copy from the result of `get_arrays`. Other keys are ignored.

        Raises
        ------
        ValueError
            If an array is missing, or has an invalid shape, dtype or value.
        """
        read_floats = partial(read_array, arrays, allow_empty=True)
        channel_weights = read_floats("shares", (None,))
        distance_scales = read_floats("scales", channel_weights.shape)
        if not len(channel_weights) or (channel_weights < 0).any() or (distance_scales <= 0).any():
            raise ValueError("shares must be non-empty and non-negative, and scales positive.")
        coefficients = read_floats("coefficients", (None, None))
        reference_count, class_count = coefficients.shape
        # An uncalibrated model, such as one of format version 1, has no temperature.
        temperature = read_floats("temperature", ()) if "temperature" in arrays else 0
        if temperature < 0:
            raise ValueError(f"temperature is {temperature}, but must not be negative.")
        references = tuple(
            read_floats(f"{index}.references", (reference_count, None))
            for index in range(len(channel_weights))
        )
        return replace(
            self,
            references=references,
            channel_weights=channel_weights,
            distance_scales=distance_scales,
            coefficients=coefficients,
            biases=read_floats("biases", (class_count,)),
            temperature=float(temperature),
        )
