"""A query's words, from rare to common: their patches, and the images that contain them."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.data.collection import Item
from vizbow.features.patches import crop_patch
from vizbow.inspection.ranking import RegionSearch
from vizbow.inspection.search import WordPostings, list_query_postings

_PATCH_SIZE = 48


def list_shared_words(search: RegionSearch) -> list[WordPostings]:
    """Return the query's words that occur in another image, the rarest first."""
    own_indices = set(search.own_indices)
    words = [
        postings
        for postings in list_query_postings(search.index, search.query, count=None)
        if not own_indices.issuperset(postings.image_indices[: len(own_indices) + 1].tolist())
    ]
    return sorted(words, key=lambda postings: (-postings.idf, postings.word))


def sample_evenly[Entry](entries: Sequence[Entry], count: int) -> list[Entry]:
    """Return at most `count` evenly spaced entries, including the first and the last."""
    positions = np.linspace(0, len(entries) - 1, min(count, len(entries)))
    return [entries[round(position)] for position in positions]


def crop_word_patches(item: Item, pixels: Pixels, words: Sequence[WordPostings]) -> list[Pixels]:
    """Return one patch of each word from `pixels`, which shows `item` at any scale."""
    scale = pixels.shape[1] / item.size[0]
    keypoints = (postings.query_keypoints[0].tolist() for postings in words)
    return [
        crop_patch(pixels, x * scale, y * scale, radius * scale, angle, _PATCH_SIZE)
        for x, y, radius, angle in keypoints
    ]


def compute_posting_precisions(search: RegionSearch, words: Sequence[WordPostings]) -> Floats:
    """Return, for each of `words`, the share of its other images that are relevant."""
    is_relevant = search.is_relevant
    assert is_relevant is not None
    is_other = np.ones(len(is_relevant), bool)
    is_other[search.own_indices] = False
    return np.array(
        [
            is_relevant[word.image_indices].sum() / is_other[word.image_indices].sum()
            for word in words
        ]
    )
