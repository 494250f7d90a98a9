"""A two-level vocabulary tree, and binary signatures of the residuals to its words."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.features.sift_layout import SIFT_DIMENSION
from vizbow.retrieval.extraction import LocalFeatures
from vizbow.runtime.parallel import map_parallel
from vizbow.vocabulary.kmeans import fit_kmeans
from vizbow.vocabulary.neighbours import find_nearest_words

MAX_BRANCH_COUNT = 128
DESCRIPTORS_PER_WORD = 20
SIGNATURE_BITS = SIFT_DIMENSION
_DESCRIPTORS_PER_BRANCH = 256
_PROBED_BRANCHES = 3
_MAX_REPEATS = 48
"""The features of one image with one word. It bounds the matches between two regular textures."""


class CodedFeatures(NamedTuple):
    """n features of one image. A keypoint with several words has a row for each."""

    keypoints: Floats
    """(n, 4), as in `LocalFeatures`."""
    words: Ints
    """(n,) uint16."""
    signatures: Ints
    """(n, 2) uint64: the signs of the 128 rotated components of descriptor − word."""

    def select(self, indices: Ints | slice) -> CodedFeatures:
        """Return the rows that `indices` selects."""
        return CodedFeatures(self.keypoints[indices], self.words[indices], self.signatures[indices])


@dataclass(frozen=True, eq=False)
class VocabularyTree:
    """B branches of L words each. Word b × L + l is `leaves[b, l]`."""

    branches: Floats
    """(B, 128)"""
    leaves: Floats
    """(B, L, 128)"""
    rotation: Floats
    """(128, 128): orthogonal. It spreads a residual's variance evenly over the bits."""

    @property
    def word_count(self) -> int:
        return self.leaves.shape[0] * self.leaves.shape[1]

    @cached_property
    def _half_norms(self) -> Floats:
        return np.einsum("bld,bld->bl", self.leaves, self.leaves) / 2

    def find_words(self, descriptors: Floats, count: int = 1) -> Ints:
        """Return the (n, `count`) nearest words in the nearest branches, nearest first.

        A very small vocabulary gives fewer columns.
        """
        probes, _ = find_nearest_words(descriptors, self.branches, _PROBED_BRANCHES)
        leaf_count, probe_count = self.leaves.shape[1], probes.shape[1]
        order = np.argsort(probes, axis=None, kind="stable")
        bounds = np.searchsorted(probes.ravel()[order], np.arange(len(self.branches) + 1))
        scores = np.empty((probes.size, leaf_count), np.float32)
        for branch in np.unique(probes):
            rows = order[bounds[branch] : bounds[branch + 1]]
            products = descriptors[rows // probe_count] @ self.leaves[branch].T
            scores[rows] = products - self._half_norms[branch]
        scores = scores.reshape(len(descriptors), probe_count * leaf_count)
        columns = np.empty((len(scores), min(count, scores.shape[1])), np.int64)
        for rank in range(columns.shape[1]):
            columns[:, rank] = scores.argmax(axis=1)
            scores[np.arange(len(scores)), columns[:, rank]] = -np.inf
        branches = np.take_along_axis(probes, columns // leaf_count, axis=1)
        return branches * leaf_count + columns % leaf_count

    def encode_features(self, features: LocalFeatures, words_per_feature: int = 1) -> CodedFeatures:
        """Give each feature its nearest words, and a signature for each of them."""
        nearest = self.find_words(features.descriptors, words_per_feature)
        words = nearest.ravel().astype(np.uint16)
        order = np.argsort(words, kind="stable")
        repeats = np.arange(len(words)) - np.searchsorted(words[order], words[order])
        selected = order[repeats < _MAX_REPEATS]
        rows, words = selected // nearest.shape[1], words[selected]
        residuals = features.descriptors[rows] - self.leaves.reshape(-1, SIFT_DIMENSION)[words]
        signatures = np.packbits(residuals @ self.rotation > 0, axis=1).view(np.uint64)
        return CodedFeatures(features.keypoints[rows], words, signatures)


def fit_vocabulary_tree(descriptors: Floats) -> VocabularyTree:
    """Learn one word for every `DESCRIPTORS_PER_WORD` of the (n, 128) `descriptors`, by k-means."""
    generator = np.random.default_rng(0)
    rotation = np.linalg.qr(generator.normal(size=(SIFT_DIMENSION, SIFT_DIMENSION))).Q
    if not len(descriptors):
        descriptors = np.zeros((1, SIFT_DIMENSION), np.float32)
    width = min(max(math.isqrt(len(descriptors) // DESCRIPTORS_PER_WORD), 1), MAX_BRANCH_COUNT)
    sample = descriptors[generator.permutation(len(descriptors))[: width * _DESCRIPTORS_PER_BRANCH]]
    branches = fit_kmeans(sample, width, seed=0)
    labels = find_nearest_words(descriptors, branches, 1)[0][:, 0]
    used_branches = np.unique(labels).tolist()

    def fit_leaves(branch: int) -> Floats:
        members = descriptors[labels == branch]
        # A word of very few descriptors would leave them no residual. Repeated words fill the row.
        word_count = min(width, max(len(members) // 4, 1))
        return np.resize(fit_kmeans(members, word_count, seed=0), (width, SIFT_DIMENSION))

    leaves = np.stack(list(map_parallel(fit_leaves, used_branches, "Learning words")))
    return VocabularyTree(branches[used_branches], leaves, rotation.astype(np.float32))
