"""A query: the coded features of a region of an image."""

import math
from dataclasses import dataclass

from vizbow.array_types import Floats
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.retrieval.extraction import Region, extract_features, get_pixel_size
from vizbow.retrieval.search_index import SearchIndex
from vizbow.retrieval.vocabulary_tree import CodedFeatures
from vizbow.runtime.parallel import single_threaded_blas

_WORDS_PER_FEATURE = 3
"""A descriptor near a boundary between words may be indexed under either."""


@dataclass(frozen=True, eq=False)
class Query:
    """All coordinates are pixels of the upright, full-size image."""

    box: Region
    pixel_size: float
    """The unit of the keypoints' position error."""
    keypoints: Floats
    """(n, 4)"""
    descriptors: Floats
    """(n, 128)"""
    features: CodedFeatures
    """Up to three rows for each keypoint."""


def create_query(index: SearchIndex, item: Item, box: Region | None = None) -> Query:
    """Describe the part of `box` that is inside `item`, or the whole image.

    Raises
    ------
    InputError
        If `box` is invalid or does not overlap the image.
    """
    width, height = item.size
    left, top, right, bottom = (0, 0, width, height) if box is None else check_box(box)
    region = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
    if region[0] >= region[2] or region[1] >= region[3]:
        raise InputError(
            f"the box {left:g},{top:g},{right:g},{bottom:g} is outside the image, "
            f"which is {width} × {height} pixels"
        )
    with single_threaded_blas:
        features = extract_features(item, region)
        coded_features = index.vocabulary.encode_features(features, _WORDS_PER_FEATURE)
    return Query(region, get_pixel_size(item.size, region), *features, coded_features)


def check_box(box: Region) -> Region:
    """Return `box` as floats. Raise InputError unless it is four numbers that enclose an area."""
    try:
        left, top, right, bottom = map(float, box)
    except TypeError, ValueError, OverflowError:
        raise InputError("The box must be four numbers: LEFT,TOP,RIGHT,BOTTOM.") from None
    if not (-math.inf < left < right < math.inf and -math.inf < top < bottom < math.inf):
        raise InputError(
            f"The box {left:g},{top:g},{right:g},{bottom:g} needs finite LEFT < RIGHT and "
            "TOP < BOTTOM. The last two are coordinates, not a width and a height."
        )
    return left, top, right, bottom
