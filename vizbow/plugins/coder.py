"""The coder that wraps a function from vectors and words to codes."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
lazy from scipy import sparse

from vizbow.array_types import Floats, Ints
from vizbow.components import Cost, Formula
from vizbow.encoding.base import Coder
from vizbow.plugins.component import PluginComponent, measure_call
from vizbow.plugins.function import PluginError
from vizbow.vocabulary.codes import Codes

_PROBE_VECTOR_COUNT, _PROBE_WORD_COUNT = 96, 128
_DEFAULT_SECONDS_PER_ENTRY = 1e-7
# A few float64 temporaries of the shape of the codes.
_SCRATCH_BYTES_PER_ENTRY = 32
# A negative weight that is this small beside the largest weight is a rounding error.
_ROUNDING_TOLERANCE = 1e-5


@dataclass(frozen=True)
class FunctionCoder(PluginComponent, Coder):
    """Codes are averaged, and compared by χ², or by Euclidean distance if they are signed."""

    sum_dtype = np.float32
    _seconds_per_entry: ClassVar[dict[tuple[str, int], float]] = {}

    @cached_property
    def is_signed(self) -> bool:
        """The option `signed`, or else whether vectors among the words get negative weights.

        It depends only on the function and the words, so a saved model needs no record of it.
        """
        if (signed := self.plugin.options["signed"]) is not None or not self.word_count:
            return bool(signed)
        with suppress(PluginError):  # The same failure on an image gives a more useful message.
            return _has_negative_weights(self._encode_probe_vectors())
        return False

    @property
    def metric(self) -> Literal["chi2", "euclidean"]:  # type: ignore[override]
        return "euclidean" if self.is_signed else "chi2"

    @property
    def has_nonnegative_codes(self) -> bool:  # type: ignore[override]
        return not self.is_signed

    @property
    def can_sum_codes(self) -> bool:
        return True

    def encode_vectors(self, vectors: Floats) -> Codes:
        matrix = sparse.csr_array(self._compute_matrix(vectors))
        return Codes(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint16), matrix.data)

    def sum_codes(self, vectors: Floats, groups: Ints, group_count: int) -> Floats:
        groupings = np.atleast_2d(groups)
        columns = np.tile(np.arange(len(vectors)), len(groupings))
        membership = sparse.csr_array(
            (np.ones(len(columns), np.float32), (groupings.ravel(), columns)),
            shape=(group_count, len(vectors)),
        )
        sums = membership @ self._compute_matrix(vectors)
        return np.ascontiguousarray(sums.toarray() if sparse.issparse(sums) else sums, np.float32)

    def encode_truncated(self, vectors: Floats, max_length: int) -> Codes:
        codes = self.encode_vectors(vectors)
        lengths = np.diff(codes.starts)
        if lengths.max(initial=0) <= max_length:
            return codes
        matrix = codes.to_dense(self.word_count)
        indices = np.argpartition(-np.abs(matrix), max_length - 1, axis=1)[:, :max_length]
        weights = np.take_along_axis(matrix, indices, axis=1)
        is_kept = weights != 0
        starts = np.append(0, is_kept.sum(axis=1).cumsum())
        return Codes(starts, indices[is_kept].astype(np.uint16), weights[is_kept])

    def estimate_encoding_cost(
        self, vector_count: int, dimension: int, *, lists_codes: bool = True
    ) -> Cost:
        entry_count = vector_count * self.words
        base = super().estimate_encoding_cost(vector_count, dimension, lists_codes=lists_codes)
        return Cost(
            base.seconds + entry_count * self._measure_seconds_per_entry(dimension),
            base.memory_bytes + entry_count * _SCRATCH_BYTES_PER_ENTRY,
        )

    def create_coding_formula(self, vector: Floats) -> Formula:
        code = self.encode_vectors(vector[None]).to_dense(self.word_count)[0]
        word = np.abs(code).argmax()
        lines = [r"p = f(x, M)", rf"p_{{{word}}} = {code[word]:.3g}"]
        note = f"f is the plugin `{self.plugin.name}`. The rows of M are the words."
        return Formula("Your coder", lines, self.plugin.function, note)

    def compute_fingerprint(self) -> Floats:
        return np.asarray(self._encode_probe_vectors().mean(axis=0))

    def _encode_probe_vectors(self) -> Any:
        """Return the codes of fixed vectors on the lines between random pairs of words."""
        words, rng = self.word_vectors, np.random.default_rng(0)
        a, b = words[rng.integers(len(words), size=(2, _PROBE_VECTOR_COUNT))]
        fractions = rng.uniform(-0.2, 0.5, (_PROBE_VECTOR_COUNT, 1)).astype(np.float32)
        vectors = np.clip(a + fractions * (b - a), words.min(axis=0), words.max(axis=0))
        return self._call_function(vectors, words)

    def _measure_seconds_per_entry(self, dimension: int) -> float:
        if (key := (self.plugin.digest, dimension)) not in self._seconds_per_entry:
            shape = _PROBE_VECTOR_COUNT + _PROBE_WORD_COUNT, dimension
            values = np.random.default_rng(0).random(shape, np.float32) / dimension**0.5
            vectors, words = np.split(values, [_PROBE_VECTOR_COUNT])
            seconds_per_entry = _DEFAULT_SECONDS_PER_ENTRY
            with suppress(PluginError):
                _, seconds = measure_call(lambda: self._call_function(vectors, words))
                seconds_per_entry = seconds / (len(vectors) * len(words))
            self._seconds_per_entry[key] = seconds_per_entry
        return self._seconds_per_entry[key]

    def _compute_matrix(self, vectors: Floats) -> Any:
        """Return the (n, K) codes, dense or in CSR form."""
        if not len(vectors):
            return np.zeros((0, self.word_count), np.float32)
        matrix = self._call_function(vectors, self.word_vectors)
        if self.is_signed:
            return matrix
        if _has_negative_weights(matrix):
            raise self.plugin.create_error(
                f"codes contains {matrix.min():g}; expected non-negative weights, which χ² needs. "
                "Register it with signed=True to compare by Euclidean distance."
            )
        weights = _get_weights(matrix)
        np.maximum(weights, 0, out=weights)
        return matrix

    def _call_function(self, vectors: Floats, words: Floats) -> Any:
        plugin, expected_shape = self.plugin, (len(vectors), len(words))
        result = plugin.call_function(vectors, words)
        matrix = result if sparse.issparse(result) else plugin.convert_array(result, "codes")
        if matrix.shape != expected_shape:
            raise plugin.create_error(
                f"codes has shape {matrix.shape}; expected {expected_shape}, "
                "with a row for each vector and a column for each word."
            )
        if sparse.issparse(matrix):
            matrix = sparse.csr_array(matrix, copy=True)
            matrix.sum_duplicates()
            matrix.data = plugin.convert_array(matrix.data, "codes")
            matrix.eliminate_zeros()
        return matrix


def _get_weights(matrix: Any) -> Floats:
    return np.asarray(matrix.data if sparse.issparse(matrix) else matrix)


def _has_negative_weights(matrix: Any) -> bool:
    weights = _get_weights(matrix)
    return bool(weights.min(initial=0) < -_ROUNDING_TOLERANCE * weights.max(initial=0))
