"""What the map draws besides positions: each image's category, and its thumbnail."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vizbow.array_types import Ints, Pixels
from vizbow.data.collection import Collection, Item, create_label_matrix, get_classes
from vizbow.data.duplicates import group_fingerprints
from vizbow.data.signatures import THUMBNAIL_SIDE, Thumbnail, compute_signature
from vizbow.data.splits import Split
from vizbow.inspection.collection_map import CollectionMap
from vizbow.inspection.label_check import check_labels
from vizbow.inspection.thumbnails import load_thumbnails

ATLAS_COLUMNS = 32
ATLAS_CAPACITY = ATLAS_COLUMNS**2
_DETAIL_SIDE = 128


class Categories(NamedTuple):
    """A partition of n images."""

    names: Sequence[str]
    indices: Ints
    """(n,) indices into `names`, and −1 for an image in no category."""
    remainder_name: str = ""


def categorise_by_class(collection: Collection) -> Categories:
    """A multi-label image is in the first of its classes."""
    indices = {name: index for index, name in enumerate(collection.classes)}
    first_indices = [
        min(map(indices.__getitem__, get_classes(i)), default=-1) for i in collection.items
    ]
    return Categories(collection.classes, np.array(first_indices), "no class")


def categorise_by_part(collection: Collection, split: Split) -> Categories:
    """Return the part of `split` that each image is in."""
    parts = {item.name: index for index, items in enumerate(split) for item in items}
    indices = np.array([parts.get(item.name, -1) for item in collection.items])
    return Categories(("training", "validation", "test"), indices, "unused")


def categorise_by_cluster(collection_map: CollectionMap) -> Categories:
    """Return the clusters, numbered from 1."""
    clusters = collection_map.clusters
    return Categories([f"cluster {index + 1}" for index in range(clusters.max() + 1)], clusters)


def categorise_by_error(collection: Collection, collection_map: CollectionMap) -> Categories:
    """Return whether a classifier on the map's vectors is right, with the image left out."""
    items, roots = collection.items, group_fingerprints(collection.items)
    groups = np.unique([roots[item.fingerprint] for item in items], return_inverse=True)[1]
    labels = create_label_matrix(items, collection.classes)
    margins = check_labels(collection_map.vectors, labels, groups, collection.multi_label).margins
    indices = np.where(np.isnan(margins), -1, margins < 0)
    return Categories(("classified correctly", "misclassified"), indices, "not scored")


def render_atlas_page(items: Sequence[Item], page_index: int) -> Pixels:
    """Tile `ATLAS_CAPACITY` of `items` in rows. The tiles are signatures, so no file is read."""
    items = items[page_index * ATLAS_CAPACITY :][:ATLAS_CAPACITY]
    row_count, side = max(-(-len(items) // ATLAS_COLUMNS), 1), THUMBNAIL_SIDE
    atlas = np.zeros((row_count * side, ATLAS_COLUMNS * side, 3), np.uint8)
    for index, item in enumerate(items):
        thumbnail = Thumbnail(item.signature or compute_signature(item.read(_DETAIL_SIDE)))
        chroma_side = round((len(thumbnail.chroma) / 2) ** 0.5)
        chroma = cv2.resize(thumbnail.chroma.reshape(chroma_side, -1, 2) + 128, (side, side))
        top, left = (side * position for position in divmod(index, ATLAS_COLUMNS))
        atlas[top : top + side, left : left + side] = np.dstack([thumbnail.luma, chroma])
    return np.asarray(cv2.cvtColor(atlas, cv2.COLOR_YCrCb2RGB), np.uint8)


def render_detail_tile(item: Item) -> Pixels:
    """Return the central square of `item`, which replaces its atlas tile once it is loaded."""
    (pixels,) = load_thumbnails([item])
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    square, size = pixels[top : top + side, left : left + side], (_DETAIL_SIDE,) * 2
    return np.asarray(cv2.resize(square, size, interpolation=cv2.INTER_AREA), np.uint8)
