"""Builds the index of a list of images."""

from collections.abc import Iterator, Sequence

import numpy as np

from vizbow.components import Cost
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.limits import MAX_INDEXED_IMAGES
from vizbow.retrieval.extraction import MAX_FEATURES, LocalFeatures, extract_features
from vizbow.retrieval.search_index import IndexedImage, SearchIndex, assemble_index, pack_features
from vizbow.retrieval.vocabulary_tree import (
    DESCRIPTORS_PER_WORD,
    MAX_BRANCH_COUNT,
    CodedFeatures,
    VocabularyTree,
    fit_vocabulary_tree,
)
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.progress import map_progress

FULL_TRAINING_COUNT = DESCRIPTORS_PER_WORD * MAX_BRANCH_COUNT**2
"""The number of descriptors that the largest vocabulary needs."""
INDEX_BYTES_PER_IMAGE = 34 * MAX_FEATURES
"""With the inverted file."""
_TRAINING_BATCH_SIZE = 16


def build_index(items: Sequence[Item], source: str = "") -> SearchIndex:
    """Learn a vocabulary on a sample of `items`, and index all of them in order."""
    return index_images(items, [describe_item(item, source) for item in items])


def index_images(items: Sequence[Item], images: Sequence[IndexedImage]) -> SearchIndex:
    """Like `build_index`, with the record of each item given."""
    check_image_count(len(items))
    share = min(FULL_TRAINING_COUNT / MAX_FEATURES / len(items), 1)
    with map_progress(0, 0.6 * share):
        sample = _extract_sample(items)
    with map_progress(0.6 * share, 0.9 * share):
        descriptors = np.concatenate([features.descriptors for features in sample.values()])
        vocabulary, training_count = fit_vocabulary_tree(descriptors), len(descriptors)
    del descriptors
    with map_progress(0.9 * share, 1):
        packed_features = list(encode_items(items, vocabulary, sample))
    return assemble_index(images, packed_features, vocabulary, training_count)


def encode_items(
    items: Sequence[Item], vocabulary: VocabularyTree, extracted: dict[int, LocalFeatures]
) -> Iterator[CodedFeatures]:
    """Yield each item's packed features. Those in `extracted`, by position, are taken from it."""

    def encode_item(position: int) -> CodedFeatures:
        features = extracted.pop(position, None) or extract_features(items[position])
        return pack_features(vocabulary.encode_features(features), items[position].size)

    return map_parallel(encode_item, range(len(items)), "Indexing images")


def describe_item(item: Item, source: str) -> IndexedImage:
    """Return the index's record of `item`."""
    return IndexedImage(item.name, str(item.path or ""), item.digest, item.size, source)


def check_image_count(image_count: int) -> None:
    """Raise InputError unless an index can hold `image_count` images."""
    if not 1 <= image_count <= MAX_INDEXED_IMAGES:
        raise InputError(f"An index holds 1 to {MAX_INDEXED_IMAGES:,} images, not {image_count:,}.")


def estimate_index_cost(image_count: int) -> Cost:
    """Estimate the CPU time and peak memory of `build_index`."""
    training_count = min(image_count * MAX_FEATURES, FULL_TRAINING_COUNT)
    return Cost(
        0.075 * image_count + 2e-5 * training_count,
        (60 << 20) + 1024 * training_count + 1.6 * INDEX_BYTES_PER_IMAGE * image_count,
    )


def _extract_sample(items: Sequence[Item]) -> dict[int, LocalFeatures]:
    """Extract random items until they hold `FULL_TRAINING_COUNT` descriptors, or none is left."""
    positions = np.random.default_rng(0).permutation(len(items)).tolist()
    expected_count = min(len(items), FULL_TRAINING_COUNT // MAX_FEATURES + _TRAINING_BATCH_SIZE)
    sample: dict[int, LocalFeatures] = {}
    descriptor_count = 0
    while len(sample) < len(items) and descriptor_count < FULL_TRAINING_COUNT:
        batch = positions[len(sample) : len(sample) + _TRAINING_BATCH_SIZE]
        start, end = (min(len(sample) + count, expected_count) for count in (0, len(batch)))
        with map_progress(start, end, expected_count):
            results = map_parallel(extract_features, [items[i] for i in batch], "Finding keypoints")
            for position, features in zip(batch, results, strict=True):
                sample[position] = features
                descriptor_count += len(features.descriptors)
    return sample
