"""The inverted index: for each word, a posting for every feature that votes for it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.features.base import Features
from vizbow.retrieval.word_index import build_word_index
from vizbow.vocabulary.codes import Codes
lazy from vizbow.geometry.poses import get_feature_poses

type CodedImage = tuple[Features, Codes]


class InvertedIndex(NamedTuple):
    """The postings of one or more images, sorted by word, then image, then feature."""

    starts: Ints
    """(K + 1,): the postings of word k are those from starts[k] to starts[k + 1]."""
    images: Ints
    """(postings,)"""
    features: Ints
    """(postings,): the index of the feature within its image."""
    weights: Floats
    """(postings,)"""
    poses: Floats
    """(postings, 4)"""
    feature_counts: Ints
    """(images,): the number of indexed features."""

    def get_words(self) -> Ints:
        """Return the word of each posting."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def select_largest_features(features: Features, max_count: int) -> Bools:
    """Return an (n,) mask of the `max_count` features of largest radius."""
    mask = np.zeros(len(features), bool)
    mask[np.argsort(-features.radius, kind="stable")[:max_count]] = True
    return mask


def build_inverted_index(
    images: Iterable[CodedImage], word_count: int, max_keypoints: int
) -> InvertedIndex:
    """Index the codes of one or more images, whose features must have angles.

    Parameters
    ----------
    word_count
        Votes for words at or above this index are dropped.
    max_keypoints
        Only this many features of an image, those of largest radius, are indexed. The number of
        pairs is quadratic in it, and small features are the least repeatable under downscaling.
    """
    postings, feature_counts = [], []
    for image_index, (features, codes) in enumerate(images):
        is_indexed = select_largest_features(features, max_keypoints)
        feature_indices = codes.get_feature_indices().astype(np.int32)
        mask = is_indexed[feature_indices] & (codes.words < word_count)
        feature_indices = feature_indices[mask]
        image_indices = np.full(len(feature_indices), image_index, np.int32)
        poses = get_feature_poses(features)[feature_indices]
        postings.append(
            (codes.words[mask], image_indices, feature_indices, codes.weights[mask], poses)
        )
        feature_counts.append(is_indexed.sum())
    words, image_indices, feature_indices, weights, poses = map(
        np.concatenate, zip(*postings, strict=True)
    )
    word_index = build_word_index(words, word_count)
    order = word_index.entries
    return InvertedIndex(
        starts=word_index.offsets,
        images=image_indices[order],
        features=feature_indices[order],
        weights=weights[order],
        poses=poses[order],
        feature_counts=np.array(feature_counts),
    )
