"""Residual pooling: each word's bins describe how the vectors assigned to it differ from it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.components import Formula
from vizbow.encoding.base import Coder
from vizbow.encoding.pooling import Pooling
from vizbow.vocabulary.codes import Codes


@dataclass(frozen=True)
class ResidualCoder(Coder):
    """The base class of coders with residual pooling. Their words are always clustered."""

    settings: ClassVar[tuple[str, ...]] = ("words", "power", "intra_normalisation")
    metric: ClassVar[Literal["chi2", "euclidean"]] = "euclidean"
    has_nonnegative_codes: ClassVar[bool] = True

    vocabulary: Literal["sampled", "k-means"] = "k-means"
    power: float = 1.0
    intra_normalisation: float = 0.0

    @abstractmethod
    def aggregate_residuals(self, vectors: Floats, codes: Codes) -> Floats:
        """Return the (K, bins per word) statistics of one cell's vectors, before normalisation."""

    @abstractmethod
    def create_aggregation_formula(self, codes: Codes, word: int) -> Formula:
        """Return the equation of `aggregate_residuals`, with the values for `word`."""

    @property
    def pooling(self) -> Pooling:
        return ResidualPooling(self.word_count, self)

    def count_bins_per_word(self, vector_dimension: int) -> int:
        return vector_dimension


@dataclass(frozen=True)
class ResidualPooling(Pooling):
    """Normalises each cell's aggregated residuals. The cells have equal norms, or are empty."""

    is_normalised: ClassVar[bool] = True
    accepts_saliency: ClassVar[bool] = True
    needs_vectors: ClassVar[bool] = True

    coder: ResidualCoder

    def pool_codes(
        self, vectors: Floats | None, codes: Codes, cells: Ints, cell_count: int
    ) -> Floats:
        if vectors is None:
            raise ValueError("vectors is None, but residual pooling needs them.")
        coder = self.coder
        bin_count = self.word_count * coder.count_bins_per_word(vectors.shape[1])
        histogram = np.zeros((cell_count, bin_count), np.float32)
        for level_cells in cells:
            for cell in np.flatnonzero(np.bincount(level_cells)):
                mask = level_cells == cell
                if mask.all():
                    residuals = coder.aggregate_residuals(vectors, codes)
                else:
                    residuals = coder.aggregate_residuals(vectors[mask], codes.select_rows(mask))
                histogram[cell] = normalise_residuals(
                    residuals, coder.power, coder.intra_normalisation
                )
        return histogram.ravel() / cell_count**0.5

    def create_formula(self, codes: Codes, word: int) -> Formula:
        return self.coder.create_aggregation_formula(codes, word)


def normalise_residuals(residuals: Floats, power: float, intra_normalisation: float) -> Floats:
    """Apply a signed power, divide each row by a power of its norm, and scale to unit norm.

    `residuals` is (K, B), and the result is (K × B,).
    """
    residuals = np.copysign(np.abs(residuals) ** power, residuals)
    if intra_normalisation:
        norms = np.linalg.norm(residuals, axis=1, keepdims=True)
        residuals /= (norms + 1e-6) ** intra_normalisation
    return residuals.ravel() / np.maximum(np.linalg.norm(residuals), 1e-12)
