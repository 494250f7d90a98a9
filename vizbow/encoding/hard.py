"""Hard assignment, or vector quantisation."""

from dataclasses import dataclass
from typing import ClassVar

from vizbow.array_types import Floats
from vizbow.components import Formula
from vizbow.encoding.base import Coder
from vizbow.vocabulary.codes import Codes
lazy from vizbow.vocabulary.neighbours import assign_hard


@dataclass(frozen=True)
class HardCoder(Coder):
    """Each vector assigns weight 1 to its nearest word."""

    title: ClassVar[str] = "Hard assignment"
    has_nonnegative_codes: ClassVar[bool] = True

    def encode_vectors(self, vectors: Floats) -> Codes:
        return assign_hard(vectors, self.word_vectors)

    def estimate_code_length(self, dimension: int) -> float:
        return 1

    def create_coding_formula(self, vector: Floats) -> Formula:
        (word,), (squared_distance,) = self.assign_words(vector[None])
        lines = [
            r"p_k = \left[ k = \arg\min_j \lVert x - m_j \rVert^2 \right]",
            rf"p_{{{word}}} = 1, \quad \lVert x - m_{{{word}}} \rVert^2 = {squared_distance:.3f}",
        ]
        return Formula("Hard assignment", lines, assign_hard)
