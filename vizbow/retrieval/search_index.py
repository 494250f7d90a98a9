"""The index of a collection: its images, a vocabulary and each image's coded features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.data.image_io import Size
from vizbow.retrieval.inverted_file import InvertedFile, build_inverted_file
from vizbow.retrieval.vocabulary_tree import CodedFeatures, VocabularyTree

STOP_FRACTION = 0.01


@dataclass(frozen=True)
class IndexedImage:
    """What an index records of an image. The fields are a stored format."""

    name: str
    path: str
    """Absolute, or empty for an image in memory."""
    digest: str
    size: Size
    source: str
    """That of the collection from which the image was added."""


@dataclass(frozen=True, eq=False)
class SearchIndex:
    """An immutable index. The inverted file and the word statistics are derived on first use."""

    images: tuple[IndexedImage, ...]
    vocabulary: VocabularyTree
    features: CodedFeatures
    """Those of all images in turn, from `pack_features`."""
    feature_counts: Ints
    """(images,)"""
    training_count: int
    """The number of descriptors from which the vocabulary was learned."""
    _norms: dict[tuple[bool, bool, bool], Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def inverted_file(self) -> InvertedFile:
        word_count = self.vocabulary.word_count
        return build_inverted_file(self.features.words, self.feature_counts, word_count)

    @cached_property
    def document_frequencies(self) -> Ints:
        """(K,): the number of images that contain each word."""
        return self.inverted_file.count_documents()

    @cached_property
    def idf(self) -> Floats:
        """(K,): log((N + 1) / document frequency), which is positive even if N is 1."""
        return np.log((len(self) + 1) / self.document_frequencies.clip(1))

    @cached_property
    def is_stop_word(self) -> Bools:
        """(K,): the `STOP_FRACTION` of the words that has the most occurrences."""
        occurrences = np.diff(self.inverted_file.offsets)
        return occurrences > np.quantile(occurrences, 1 - STOP_FRACTION, method="higher")

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.feature_counts) - self.feature_counts

    def prepare_search(self) -> None:
        """Derive the inverted file now. Concurrent first searches would each build one."""
        _ = self.idf, self.is_stop_word

    def get_packed_features(self, image_index: int) -> CodedFeatures:
        """Return a view of one image's features, as `pack_features` gave them."""
        start = self._starts[image_index]
        return self.features.select(slice(start, start + self.feature_counts[image_index]))

    def get_features(self, image_index: int) -> CodedFeatures:
        """Return one image's features, in its full-size pixels."""
        features = self.get_packed_features(image_index)
        units = _get_units(self.images[image_index].size)
        return features._replace(keypoints=features.keypoints * units)

    def get_word_weights(self, tf_idf: bool, stop_list: bool) -> Floats:
        """Return the (K,) weights: idf or 1, and 0 for a stop word."""
        weights = self.idf if tf_idf else np.ones(len(self.idf))
        return weights * ~self.is_stop_word if stop_list else weights

    def compute_similarities(
        self, query: CodedFeatures, tf_idf: bool, stop_list: bool, signatures: bool
    ) -> Floats:
        """Return the similarity of `query` to each image, from 0 to 1."""
        weights = self.get_word_weights(tf_idf, stop_list)
        if (key := (tf_idf, stop_list, signatures)) not in self._norms:
            self._norms[key] = self.inverted_file.compute_norms(weights, signatures).clip(1e-12)
        stored_signatures = self.features.signatures if signatures else None
        return self.inverted_file.score_query(query, weights, stored_signatures) / self._norms[key]


def pack_features(features: CodedFeatures, size: Size) -> CodedFeatures:
    """Convert the keypoints to float16, with lengths as fractions of the image's longer side."""
    return features._replace(keypoints=(features.keypoints / _get_units(size)).astype(np.float16))


def assemble_index(
    images: Sequence[IndexedImage],
    packed_features: Sequence[CodedFeatures],
    vocabulary: VocabularyTree,
    training_count: int,
) -> SearchIndex:
    """Join the features of one or more images."""
    features = CodedFeatures(*map(np.concatenate, zip(*packed_features, strict=True)))
    counts = np.array([len(image_features.words) for image_features in packed_features], np.int64)
    return SearchIndex(tuple(images), vocabulary, features, counts, training_count)


def _get_units(size: Size) -> Floats:
    return np.array([max(size)] * 3 + [1], np.float32)
