"""The soft-assignment coder. `soft_assignment` has its equation and kernels."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from vizbow.array_types import Bools, Floats, Ints
from vizbow.components import Formula
from vizbow.encoding.base import Coder
from vizbow.vocabulary.codes import Codes
from vizbow.vocabulary.stored_arrays import StoredArrays
lazy from vizbow.encoding.soft_assignment import assign_soft, screen_vectors, sum_soft_assignments
lazy from vizbow.vocabulary.bandwidth import compute_cluster_radius, extrapolate_sigma, fit_sigma

_SIGMA_SAMPLE_SIZE = 512
# At the fitted σ, an untruncated code lists about this fraction of the words.
_LISTED_FRACTION = 0.2
# The cluster radius is about this multiple of the fitted σ.
_CLUSTER_RADIUS_RATIO = 4
# Below this, 1 / σ² times a squared distance can overflow in float32.
_MIN_STORED_SIGMA = 1e-10


@dataclass(frozen=True)
class SoftCoder(Coder):
    """Each vector weights the words by a Gaussian of their distance."""

    title: ClassVar[str] = "Soft assignment"
    settings: ClassVar[tuple[str, ...]] = (*Coder.settings, "sigma", "sigma_scale", "neighbours")
    has_nonnegative_codes: ClassVar[bool] = True
    seconds_per_word: ClassVar[float] = 3e-9

    sigma: Literal["fitted", "equation-4", "cluster-radius"] = "fitted"
    sigma_scale: float = 1.0
    neighbours: int = 0

    @property
    def bandwidth(self) -> float:
        """The σ that codes use: the fitted value times `sigma_scale`."""
        return self.codebook.sigma * self.sigma_scale

    def fit(
        self, vectors: Floats, seed: int, cue_dimension: int = 0, alpha: float | None = None
    ) -> Self:
        codebook = super().fit(vectors, seed).codebook
        # Sampled words are the first vectors, so σ is fitted to the last ones.
        word_count = self._limit_word_count(len(vectors))
        start = max(len(vectors) - _SIGMA_SAMPLE_SIZE, min(word_count, len(vectors) - 1))
        sigma = self._estimate_sigma(vectors[start:], codebook.words, cue_dimension, alpha)
        return replace(self, codebook=replace(codebook, sigma=float(sigma)))

    def with_arrays(self, arrays: StoredArrays) -> Self:
        fitted = super().with_arrays(arrays)
        if (sigma := fitted.codebook.sigma) < _MIN_STORED_SIGMA:
            raise ValueError(f"sigma is {sigma}, but must be at least {_MIN_STORED_SIGMA}.")
        return fitted

    def _estimate_sigma(
        self, vectors: Floats, words: Floats, cue_dimension: int, alpha: float | None
    ) -> float:
        if self.sigma == "cluster-radius":
            return compute_cluster_radius(vectors, words)
        # At α = 1 the vectors contain no appearance to extrapolate from.
        if self.sigma == "fitted" or not cue_dimension or alpha == 1:
            return fit_sigma(vectors, words)
        if alpha is None:
            raise ValueError(f"sigma='equation-4' with cue_dimension={cue_dimension} needs alpha.")
        dimension, scale = words.shape[1] - cue_dimension, (1 - alpha) ** -0.5
        plain_sigma = fit_sigma(vectors[:, :dimension] * scale, words[:, :dimension] * scale)
        return extrapolate_sigma(plain_sigma, alpha, cue_dimension, dimension)

    def encode_vectors(self, vectors: Floats) -> Codes:
        return assign_soft(vectors, self.word_vectors, self.bandwidth, self.neighbours)

    @property
    def can_sum_codes(self) -> bool:
        return not self.neighbours

    def sum_codes(self, vectors: Floats, groups: Ints, group_count: int) -> Floats:
        if not self.can_sum_codes:
            return super().sum_codes(vectors, groups, group_count)
        return sum_soft_assignments(vectors, self.word_vectors, self.bandwidth, groups, group_count)

    def screen_vectors(self, vectors: Floats, word: int, min_weight: float) -> Bools:
        if self.neighbours:
            return super().screen_vectors(vectors, word, min_weight)
        return screen_vectors(vectors, self.word_vectors, self.bandwidth, word, min_weight)

    def encode_truncated(self, vectors: Floats, max_length: int) -> Codes:
        neighbours = self.neighbours or max_length
        return assign_soft(vectors, self.word_vectors, self.bandwidth, neighbours)

    def estimate_code_length(self, dimension: int) -> float:
        if self.neighbours:
            return min(self.neighbours, self.words)
        ratio = self.sigma_scale * (_CLUSTER_RADIUS_RATIO if self.sigma == "cluster-radius" else 1)
        # The buffer is never smaller than at the fitted σ, and above it codes soon become dense.
        return self.words * min(_LISTED_FRACTION * max(ratio, 1) ** 3, 1)

    def create_coding_formula(self, vector: Floats) -> Formula:
        (word,), (squared_distance,) = self.assign_words(vector[None])
        weight = self.encode_vectors(vector[None]).get_word_weights(word).sum()
        lines = [
            r"p_k = \frac{e^{-\lVert x - m_k \rVert^2 / 2\sigma^2}}"
            r"{\sum_j e^{-\lVert x - m_j \rVert^2 / 2\sigma^2}}",
            rf"p_{{{word}}} = \frac{{e^{{-{squared_distance:.3f}"
            rf" / (2 \cdot {self.bandwidth:.3f}^2)}}}}{{\sum_j \cdots}} = {weight:.2f}",
        ]
        note = "As σ shrinks, it becomes hard assignment."
        return Formula("Soft assignment (equation 1)", lines, assign_soft, note)
