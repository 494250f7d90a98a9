"""VLAD, the vector of locally aggregated descriptors (Jégou et al., 2010)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from vizbow.array_types import Floats
from vizbow.components import Cost, Formula
from vizbow.encoding.hard import HardCoder
from vizbow.encoding.residual import ResidualCoder
from vizbow.vocabulary.codes import Codes

# A block has at most this many distinct words, so the work does not grow with the vocabulary.
_BLOCK_SIZE = 128
_SECONDS_PER_RESIDUAL_ELEMENT = 5e-9


def compute_vlad(vectors: Floats, codes: Codes, words: Floats) -> Floats:
    """Return v_k = Σ_n p_nk (x_n − m_k), before normalisation.

    Parameters
    ----------
    vectors
        (n, D), the x.
    codes
        (n, K), the p, with exactly one entry in each row.
    words
        (K, D), the m. The result has the same shape.
    """
    sums = np.zeros_like(words)
    for start in range(0, len(vectors), _BLOCK_SIZE):
        rows = slice(start, start + _BLOCK_SIZE)
        residuals = vectors[rows] - words[codes.words[rows]]
        block_words = np.unique(codes.words[rows])
        assignments = (block_words[:, None] == codes.words[rows]) * codes.weights[rows]
        sums[block_words] += assignments @ residuals
    return sums


@dataclass(frozen=True)
class VladCoder(ResidualCoder, HardCoder):
    """Hard assignment to k-means words, with residual pooling."""

    title: ClassVar[str] = "VLAD"

    def aggregate_residuals(self, vectors: Floats, codes: Codes) -> Floats:
        return compute_vlad(vectors, codes, self.word_vectors)

    def estimate_encoding_cost(
        self, vector_count: int, dimension: int, *, lists_codes: bool = True
    ) -> Cost:
        # With few words, summing the residuals takes longer than the search.
        search = super().estimate_encoding_cost(vector_count, dimension)
        seconds = vector_count * dimension * _SECONDS_PER_RESIDUAL_ELEMENT
        return search._replace(seconds=search.seconds + seconds)

    def create_aggregation_formula(self, codes: Codes, word: int) -> Formula:
        total = codes.get_word_weights(word).sum()
        lines = [
            r"v_k = \sum_n p_{nk} \, (x_n - m_k)",
            rf"N = {codes.feature_count}, \quad \sum_n p_{{n,{word}}} = {total:.1f}",
        ]
        return Formula("VLAD", lines, compute_vlad)
