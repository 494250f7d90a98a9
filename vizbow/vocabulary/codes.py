"""The sparse matrix of the weights that an image's features assign to words."""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Bools, Floats, Ints


class Codes(NamedTuple):
    """An (n, K) matrix in CSR form.

    Feature i assigns `weights[j]` to `words[j]`, for `starts[i]` ≤ j < `starts[i + 1]`.
    """

    starts: Ints
    """(n + 1,) int64."""
    words: Ints
    """(entries,) uint16."""
    weights: Floats
    """(entries,) float32."""

    @classmethod
    def from_neighbours(cls, indices: Ints, weights: Floats) -> Codes:
        """Create codes of equal length from (n, m) word `indices` and their (n, m) `weights`."""
        starts = np.arange(len(indices) + 1, dtype=np.int64) * indices.shape[1]
        return cls(starts, indices.astype(np.uint16).ravel(), weights.ravel())

    @property
    def feature_count(self) -> int:
        return len(self.starts) - 1

    def get_feature_indices(self) -> Ints:
        """Return the row of each entry, of shape (entries,)."""
        return np.repeat(np.arange(self.feature_count), np.diff(self.starts))

    def get_word_weights(self, word: int) -> Floats:
        """Return the stored entries of column `word`."""
        return self.weights[self.words == word]

    def scale_rows(self, factors: Floats) -> Codes:
        """Multiply each row by its entry of the (n,) `factors`."""
        return self._replace(weights=self.weights * np.repeat(factors, np.diff(self.starts)))

    def select_rows(self, mask: Bools) -> Codes:
        """Keep the rows where the (n,) `mask` is true."""
        lengths = np.diff(self.starts)
        entry_mask = np.repeat(mask, lengths)
        starts = np.concatenate([[0], np.cumsum(lengths[mask])])
        return Codes(starts, self.words[entry_mask], self.weights[entry_mask])

    def expand_rows(self, mask: Bools) -> Codes:
        """Insert an empty row wherever `mask` is false. `mask` has n true elements."""
        return self._replace(starts=self.starts[np.append(0, mask.cumsum())])

    def find_strongest_words(self) -> Ints:
        """Return each row's word of largest |weight|, or −1 for an empty row, of shape (n,)."""
        rows, magnitudes = self.get_feature_indices(), np.abs(self.weights)
        row_maxima = np.zeros(self.feature_count, np.float32)
        np.maximum.at(row_maxima, rows, magnitudes)
        is_maximum = magnitudes == row_maxima[rows]
        words = np.full(self.feature_count, -1)
        words[rows[is_maximum]] = self.words[is_maximum]
        return words

    def to_dense(self, word_count: int) -> Floats:
        """Return the (n, `word_count`) matrix."""
        matrix = np.zeros((self.feature_count, word_count), np.float32)
        matrix[self.get_feature_indices(), self.words] = self.weights
        return matrix
