"""The inverted file of a collection, and the similarity of a query to all of its images.

With g(w) the weight of word w, the similarity of images X and Y is k(X, Y) / √(k(X, X) k(Y, Y)):

- without signatures, k = Σ g(w)² tf(w, X) tf(w, Y), which gives the cosine of tf-idf vectors;
- with signatures, k = Σ g(w)² σ(u), where u is the agreement, from −1 to 1, of the word's two most
  similar signatures, and σ(u) = u³ above a threshold and 0 below it. This is the selective match
  kernel of binary ASMK (Tolias, Avrithis and Jégou). As there, a repeated word counts once.
"""

import math
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.retrieval.vocabulary_tree import SIGNATURE_BITS, CodedFeatures
from vizbow.retrieval.word_index import build_word_index
from vizbow.runtime.jit import kernel

_AGREEMENTS = 1 - 2 * np.arange(SIGNATURE_BITS + 1) / SIGNATURE_BITS
SELECTIVITY = np.where(_AGREEMENTS > 0.3, _AGREEMENTS**3, 0)
"""σ(u) for each Hamming distance."""


class InvertedFile(NamedTuple):
    """The postings of word w are those from `offsets[w]` to `offsets[w + 1]`, in image order."""

    offsets: Ints
    rows: Ints
    """(postings,): the row of each posting's feature in the collection."""
    images: Ints
    """(postings,)"""
    image_count: int

    def count_documents(self) -> Ints:
        """Return the (K,) number of images that contain each word."""
        return _count_documents(self.offsets, self.images)

    def compute_norms(self, weights: Floats, uses_signatures: bool) -> Floats:
        """Return √k(Y, Y) of each image, for the (K,) word `weights`."""
        totals = np.zeros(self.image_count)
        _sum_squared_weights(self.offsets, self.images, weights**2, not uses_signatures, totals)
        return np.sqrt(totals)

    def score_query(
        self, query: CodedFeatures, weights: Floats, signatures: Ints | None = None
    ) -> Floats:
        """Return k(X, Y) / √k(X, X) for each image Y. `signatures` are those of the collection."""
        order = np.argsort(query.words, kind="stable")
        words, starts, counts = np.unique(query.words[order], return_index=True, return_counts=True)
        squared_weights, totals = weights[words] ** 2, np.zeros(self.image_count)
        spans = np.column_stack([self.offsets[words], self.offsets[words.astype(int) + 1]])
        if signatures is None:
            _add_products(spans, squared_weights * counts, self.images, totals)
            squared_norm = float(squared_weights @ counts**2)
        else:
            query_rows = query.signatures[order], starts, counts
            postings = self.rows, self.images, signatures
            _add_best_matches(spans, squared_weights, *query_rows, *postings, SELECTIVITY, totals)
            squared_norm = float(squared_weights.sum())
        return totals / max(math.sqrt(squared_norm), 1e-12)


def build_inverted_file(words: Ints, feature_counts: Ints, word_count: int) -> InvertedFile:
    """Index the `words` of all features, of which each image in turn has `feature_counts`."""
    word_index = build_word_index(words, word_count)
    images = np.repeat(np.arange(len(feature_counts), dtype=np.int32), feature_counts)
    entries = word_index.entries
    return InvertedFile(word_index.offsets, entries, images[entries], len(feature_counts))


@kernel
def _count_documents(offsets: Ints, images: Ints) -> Ints:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for word in range(len(counts)):
        previous_image = -1
        for image in images[offsets[word] : offsets[word + 1]]:
            counts[word] += image != previous_image
            previous_image = image
    return counts


@kernel
def _sum_squared_weights(
    offsets: Ints, images: Ints, squared_weights: Floats, counts_repeats: bool, totals: Floats
) -> None:
    for word in range(len(squared_weights)):
        previous_image, frequency = -1, 0
        for image in images[offsets[word] : offsets[word + 1]]:
            frequency = frequency + 1 if image == previous_image else 1
            if counts_repeats or frequency == 1:
                totals[image] += squared_weights[word] * (2 * frequency - 1)  # tf² − (tf − 1)²
            previous_image = image


@kernel
def _add_products(spans: Ints, factors: Floats, images: Ints, totals: Floats) -> None:
    for word in range(len(spans)):
        for image in images[spans[word, 0] : spans[word, 1]]:
            totals[image] += factors[word]


@kernel
def _add_best_matches(
    spans: Ints,
    squared_weights: Floats,
    query_signatures: Ints,
    starts: Ints,
    counts: Ints,
    rows: Ints,
    images: Ints,
    signatures: Ints,
    selectivity: Floats,
    totals: Floats,
) -> None:
    for word in range(len(spans)):
        if squared_weights[word] == 0:
            continue
        start, length = spans[word, 0], spans[word, 1] - spans[word, 0]
        # Gathering in a loop of its own lets the cache misses overlap.
        low, high = np.empty(length, np.uint64), np.empty(length, np.uint64)
        for posting in range(length):
            row = np.uint32(rows[start + posting])
            low[posting], high[posting] = signatures[row, 0], signatures[row, 1]
        distances = np.full(length, SIGNATURE_BITS, np.int64)
        for query_row in range(starts[word], starts[word] + counts[word]):
            query_low, query_high = query_signatures[query_row, 0], query_signatures[query_row, 1]
            for posting in range(length):
                distance = _count_bits(low[posting] ^ query_low)
                distance += _count_bits(high[posting] ^ query_high)
                distances[posting] = min(distances[posting], distance)
        previous_image, best = -1, 0.0
        for posting in range(length):
            value = selectivity[distances[posting]]
            if value > 0:
                image = images[start + posting]
                if image != previous_image:
                    previous_image, best = image, 0.0
                if value > best:
                    totals[image] += squared_weights[word] * (value - best)
                    best = value


@kernel
def _count_bits(value: np.uint64) -> np.int64:
    """LLVM compiles this pattern to a population count."""
    pairs = np.uint64(0x3333333333333333)
    value -= (value >> np.uint64(1)) & np.uint64(0x5555555555555555)
    value = (value & pairs) + ((value >> np.uint64(2)) & pairs)
    value = (value + (value >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((value * np.uint64(0x0101010101010101)) >> np.uint64(56))
