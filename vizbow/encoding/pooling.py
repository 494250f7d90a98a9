"""Pooling: combining the codes of each cell's features into a histogram.

Bins are ordered by cell, then by word. `pyramid` defines the order of the cells.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.components import Formula
from vizbow.vocabulary.codes import Codes
lazy from vizbow.encoding.pooling_kernels import (
    accumulate_maxima,
    accumulate_sums,
    distribute_attributions,
)

_CELL_NOTE = "A cell of a pyramid takes only its own features n."


@dataclass(frozen=True)
class Pooling(ABC):
    """Computes a histogram from codes, and attributes its bins back to the features."""

    is_normalised: ClassVar[bool] = False
    """If true, the weighting stage does not apply, and the levels are not separable."""
    accepts_saliency: ClassVar[bool] = False
    """Whether the codes are multiplied by the features' saliency before pooling."""
    needs_vectors: ClassVar[bool] = False
    """If false, `vectors` may be None."""

    word_count: int

    @abstractmethod
    def pool_codes(
        self, vectors: Floats | None, codes: Codes, cells: Ints, cell_count: int
    ) -> Floats:
        """Compute one image's histogram.

        Parameters
        ----------
        vectors, codes
            The (n, D) vectors and their (n, K) codes.
        cells
            (levels, n): each feature's cell at each level, from 0 to `cell_count` − 1.

        Returns
        -------
        Floats
            (`cell_count` × K × bins per word,). All zero if n is 0.
        """

    @abstractmethod
    def create_formula(self, codes: Codes, word: int) -> Formula:
        """Return the pooling equation, with the values for `word` over the whole image."""

    def attribute_bins(
        self, vectors: Floats | None, codes: Codes, cells: Ints, word_attributions: Floats
    ) -> Floats:
        """Divide each bin's attribution among the features, in proportion to their contributions.

        Parameters
        ----------
        vectors, codes, cells
            As for `pool_codes`.
        word_attributions
            (cells, K), summed over the bins of each word.

        Returns
        -------
        Floats
            (n,) float64, with the same total as `word_attributions` unless n is 0.
        """
        bin_totals, attributions = np.zeros(word_attributions.shape), np.zeros(codes.feature_count)
        for level_cells in cells:
            distribute_attributions(
                codes.starts,
                codes.words,
                self._compute_contributions(codes, level_cells, len(word_attributions)),
                level_cells,
                word_attributions,
                bin_totals,
                attributions,
            )
        # Listed codes omit the smallest weights. A bin without entries is spread over its cell,
        # and a cell without features over the image.
        remainders = np.where(bin_totals > 0, 0, word_attributions).sum(axis=1, dtype=np.float64)
        for level_cells in cells:
            attributions += remainders[level_cells] / np.bincount(level_cells)[level_cells]
        remainders[cells] = 0
        return attributions + remainders.sum() / max(codes.feature_count, 1)

    def _compute_contributions(self, codes: Codes, level_cells: Ints, cell_count: int) -> Floats:
        """Return each entry's non-negative contribution to its bin at one level."""
        return np.abs(codes.weights)


@dataclass(frozen=True)
class MeanPooling(Pooling):
    """Each bin is the sum of its cell's weights, divided by the image's feature count."""

    def pool_codes(
        self, vectors: Floats | None, codes: Codes, cells: Ints, cell_count: int
    ) -> Floats:
        histogram = np.zeros((cell_count, self.word_count), np.float32)
        accumulate_sums(codes.starts, codes.words, codes.weights, cells, histogram)
        histogram /= max(codes.feature_count, 1)
        return histogram.ravel()

    def create_formula(self, codes: Codes, word: int) -> Formula:
        total, feature_count = codes.get_word_weights(word).sum(), max(codes.feature_count, 1)
        lines = [
            r"h_k = \frac{1}{N} \sum_n p_{nk}",
            rf"h_{{{word}}} = {total:.2f} / {feature_count} = {total / feature_count:.4f}",
        ]
        return Formula("Pooling", lines, MeanPooling.pool_codes, _CELL_NOTE)


@dataclass(frozen=True)
class MaxPooling(Pooling):
    """Each bin is the largest |weight| in its cell."""

    def pool_codes(
        self, vectors: Floats | None, codes: Codes, cells: Ints, cell_count: int
    ) -> Floats:
        histogram = np.zeros((cell_count, self.word_count), np.float32)
        accumulate_maxima(codes.starts, codes.words, codes.weights, cells, histogram)
        return histogram.ravel()

    def create_formula(self, codes: Codes, word: int) -> Formula:
        maximum = np.abs(codes.get_word_weights(word)).max(initial=0)
        lines = [r"h_k = \max_n |u_{nk}|", rf"h_{{{word}}} = {maximum:.3f}"]
        return Formula("Pooling", lines, MaxPooling.pool_codes, _CELL_NOTE)

    def _compute_contributions(self, codes: Codes, level_cells: Ints, cell_count: int) -> Floats:
        maxima = self.pool_codes(None, codes, level_cells[None], cell_count).reshape(cell_count, -1)
        entry_maxima = maxima[level_cells[codes.get_feature_indices()], codes.words]
        return (np.abs(codes.weights) == entry_maxima).astype(np.float32)
