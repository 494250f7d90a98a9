"""The base class of linear classifiers on L2-normalised histograms."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.base import Attribution, Classifier, KernelSource
from vizbow.metrics.pairwise import compute_row_norms


@dataclass(frozen=True)
class LinearClassifier(Classifier):
    """Fitted in the dual and stored in the primal: `references` has one weight vector a class."""

    keeps_training_histograms = False
    formula_line = r"s_c = b_c + w_c \cdot h \,/\, \lVert h \rVert"

    @abstractmethod
    def solve_dual(self, gram: Floats, labels: Ints) -> tuple[Floats, Floats]:
        """Return float32 (n, C) coefficients and (C,) biases for the (n, n) Gram matrix."""

    def fit(self, kernels: KernelSource, labels: Ints) -> Self:
        channel_weights = self.fit_channel_weights(kernels, labels)
        gram, distance_scales = self.compute_gram_matrix(kernels, channel_weights)
        dual_coefficients, biases = self.solve_dual(gram, labels)
        weight_vectors = tuple(
            (dual_coefficients / compute_row_norms(histograms)[:, None]).T @ histograms
            for histograms in kernels.histograms
        )
        return replace(
            self,
            references=weight_vectors,
            channel_weights=channel_weights,
            distance_scales=distance_scales,
            coefficients=np.eye(labels.shape[1], dtype=np.float32),
            biases=biases,
            temperature=self.fit_temperature(gram, labels, kernels.folds, self.solve_dual),
        )

    def compute_channel_kernel(self, kernels: KernelSource, channel_index: int) -> Floats:
        histograms, weight = kernels.histograms[channel_index], self.channel_weights[channel_index]
        products = histograms @ self.references[channel_index].T
        return weight * products / compute_row_norms(histograms)[:, None]

    def attribute_score(self, kernels: KernelSource, class_index: int) -> Attribution:
        weight_vectors = [self.coefficients[:, class_index] @ matrix for matrix in self.references]
        bins = attribute_linear_score(kernels, weight_vectors, self.channel_weights)
        return Attribution(float(self.biases[class_index]), bins)


def attribute_linear_score(
    kernels: KernelSource, weight_vectors: Sequence[Floats], channel_weights: Floats
) -> tuple[Floats, ...]:
    """Return each channel's (bins,) terms of channel weight × w · h / ‖h‖, for a single image."""
    channels = zip(kernels.histograms, weight_vectors, channel_weights.tolist(), strict=True)
    return tuple(
        (weight * (histogram / compute_row_norms(histogram) * vector)).astype(np.float32)
        for (histogram,), vector, weight in channels
    )
