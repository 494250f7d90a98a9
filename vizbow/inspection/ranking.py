"""One query's cached ranking of a collection, and what is known to be right in it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property

import cv2
import numpy as np

from vizbow.array_types import Bools, Floats, Ints
from vizbow.data.collection import Collection, Item, get_classes
from vizbow.data.synthetic.posters import get_poster_corners
from vizbow.geometry.verification import project_points
from vizbow.inspection.search import MatchSteps, compute_match_steps
from vizbow.metrics.classification import compute_average_precision
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.retrieval.extraction import Region
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.query import Query, create_query
from vizbow.retrieval.search import SearchResult, search_index
from vizbow.retrieval.search_index import SearchIndex
from vizbow.runtime.cache import compute_cache_key

SWITCH_FIELDS = frozendict(
    {
        "tf-idf": "tf_idf",
        "stop-list": "stop_list",
        "signatures": "signatures",
        "verification": "verification",
        "expansion": "expansion",
    }
)
"""The field of `SearchOptions` for each switch's name in links and lesson files."""
MAX_DETAILED_RESULTS = 96
MAX_MATCH_ERROR = 8
"""The largest distance, in pixels, of a correct match from its true position."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """Every image except the query's own, best first."""

    image_indices: Ints
    top_results: Sequence[SearchResult]
    """The first `MAX_DETAILED_RESULTS`."""
    verified_count: int

    def get_rank(self, image_index: int) -> int:
        """Return the position of a ranked image, counted from 1."""
        return int(np.argmax(self.image_indices == image_index)) + 1

    def compute_average_precision(self, is_relevant: Bools) -> float:
        """Return the AP, given a flag for each image of the collection."""
        labels = np.where(is_relevant[self.image_indices], 1, -1)
        return compute_average_precision(-np.arange(len(labels), dtype=float), labels)


@dataclass(frozen=True, eq=False)
class RegionSearch:
    """The search for `box` of `item` in `collection`, whose images are those of `index`."""

    collection: Collection = field(repr=False)
    index: SearchIndex = field(repr=False)
    item: Item
    box: Region
    caches: Caches = DEFAULT_CACHES

    @cached_property
    def query(self) -> Query:
        return self.caches.image_cache.get_or_compute(
            self._compute_key("query"), lambda: create_query(self.index, self.item, self.box)
        )

    @cached_property
    def own_indices(self) -> list[int]:
        """The query's own image, if it is in the collection. It is not ranked."""
        identity = self.item.name, self.item.digest
        items = self.collection.items
        return [index for index, item in enumerate(items) if (item.name, item.digest) == identity]

    @cached_property
    def is_relevant(self) -> Bools | None:
        """Which other images share a class with the query, or None if that says nothing.

        On a wall, only a box whose centre is on the poster has a class.
        """
        if (corners := get_poster_corners(self.item)) is not None:
            centre = np.reshape(self.box, (2, 2)).mean(axis=0).tolist()
            if cv2.pointPolygonTest(corners.astype(np.float32), centre, False) < 0:
                return None
        classes = set(get_classes(self.item))
        flags = np.array([not classes.isdisjoint(get_classes(i)) for i in self.collection.items])
        is_informative = not flags.all()
        flags[self.own_indices] = False
        return flags if is_informative and flags.any() else None

    def rank_images(self, options: SearchOptions) -> Ranking:
        """Return the ranking under `options`. It is empty if the box has no keypoints."""

        def compute_ranking() -> Ranking:
            results = search_index(self.index, self.query, options, None, self.own_indices)
            return Ranking(
                np.array([result.image_index for result in results], np.int32),
                results[:MAX_DETAILED_RESULTS],
                sum(result.is_verified for result in results),
            )

        key = self._compute_key("ranking", astuple(options), self.own_indices)
        return self.caches.image_cache.get_or_compute(key, compute_ranking)

    def match_image(self, image_index: int, options: SearchOptions) -> MatchSteps:
        """Return the steps of matching the query with one image of the collection."""
        item = self.collection.items[image_index]
        return self.caches.image_cache.get_or_compute(
            self._compute_key("matches", image_index, options.stop_list, options.signatures),
            lambda: compute_match_steps(self.index, self.query, item, image_index, options),
        )

    def check_matches(self, image_index: int, matches: Floats) -> Bools | None:
        """Flag the correct (m, 2, 2) `matches`. Return None unless both images are walls."""
        other = self.collection.items[image_index]
        source, target = get_poster_corners(self.item), get_poster_corners(other)
        if source is None or target is None:
            return None
        if other.label != self.item.label:
            return np.zeros(len(matches), bool)
        corners = np.array([source, target], np.float32)
        homography = np.asarray(cv2.getPerspectiveTransform(corners[0], corners[1]), np.float64)
        errors = project_points(homography, matches[:, 0]) - matches[:, 1]
        return np.linalg.norm(errors, axis=1) <= MAX_MATCH_ERROR

    def _compute_key(self, *values: object) -> str:
        return compute_cache_key(
            "search", self.collection.digest, self.item.digest, self.box, *values
        )


def create_search_options(switches: Sequence[str]) -> SearchOptions:
    """Return the options in which exactly the named `switches` are on."""
    return SearchOptions(**{field: name in switches for name, field in SWITCH_FIELDS.items()})


def get_default_box(item: Item) -> Region:
    """Return the bounds of the poster in `item`, or of the whole image if it has none."""
    corners = get_poster_corners(item)
    if corners is None:
        return 0, 0, *item.size
    bounds = np.clip([corners.min(axis=0), corners.max(axis=0)], 0, item.size)
    left, top, right, bottom = bounds.round().astype(int).ravel().tolist()
    return left, top, right, bottom
