"""Locality-constrained linear coding (Wang et al., 2010), in its approximated form."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from vizbow.array_types import Floats
from vizbow.components import Cost, Formula
from vizbow.encoding.base import Coder
from vizbow.encoding.pooling import MaxPooling, Pooling
from vizbow.vocabulary.codes import Codes
lazy from vizbow.vocabulary.neighbours import find_nearest_words

DEFAULT_NEIGHBOUR_COUNT = 5
REGULARISATION = 1e-4
"""λ, relative to the trace of the local covariance. It keeps dependent neighbours solvable."""
# The number of float64 elements in a batch's largest arrays.
_BATCH_ELEMENT_COUNT = 1 << 17
_SECONDS_PER_ELEMENT = 3e-9
_SECONDS_PER_MULTIPLICATION = 1e-10


def solve_llc(vectors: Floats, words: Floats, neighbour_count: int) -> Codes:
    """Reconstruct each vector x as an affine combination of its nearest words B.

    With the local covariance C = (B − x)(B − x)ᵀ, the code minimises
    ‖x − Bᵀu‖² + λ tr(C) ‖u‖² subject to Σ u = 1. The solution is u ∝ (C + λ tr(C) I)⁻¹ 1.

    Parameters
    ----------
    vectors, words
        (n, D) and (K, D).
    neighbour_count
        The number of words in B, which is limited to K.

    Returns
    -------
    Codes
        (n, K), signed, with the nearest word first.
    """
    indices, _ = find_nearest_words(vectors, words, neighbour_count)
    code_length, dimension = indices.shape[1], words.shape[1]
    weights = np.empty(indices.shape, np.float32)
    batch_size = 1 + _BATCH_ELEMENT_COUNT // (code_length * (code_length + dimension))
    for start in range(0, len(vectors), batch_size):
        rows = slice(start, start + batch_size)
        # The condition number reaches 1 / λ, which would leave float32 three digits.
        differences = (words[indices[rows]] - vectors[rows, None]).astype(np.float64)
        covariances = differences @ differences.mT
        traces = np.linalg.trace(covariances)
        # The trace is 0 if every neighbour equals x. Any ridge then gives equal weights.
        ridges = np.where(traces > 0, REGULARISATION * traces, 1)
        covariances += ridges[:, None, None] * np.eye(code_length)
        solutions = np.linalg.solve(covariances, np.ones(code_length))
        weights[rows] = solutions / solutions.sum(axis=1, keepdims=True)
    return Codes.from_neighbours(indices, weights)


@dataclass(frozen=True)
class LlcCoder(Coder):
    """Each vector is an affine combination of its nearest words, with max pooling."""

    title: ClassVar[str] = "Locality-constrained linear coding"
    settings: ClassVar[tuple[str, ...]] = (*Coder.settings, "neighbours")

    neighbours: int = 0

    @property
    def neighbour_count(self) -> int:
        return self.neighbours or DEFAULT_NEIGHBOUR_COUNT

    @property
    def pooling(self) -> Pooling:
        return MaxPooling(self.word_count)

    def encode_vectors(self, vectors: Floats) -> Codes:
        return solve_llc(vectors, self.word_vectors, self.neighbour_count)

    def estimate_code_length(self, dimension: int) -> float:
        return min(self.neighbour_count, self.words)

    def estimate_encoding_cost(
        self, vector_count: int, dimension: int, *, lists_codes: bool = True
    ) -> Cost:
        search = super().estimate_encoding_cost(vector_count, dimension)
        length = self.estimate_code_length(dimension)
        element_count = vector_count * length * (length + dimension)
        seconds = element_count * (_SECONDS_PER_ELEMENT + length * _SECONDS_PER_MULTIPLICATION)
        # Beside the codes: int64 indices, float32 distances and a few arrays of one batch.
        memory_bytes = 12 * vector_count * length + 32 * _BATCH_ELEMENT_COUNT
        return Cost(search.seconds + seconds, search.memory_bytes + memory_bytes)

    def create_coding_formula(self, vector: Floats) -> Formula:
        codes = self.encode_vectors(vector[None])
        error = ((vector - codes.weights @ self.word_vectors[codes.words]) ** 2).sum()
        lines = [
            r"\min_u \; \lVert x - M u \rVert^2 \quad \text{subject to} \quad \sum_k u_k = 1",
            rf"\lVert x - M u \rVert^2 = {error:.3f},"
            rf" \quad u_{{{codes.words[0]}}} = {codes.weights[0]:.2f}",
        ]
        note = f"The columns of M are the {len(codes.words)} nearest words."
        return Formula(self.title, lines, solve_llc, note)
