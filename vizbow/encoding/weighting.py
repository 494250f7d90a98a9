"""The weighting of a histogram between pooling and classification.

A histogram here has K bins for each cell, followed by one bin for each constellation.
"""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Bools, Floats
from vizbow.components import Component
from vizbow.vocabulary.stored_arrays import StoredArrays, read_array


@dataclass(frozen=True, eq=False)
class BinStatistics:
    """What weighting learns from the training histograms."""

    word_factors: Floats
    """(cells × K,): 0 for a stop word, otherwise the idf, or 1 without tf-idf."""
    constellation_factors: Floats
    """The same for the constellations, which have no stop list."""
    constellation_means: Floats
    """The mean of each constellation's bin, after the power."""


@dataclass(frozen=True)
class Weighting(Component):
    """A power, a stop list, tf-idf, and the balance between words and constellations."""

    title: ClassVar[str] = "Weighting"
    settings: ClassVar[tuple[str, ...]] = (
        "stop_list",
        "tf_idf",
        "power",
        "constellation_weight",
        "constellation_contrast",
    )

    stop_list: float = 0.0
    tf_idf: bool = False
    power: float = 1.0
    constellation_weight: float = 0.0
    constellation_contrast: bool = False
    statistics: BinStatistics | None = field(default=None, repr=False)

    @property
    def is_identity(self) -> bool:
        """Whether histograms are unchanged, in which case fitting is optional."""
        return not self.needs_histograms and self.power == 1 and not self.constellation_weight

    @property
    def needs_histograms(self) -> bool:
        """Whether `fit` needs the training histograms. Otherwise one row of zeros is enough."""
        return bool(self.tf_idf or self.stop_list or self.constellation_contrast)

    def fit(self, histograms: Floats, word_count: int, constellation_count: int) -> Self:
        """Return a copy fitted to the (images, bins) unweighted training `histograms`."""
        word_bin_count = histograms.shape[1] - constellation_count
        factors = np.ones(histograms.shape[1], np.float32)
        if histograms.min(initial=0) < 0:  # A plugin's signed codes.
            histograms = np.abs(histograms)
        if self.tf_idf:
            factors = compute_idf(histograms)
        if self.stop_list:
            frequencies = histograms[:, :word_bin_count].sum(0).reshape(-1, word_count).sum(0)
            is_stop_word = find_stop_words(frequencies, self.stop_list)
            factors[:word_bin_count][np.tile(is_stop_word, word_bin_count // word_count)] = 0
        means = (histograms[:, word_bin_count:] ** self.power).mean(axis=0)
        statistics = BinStatistics(factors[:word_bin_count], factors[word_bin_count:], means)
        return replace(self, statistics=statistics)

    def weight_histogram(self, histogram: Floats) -> Floats:
        """Map each bin h of the (bins,) `histogram` to factor × h^power, and balance the blocks.

        The power preserves the histogram's sum. Otherwise χ² would mostly compare entropies.
        """
        if (statistics := self.statistics) is None:
            if self.is_identity:
                return histogram
            raise ValueError(f"{self} is not fitted.")
        powered = histogram
        if self.power != 1 and histogram.any():
            magnitudes = np.abs(histogram)
            powered = magnitudes ** np.float32(self.power)
            powered = np.copysign(powered * (magnitudes.sum() / powered.sum()), histogram)
        word_bins: Floats = powered[: len(statistics.word_factors)] * statistics.word_factors
        constellation_bins: Floats = powered[len(word_bins) :]
        if self.constellation_contrast and len(constellation_bins):
            constellation_bins = apply_contrast(constellation_bins, statistics.constellation_means)
        constellation_bins = constellation_bins * statistics.constellation_factors
        if self.constellation_weight and len(constellation_bins):
            word_bins = _scale_block(word_bins, 1 - self.constellation_weight)
            constellation_bins = _scale_block(constellation_bins, self.constellation_weight)
        return np.concatenate([word_bins, constellation_bins])

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the learned arrays under their stored names, or none before fitting."""
        if self.statistics is None:
            return {}
        return {
            "word_factors": self.statistics.word_factors,
            "constellation_factors": self.statistics.constellation_factors,
            "constellation_means": self.statistics.constellation_means,
        }

    def with_arrays(
        self, arrays: StoredArrays, word_bin_count: int, constellation_count: int
    ) -> Self:
        """Return a fitted copy from the result of `get_arrays`. Raise ValueError if invalid."""
        if self.is_identity and not arrays:
            return self
        statistics = BinStatistics(
            read_array(arrays, "word_factors", (word_bin_count,)),
            read_array(arrays, "constellation_factors", (constellation_count,)),
            read_array(arrays, "constellation_means", (constellation_count,)),
        )
        return replace(self, statistics=statistics)


def find_stop_words(frequencies: Floats, fraction: float) -> Bools:
    """Return a (K,) mask of the `fraction` of the words with the highest `frequencies`."""
    is_stop_word = np.zeros(len(frequencies), bool)
    is_stop_word[np.argsort(-frequencies, kind="stable")[: int(fraction * len(frequencies))]] = True
    return is_stop_word


def compute_idf(histograms: Floats) -> Floats:
    """Return log((n + 1) / d) for each bin of the (n, bins) `histograms`.

    Soft assignment makes nearly every bin nonzero, so d is the effective document frequency,
    (Σh)² / Σh². It equals the number of nonzero entries when these are all equal.
    """
    squared_sums = np.einsum("ij,ij->j", histograms, histograms, dtype=np.float64)
    sums = histograms.sum(0, dtype=np.float64)
    document_frequencies = sums**2 / np.where(squared_sums > 0, squared_sums, 1)
    return np.log((len(histograms) + 1) / np.maximum(document_frequencies, 1)).astype(np.float32)


def apply_contrast(bins: Floats, means: Floats) -> Floats:
    """Return max(r − mean(r) / 2, 0) on the scale of `bins`, where r = `bins` / training `means`.

    A cluttered image matches every constellation by chance, which would make it the nearest
    neighbour of most images.
    """
    ratios = bins / np.where(means > 0, means, np.inf)
    return np.maximum(ratios - ratios.mean() / 2, 0) * means.mean()


def _scale_block(block: Floats, squared_norm: float) -> Floats:
    """Scale `block` to the given `squared_norm`, unless it is zero."""
    norm = float(np.linalg.norm(block))
    return block * (squared_norm**0.5 / norm) if norm else block
