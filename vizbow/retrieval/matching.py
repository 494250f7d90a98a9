"""Matches a region's features with those of indexed images, through the words that they share."""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.geometry.verification import verify_matches
from vizbow.retrieval.extraction import get_pixel_size
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.search_index import SearchIndex
from vizbow.retrieval.vocabulary_tree import CodedFeatures
from vizbow.retrieval.word_index import build_word_index

MAX_HAMMING_DISTANCE = 48
_MAX_VERIFIED_MATCHES = 600


class RegionMatch(NamedTuple):
    """Where a region is in an indexed image."""

    homography: Floats
    """(3, 3): from the region's image to the indexed image."""
    inliers: Floats
    """(m, 2, 2): the x and y of each match in the region's image, then in the indexed image."""


class RegionMatcher:
    """Matches the `features` inside the (4, 2) `corners` of an image, with any indexed image."""

    def __init__(
        self,
        index: SearchIndex,
        features: CodedFeatures,
        corners: Floats,
        pixel_size: float,
        options: SearchOptions,
    ) -> None:
        if options.stop_list:
            features = features.select(np.flatnonzero(~index.is_stop_word[features.words]))
        self._index, self._features, self._corners = index, features, corners
        self._pixel_size, self._options = pixel_size, options
        self._word_index = build_word_index(features.words, index.vocabulary.word_count)

    def match_words(self, image_index: int) -> tuple[Floats, Floats]:
        """Return the (m, 4) keypoints of the pairs that share a word, most reliable first."""
        target = self._index.get_features(image_index)
        target_rows, rows = self._word_index.find_matches(target.words.astype(np.int64))
        costs: Ints
        if self._options.signatures:
            differences = self._features.signatures.take(rows, axis=0)
            differences ^= target.signatures.take(target_rows, axis=0)
            bit_counts = np.bitwise_count(differences)
            costs = bit_counts[:, 0] + bit_counts[:, 1]
            selected = np.flatnonzero(costs <= MAX_HAMMING_DISTANCE)
        else:
            # A word that either image repeats gives many pairs, of which at most a few are right.
            costs = np.bincount(rows)[rows] * np.bincount(target_rows)[target_rows]
            selected = np.arange(len(rows))
        selected = selected[np.argsort(costs[selected], kind="stable")]
        return self._features.keypoints[rows[selected]], target.keypoints[target_rows[selected]]

    def verify_image(self, image_index: int) -> RegionMatch | None:
        """Locate the region in an indexed image, or return None."""
        source, target = (rows[:_MAX_VERIFIED_MATCHES] for rows in self.match_words(image_index))
        pixel_sizes = self._pixel_size, get_pixel_size(self._index.images[image_index].size)
        if (verification := verify_matches(source, target, pixel_sizes, self._corners)) is None:
            return None
        homography, inliers = verification
        return RegionMatch(homography, pair_points(source[inliers], target[inliers]))


def pair_points(source: Floats, target: Floats) -> Floats:
    """Return the (m, 2, 2) positions of the (m, 4) matched keypoints."""
    return np.stack([source[:, :2], target[:, :2]], axis=1)
