"""The base class of the coders, which express each vector as weights on the words."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Bools, Floats, Ints
from vizbow.components import Component, Cost, Formula
from vizbow.encoding.pooling import MeanPooling, Pooling
from vizbow.vocabulary.codebook import EMPTY_CODEBOOK, Codebook
from vizbow.vocabulary.codes import Codes
from vizbow.vocabulary.stored_arrays import StoredArrays
lazy from vizbow.vocabulary.kmeans import fit_kmeans
lazy from vizbow.vocabulary.neighbours import find_nearest_words

MAX_SAMPLE_SIZE = 250_000
"""The most training vectors that clustering asks for."""
_SEARCH_SECONDS_PER_WORD = 2e-9
# A uint16 word index and a float32 weight.
_BYTES_PER_ENTRY = 6
# Beside its quantised copies, a word takes a block of scores and of spare code entries.
_SCRATCH_BYTES_PER_WORD = 500


@dataclass(frozen=True)
class Coder(Component, ABC):
    """Learns a vocabulary and encodes vectors with it.

    A subclass implements `encode_vectors` and `create_coding_formula`. By default, the words are
    sampled or clustered, and the codes are averaged and compared by χ². Traits and estimates are
    valid before fitting.
    """

    settings: ClassVar[tuple[str, ...]] = ("words", "vocabulary")
    metric: ClassVar[Literal["chi2", "euclidean"]] = "chi2"
    """The distance between pooled histograms. χ² requires non-negative bins."""
    has_nonnegative_codes: ClassVar[bool] = False
    is_scale_invariant: ClassVar[bool] = False
    """Whether fitting learns the scale of each dimension, which leaves `alpha` little effect."""
    sum_dtype: ClassVar[type[np.floating]] = np.float16
    """The type in which sums of codes are cached. float16 requires each code to sum to about 1."""
    seconds_per_word: ClassVar[float] = _SEARCH_SECONDS_PER_WORD
    """The time to encode one 128-dimensional vector, divided by the number of words."""
    fit_pass_count: ClassVar[int] = 25
    """The number of passes that clustering makes over the sample."""

    words: int = 1000
    vocabulary: Literal["sampled", "k-means"] = "sampled"
    codebook: Codebook = field(default=EMPTY_CODEBOOK, repr=False)

    @abstractmethod
    def encode_vectors(self, vectors: Floats) -> Codes:
        """Return the (n, K) codes of the (n, D) float32 `vectors`. Rows are independent."""

    @abstractmethod
    def create_coding_formula(self, vector: Floats) -> Formula:
        """Return the coding equation, with the values for the (D,) `vector`."""

    @property
    def pooling(self) -> Pooling:
        return MeanPooling(self.word_count)

    @property
    def word_vectors(self) -> Floats:
        """The learned words, of shape (K, D)."""
        return self.codebook.words

    @property
    def word_count(self) -> int:
        """K, which is less than `words` if training vectors were scarce, and 0 before fitting."""
        return len(self.word_vectors)

    @property
    def samples_words(self) -> bool:
        """Whether the words are training vectors, so that fitting takes milliseconds."""
        return self.vocabulary == "sampled"

    @property
    def supports_constellations(self) -> bool:
        """Whether the codes are non-negative, and the histogram can take additional bins."""
        return self.has_nonnegative_codes and not self.pooling.is_normalised

    def count_bins_per_word(self, vector_dimension: int) -> int:
        """Return the number of bins that one word has in one cell."""
        return 1

    def get_sample_size(self) -> int:
        """Return the number of training vectors that `fit` needs."""
        if self.samples_words:
            return max(2 * self.words, 8_000)
        return min(max(30 * self.words, 16_000), MAX_SAMPLE_SIZE)

    def fit(
        self, vectors: Floats, seed: int, cue_dimension: int = 0, alpha: float | None = None
    ) -> Self:
        """Return a copy with a learned codebook. At most half of the vectors become words.

        Parameters
        ----------
        vectors
            (n, D) distinct augmented vectors in random order, with n ≥ 1.
        seed
            Seeds the clustering.
        cue_dimension, alpha
            The number of trailing columns that hold coded cues, and their weight α.
        """
        word_count = self._limit_word_count(len(vectors))
        return replace(self, codebook=self._fit_codebook(vectors, word_count, seed))

    def _limit_word_count(self, sample_size: int) -> int:
        return max(1, min(self.words, sample_size // 2))

    def _fit_codebook(self, vectors: Floats, word_count: int, seed: int) -> Codebook:
        if self.samples_words:
            return Codebook(vectors[:word_count].copy())
        return Codebook(fit_kmeans(vectors, word_count, seed))

    def rescale_words(self, squared_scales: Floats) -> Self:
        """Return a copy for vectors that are multiplied by √`squared_scales`, of shape (D,)."""
        return replace(self, codebook=self.codebook.rescale_dimensions(squared_scales))

    def assign_words(self, vectors: Floats) -> tuple[Ints, Floats]:
        """Return the word that best represents each vector and its squared distance, both (n,)."""
        indices, squared_distances = find_nearest_words(vectors, self.word_vectors, 1)
        return indices[:, 0], squared_distances[:, 0]

    @property
    def can_sum_codes(self) -> bool:
        """Whether codes are long, and `sum_codes` is a fast path that does not list them."""
        return False

    def sum_codes(self, vectors: Floats, groups: Ints, group_count: int) -> Floats:
        """Return the (`group_count`, K) sums of the codes in each group.

        `groups` holds each vector's group. It is (n,), or (m, n) for m simultaneous groupings.
        """
        codes = self.encode_vectors(vectors)
        sums = np.zeros((group_count, self.word_count), np.float32)
        entry_groups = np.atleast_2d(groups)[:, codes.get_feature_indices()]
        for grouping in entry_groups:
            np.add.at(sums, (grouping, codes.words), codes.weights)
        return sums

    def screen_vectors(self, vectors: Floats, word: int, min_weight: float) -> Bools:
        """Return an (n,) mask that includes every vector with at least `min_weight` on `word`."""
        return np.ones(len(vectors), bool)

    def encode_truncated(self, vectors: Floats, max_length: int) -> Codes:
        """Return codes for display. A coder with long codes keeps `max_length` entries of each."""
        return self.encode_vectors(vectors)

    def estimate_code_length(self, dimension: int) -> float:
        """Estimate the number of entries in the code of one vector. The default is dense."""
        return self.words

    def estimate_code_bytes(self, vector_count: int, dimension: int) -> float:
        """Estimate the size of the result of `encode_vectors`."""
        return vector_count * (8 + _BYTES_PER_ENTRY * self.estimate_code_length(dimension))

    def estimate_encoding_cost(
        self, vector_count: int, dimension: int, *, lists_codes: bool = True
    ) -> Cost:
        """Estimate the cost of `encode_vectors`, or of `sum_codes` if `lists_codes` is false."""
        seconds = vector_count * self.words * self.seconds_per_word * _get_time_factor(dimension)
        memory_bytes: float = 4 * vector_count * dimension
        memory_bytes += self.words * (8 * dimension + _SCRATCH_BYTES_PER_WORD)
        if lists_codes or not self.can_sum_codes:
            # The code buffer grows by doubling.
            memory_bytes += 2 * self.estimate_code_bytes(vector_count, dimension)
        return Cost(seconds, memory_bytes)

    def estimate_fit_cost(self, sample_size: int, dimension: int) -> Cost:
        """Estimate the cost of `fit` on `sample_size` vectors."""
        # The sample is held before and after augmentation. Clustering adds float64 sums.
        memory_bytes = 8 * sample_size * dimension
        memory_bytes += self.words * (32 * dimension + _SCRATCH_BYTES_PER_WORD)
        if self.samples_words:
            return Cost(0, memory_bytes)
        comparison_count = self.fit_pass_count * sample_size * self.words
        seconds = comparison_count * _SEARCH_SECONDS_PER_WORD * _get_time_factor(dimension)
        return Cost(seconds, memory_bytes)

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the learned arrays under their stored names."""
        return self.codebook.get_arrays()

    def with_arrays(self, arrays: StoredArrays) -> Self:
        """Return a fitted copy from the result of `get_arrays`. Raise ValueError if invalid."""
        return replace(self, codebook=Codebook.from_arrays(arrays))

    def create_formulas(self, vectors: Floats, index: int, word: int) -> list[Formula]:
        """Return the equations that code `vectors[index]` and pool all `vectors` for `word`."""
        coding = [self.create_coding_formula(vectors[index])] if len(vectors) else []
        return [*coding, self.pooling.create_formula(self.encode_vectors(vectors), word)]


def _get_time_factor(dimension: int) -> float:
    """Return the time of a comparison with a word, relative to that in 128 dimensions."""
    return (dimension + 32) / 160
