"""The sparse coder. `lasso` has its solver."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from vizbow.array_types import Floats
from vizbow.components import Formula
from vizbow.encoding.base import Coder
from vizbow.encoding.pooling import MaxPooling, Pooling
from vizbow.vocabulary.codes import Codes
lazy from vizbow.encoding.lasso import solve_lasso


@dataclass(frozen=True)
class SparseCoder(Coder):
    """Each vector is a signed combination of a few words, found by the lasso."""

    title: ClassVar[str] = "Sparse coding"
    settings: ClassVar[tuple[str, ...]] = (*Coder.settings, "beta")
    seconds_per_word: ClassVar[float] = 2e-8

    beta: float = 0.3

    @property
    def pooling(self) -> Pooling:
        return MaxPooling(self.word_count)

    def encode_vectors(self, vectors: Floats) -> Codes:
        return solve_lasso(vectors, self.word_vectors, self.beta)

    def estimate_code_length(self, dimension: int) -> float:
        # An upper bound: the active words are linearly independent.
        return min(self.words, dimension)

    def create_coding_formula(self, vector: Floats) -> Formula:
        codes = self.encode_vectors(vector[None])
        error = ((vector - codes.weights @ self.word_vectors[codes.words]) ** 2).sum()
        l1_norm = np.abs(codes.weights).sum()
        lines = [
            r"\min_u \; \lVert x - M u \rVert^2 + \beta \lVert u \rVert_1",
            rf"{error:.3f} + {self.beta:g} \cdot {l1_norm:.3f} = {error + self.beta * l1_norm:.3f}",
        ]
        note = "The columns of M are the words."
        return Formula("Sparse coding (equation 5)", lines, solve_lasso, note)
