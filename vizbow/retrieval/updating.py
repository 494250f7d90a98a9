"""Brings an index up to date with a collection, without reading the images that it already has."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vizbow.data.collection import Collection, Item
from vizbow.errors import InputError
from vizbow.retrieval.extraction import MAX_FEATURES
from vizbow.retrieval.indexing import (
    FULL_TRAINING_COUNT,
    check_image_count,
    describe_item,
    encode_items,
    index_images,
)
from vizbow.retrieval.search_index import IndexedImage, SearchIndex, assemble_index

_RELEARNING_GROWTH = 2
"""The vocabulary is learned again when it could have this many times as many words. All relearning
together therefore costs no more than indexing a few hundred images."""


class IndexUpdate(NamedTuple):
    """An updated index, and what changed."""

    index_after: SearchIndex
    added_count: int
    refreshed_count: int = 0
    removed_count: int = 0
    notes: tuple[str, ...] = ()


def update_index(index: SearchIndex | None, collection: Collection) -> IndexUpdate:
    """Add the new and changed files of `collection`, and remove those that have left it.

    Images from other sources stay, even if their files cannot be read now. A file that has moved
    into `collection` keeps its features.
    """
    items = _list_files(collection)
    records = [describe_item(item, collection.source) for item in items]
    if index is None:
        return IndexUpdate(index_images(items, records), len(items))

    retained_images, removed_count = _select_other_images(index, records, collection.source)
    images = retained_images + records
    check_image_count(len(images))
    old_digests = {image.path: image.digest for image in index.images}
    refreshed_count = sum(old_digests.get(new.path, new.digest) != new.digest for new in records)
    counts = max(len(images) + removed_count - len(index), 0), refreshed_count, removed_count

    positions = {image.digest: position for position, image in enumerate(index.images)}
    new_items = {item.digest: item for item in items if item.digest not in positions}
    notes: tuple[str, ...] = ()
    if new_items and _needs_new_vocabulary(index, len(new_items)):
        try:
            relearned = index_images([*map(_reopen_image, retained_images), *items], images)
        except InputError as error:
            notes = (
                f"The vocabulary has only {index.vocabulary.word_count:,} words, which lowers "
                f"accuracy. Learning a larger one needs every indexed file. {error}",
            )
        else:
            notes = ("The index outgrew its vocabulary, so a larger one was learned.",)
            return IndexUpdate(relearned, *counts, notes)

    encoded = encode_items(list(new_items.values()), index.vocabulary, {})
    features = dict(zip(new_items, encoded, strict=True))
    packed_features = [
        features.get(image.digest) or index.get_packed_features(positions[image.digest])
        for image in images
    ]
    updated = assemble_index(images, packed_features, index.vocabulary, index.training_count)
    return IndexUpdate(updated, *counts, notes)


def _needs_new_vocabulary(index: SearchIndex, new_count: int) -> bool:
    feature_count = int(index.feature_counts.sum()) + MAX_FEATURES * new_count
    return _RELEARNING_GROWTH * index.training_count <= min(feature_count, FULL_TRAINING_COUNT)


def _list_files(collection: Collection) -> list[Item]:
    """Return one item for each whole file. A collection may list several boxes in one."""
    items = {item.path: item for item in reversed(collection.items)}
    return [
        Item.from_file(path) if path and item.box else item
        for path, item in reversed(items.items())
    ]


def _select_other_images(
    index: SearchIndex, records: Sequence[IndexedImage], source: str
) -> tuple[list[IndexedImage], int]:
    """Return the images that `records` do not replace, and how many have left `source`."""
    paths, digests = {record.path for record in records}, {record.digest for record in records}
    retained_images, removed_count = [], 0
    for image in index.images:
        if image.path in paths:
            continue
        is_missing = not Path(image.path).exists()
        if image.digest in digests and (is_missing or image.source == source):
            continue  # The file has moved.
        if image.source == source or (is_missing and Path(image.path).is_relative_to(source)):
            removed_count += 1
        else:
            retained_images.append(image)
    return retained_images, removed_count


def _reopen_image(image: IndexedImage) -> Item:
    """Reading the item raises InputError if its file has gone or changed."""
    return Item(image.path, image.digest, image.size, path=Path(image.path))
