"""The first voting phase (section 3): co-occurrence of words, regardless of geometry."""

import numpy as np
lazy from scipy import sparse

from vizbow.array_types import Bools, Floats, Ints
from vizbow.retrieval.inverted_index import InvertedIndex

_BLOCK_SIZE = 256


class CooccurrenceMatrix:
    """The votes of pairs of distinct features for each pair of words, computed on demand.

    With W an image's soft assignments and h their column sums, the matrix is hhᵀ − WᵀW, summed
    over the images. The anchor has the lower word, so only the upper triangle is used. The diagonal
    is halved, because it counts each pair twice.
    """

    def __init__(self, index: InvertedIndex, image_mask: Bools) -> None:
        """Use the images of `index` for which the (images,) `image_mask` is true."""
        word_count, image_count = len(index.starts) - 1, image_mask.sum()
        stride = int(index.features.max(initial=0)) + 1
        postings = np.flatnonzero(image_mask[index.images])
        starts, weights = np.searchsorted(postings, index.starts), index.weights[postings]
        images = (image_mask.cumsum() - 1)[index.images[postings]]
        features = images * stride + index.features[postings]
        self._assignments = sparse.csr_array(
            (weights, features, starts), (word_count, image_count * stride)
        )
        self._histograms = sparse.csr_array(
            (weights, images, starts), (word_count, image_count)
        ).toarray()

    def compute_block(self, row_words: Ints, column_words: Ints) -> Floats:
        """Return the (rows, columns) block of the symmetric matrix. Neither may repeat a word."""
        block = self._histograms[row_words] @ self._histograms[column_words].T
        self_pairs = (self._assignments[row_words] @ self._assignments[column_words].T).tocoo()
        block[self_pairs.row, self_pairs.col] -= self_pairs.data
        _, rows, columns = np.intersect1d(
            row_words, column_words, assume_unique=True, return_indices=True
        )
        block[rows, columns] /= 2
        return block

    def find_most_frequent(self, count: int) -> Ints:
        """Return at most `count` word pairs, as (m, 2), by descending votes.

        Entry (a, b) is at most ‖h_a‖ ‖h_b‖, the norms of the two words' counts over the images.
        Processing blocks of words by descending norm therefore prunes most of a large matrix.
        """
        norms = np.linalg.norm(self._histograms, axis=1)
        words = np.argsort(-norms, kind="stable")
        pairs, votes, threshold = np.empty((0, 2), np.int64), np.empty(0, np.float32), 1e-6
        for start in range(0, len(words), _BLOCK_SIZE):
            remaining = words[start:]
            active = remaining[norms[remaining] * norms[remaining[0]] > threshold]
            if not len(active):
                break
            block = np.triu(self.compute_block(active[:_BLOCK_SIZE], active))
            rows, columns = np.nonzero(block > threshold)
            pairs = np.concatenate([pairs, np.stack([active[rows], active[columns]], axis=1)])
            votes = np.concatenate([votes, block[rows, columns]])
            if len(votes) > count:
                best = np.argpartition(-votes, count - 1)[:count]
                pairs, votes, threshold = pairs[best], votes[best], float(votes[best].min())
        return np.sort(pairs[np.argsort(-votes, kind="stable")], axis=1)
