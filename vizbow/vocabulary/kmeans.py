"""k-means clustering by Lloyd's algorithm.

The assignment step dominates, and `find_nearest_words` runs it several times faster than
scikit-learn. That makes full-batch steps affordable, which reach a lower inertia than mini-batches.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import kernel
from vizbow.runtime.parallel import map_parallel
from vizbow.vocabulary.neighbours import find_nearest_words

_MAX_STEP_COUNT = 25
# Iteration stops when a step reduces the inertia by less than this fraction.
_TOLERANCE = 0.002
_BATCH_SIZE = 4096


def fit_kmeans(vectors: Floats, word_count: int, seed: int) -> Floats:
    """Return (K, D) words that locally minimise Σ ‖x − nearest word‖² over the (n, D) `vectors`.

    K is `word_count`, or the number of distinct vectors if that is smaller.
    """
    return deque(iterate_lloyd_steps(vectors, word_count, seed), maxlen=1).pop()


def iterate_lloyd_steps(vectors: Floats, word_count: int, seed: int) -> Iterator[Floats]:
    """Yield the (K, D) words: first a random sample of `vectors`, then the result of each step.

    A step moves every word to the mean of the vectors that are nearest to it.
    """
    words = _sample_distinct_vectors(vectors, word_count, seed)
    yield words
    if len(words) < word_count:
        return
    previous_inertia = np.inf
    for step in range(1, _MAX_STEP_COUNT + 1):
        assignments = map_parallel(
            partial(find_nearest_words, words=words, count=1),
            split_into_batches(vectors),
            f"Learning words, round {step}",
        )
        labels, squared_distances = (
            np.concatenate(arrays)[:, 0] for arrays in zip(*assignments, strict=True)
        )
        sums = np.zeros(words.shape)
        _sum_clusters(vectors, labels, sums)
        cluster_sizes = np.bincount(labels, minlength=word_count)[:, None]
        words = np.where(cluster_sizes > 0, sums / cluster_sizes.clip(1), words).astype(np.float32)
        yield words
        inertia = squared_distances.sum(dtype=np.float64)
        if inertia >= (1 - _TOLERANCE) * previous_inertia:
            return
        previous_inertia = inertia


def split_into_batches(vectors: Floats) -> list[Floats]:
    """Split the rows into parallel tasks. The batches do not depend on the number of cores."""
    return np.array_split(vectors, 1 + len(vectors) // _BATCH_SIZE)


def _sample_distinct_vectors(vectors: Floats, count: int, seed: int) -> Floats:
    indices: dict[bytes, int] = {}
    for index in np.random.default_rng(seed).permutation(len(vectors)):
        indices.setdefault((vectors[index] + 0).tobytes(), index)  # Adding 0 turns −0 into 0.
        if len(indices) == count:
            break
    return vectors[list(indices.values())]


@kernel
def _sum_clusters(vectors: Floats, labels: Ints, sums: NDArray[np.float64]) -> None:
    for i in range(len(vectors)):
        for d in range(vectors.shape[1]):
            sums[labels[i], d] += vectors[i, d]
