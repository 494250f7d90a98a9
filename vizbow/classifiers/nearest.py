"""The nearest neighbour by cosine similarity."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.base import Attribution, Classifier, KernelSource
from vizbow.classifiers.calibration import cross_validate_temperature
from vizbow.classifiers.linear import attribute_linear_score
from vizbow.metrics.pairwise import compute_row_norms

_ABSENT_CLASS_SCORE = -1.0


@dataclass(frozen=True)
class NearestNeighbour(Classifier):
    """Scores a class by its most similar training image. `coefficients` are class indicators."""

    title = "Nearest neighbour"
    formula_line = r"s_c = \max_{i \in c} \frac{h \cdot h_i}{\lVert h \rVert \, \lVert h_i \rVert}"
    formula_note = "h is the histogram, and i runs over the training images of the class."
    # Fitting stores the histograms, and calibrates on their Gram matrix.
    seconds_per_pair_class = 0
    seconds_per_triple = 0
    bytes_per_pair = 16

    def fit(self, kernels: KernelSource, labels: Ints) -> Self:
        channel_weights, temperature = self.fit_channel_weights(kernels, labels), 0.0
        if kernels.folds is not None:
            gram, _ = self.compute_gram_matrix(kernels, channel_weights)
            temperature = cross_validate_temperature(
                gram, labels, kernels.folds, lambda _, known, kernel: _find_maxima(kernel, known)
            )
        return replace(
            self,
            references=tuple(kernels.histograms),
            channel_weights=channel_weights,
            distance_scales=np.ones(len(kernels.histograms), np.float32),
            coefficients=(labels > 0).astype(np.float32),
            biases=np.zeros(labels.shape[1], np.float32),
            temperature=temperature,
        )

    def decision_function(self, kernels: KernelSource) -> Floats:
        """Return the (images, C) maximum similarity to each class's training images."""
        return _find_maxima(self.compute_kernel_matrix(kernels), self.coefficients)

    def attribute_score(self, kernels: KernelSource, class_index: int) -> Attribution:
        is_member = self.coefficients[:, class_index] > 0
        if not is_member.any():
            bins = tuple(np.zeros(bin_count, np.float32) for bin_count in self.bin_counts)
            return Attribution(_ABSENT_CLASS_SCORE, bins)
        nearest = np.where(is_member, self.compute_kernel_matrix(kernels)[0], -np.inf).argmax()
        neighbours = [matrix[nearest] for matrix in self.references]
        unit_vectors = [vector * (1 / compute_row_norms(vector)) for vector in neighbours]
        return Attribution(0.0, attribute_linear_score(kernels, unit_vectors, self.channel_weights))

    def find_inactive_settings(self) -> dict[str, str]:
        return {} if self.learn_weights else {"regularisation": "classifier=kda"}


def _find_maxima(similarities: Floats, labels: Floats | Ints) -> Floats:
    """Reduce (images, n) `similarities` to (images, C), over the positives of (n, C) `labels`."""
    scores = [
        similarities[:, is_member].max(axis=1, initial=_ABSENT_CLASS_SCORE)
        for is_member in labels.T > 0
    ]
    return np.stack(scores, axis=1)
