"""An inverted index from words to entries, in compressed sparse row (CSR) form."""

from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Ints


@dataclass(frozen=True)
class WordIndex:
    """The entries of word w are `entries[offsets[w] : offsets[w + 1]]`, in ascending order."""

    offsets: Ints
    """(word_count + 1,) int64."""
    entries: Ints
    """(posting_count,) int32 row indices."""

    def get_entries(self, word: int) -> Ints:
        """Return the entries that have `word`."""
        return self.entries[self.offsets[word] : self.offsets[word + 1]]

    def find_matches(self, words: Ints) -> tuple[Ints, Ints]:
        """Return (indices into the (n,) `words`, entries) of all pairs that share a word."""
        starts = self.offsets[words]
        counts = self.offsets[words + 1] - starts
        queries = np.repeat(np.arange(len(words)), counts)
        shifts = starts - (np.cumsum(counts) - counts)
        return queries, self.entries[np.arange(len(queries)) + shifts[queries]]


def build_word_index(words: Ints, word_count: int) -> WordIndex:
    """Index the rows of `words` by the words that they hold.

    Parameters
    ----------
    words : (n,) or (n, k) integers in [0, `word_count`)
    word_count : the size of the vocabulary
    """
    postings = words.ravel()
    if len(postings) and not 0 <= postings.min() <= postings.max() < word_count:
        raise ValueError(f"words must be in [0, {word_count}).")
    offsets = np.zeros(word_count + 1, np.int64)
    np.cumsum(np.bincount(postings, minlength=word_count), out=offsets[1:])
    # NumPy's stable sort is a linear-time radix sort for keys of at most 16 bits.
    order = np.argsort(postings.astype(np.min_scalar_type(word_count)), kind="stable")
    words_per_entry = words.shape[1] if words.ndim == 2 else 1
    return WordIndex(offsets, (order // words_per_entry).astype(np.int32))
