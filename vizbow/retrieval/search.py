"""Ranks an index for a query: the inverted file, spatial verification and query expansion."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats
from vizbow.geometry.verification import MIN_INLIERS, is_plausible, project_points
from vizbow.retrieval.extraction import Region, get_pixel_size
from vizbow.retrieval.matching import RegionMatch, RegionMatcher
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.query import Query
from vizbow.retrieval.search_index import SearchIndex
from vizbow.retrieval.vocabulary_tree import CodedFeatures

__all__ = ["SearchOptions", "SearchResult", "get_corners", "search_index"]

_MAX_FAILURES = 20
"""Verification proceeds down the ranking until this many images in a row have failed."""
_MAX_EXPANSION_FAILURES = 4
_MAX_VERIFIED = 150
_MAX_EXPANSIONS = 14
_MAX_EXPANSION_POSTINGS = 10_000_000
"""The postings that expansion may read in all. It bounds the time in a large collection."""
_MIN_EXPANSION_INLIERS = 10
_MIN_OVERLAPPING_INLIERS = 3
_DUPLICATE_SIMILARITY = 0.3
"""A result this similar to the query is a copy of it, and would add nothing to it."""
_EXPANSION_MARGIN = 0.5
"""Expansion uses the inliers' bounding box, extended on each side by this share of its size."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """One ranked image. Coordinates are pixels of the upright, full-size images."""

    image_index: int
    score: float
    """The rank's criterion: at most 1 if unverified, and above 1 if verified."""
    similarity: float
    """From 0 to 1, by the inverted file and the original query alone."""
    corners: Floats | None = None
    """(4, 2): the query box's top left, top right, bottom right and bottom left in this image."""
    inliers: Floats | None = None
    """(m, 2, 2): the x and y of each verified match in the query, then in this image."""
    via: int | None = None
    """The image whose expansion verified this one. `inliers` are mapped back from it."""

    @property
    def is_verified(self) -> bool:
        return self.corners is not None

    @property
    def inlier_count(self) -> int:
        return 0 if self.inliers is None else len(self.inliers)


class _Verified(NamedTuple):
    match: RegionMatch
    strength: float
    """The inlier count, or half that of the weaker link if there is an intermediate image."""
    via: int | None


def search_index(
    index: SearchIndex,
    query: Query,
    options: SearchOptions | None = None,
    top: int | None = 20,
    exclude: Collection[int] = (),
) -> list[SearchResult]:
    """Return the `top` images of `index` for `query`, best first.

    Parameters
    ----------
    top
        None ranks every image. A query without features has no results.
    exclude
        The indices of images that are neither ranked nor used for expansion.
    """
    if not len(query.keypoints):
        return []
    search = _Search(index, get_corners(query.box), options or SearchOptions(), exclude)
    similarities = search.compute_similarities(query.features)
    scores = similarities.copy()
    if search.options.verification:
        search.verify_ranking(query.features, search.corners, query.pixel_size, similarities)
        if search.options.expansion:
            scores = search.expand_query(similarities)
    for image_index, verified in search.verified.items():
        scores[image_index] += verified.strength
    ranking = np.argsort(-scores, kind="stable")
    results = []
    for image_index in ranking[~search.is_excluded[ranking]][:top].tolist():
        values = image_index, float(scores[image_index]), float(similarities[image_index])
        if image_index in search.verified:
            (homography, inliers), _, via = search.verified[image_index]
            corners = project_points(homography, search.corners)
            results.append(SearchResult(*values, corners, inliers, via))
        else:
            results.append(SearchResult(*values))
    return results


def get_corners(box: Region) -> Floats:
    """Return the (4, 2) corners of `box`, clockwise from its top left."""
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


class _Search:
    """The state of one search: the images in which the query's `corners` have been located."""

    def __init__(
        self, index: SearchIndex, corners: Floats, options: SearchOptions, exclude: Collection[int]
    ) -> None:
        self.index, self.corners, self.options = index, corners, options
        self.is_excluded = np.isin(np.arange(len(index)), list(exclude))
        self.verified: dict[int, _Verified] = {}

    def compute_similarities(self, features: CodedFeatures) -> Floats:
        options = self.options
        switches = options.tf_idf, options.stop_list, options.signatures
        return self.index.compute_similarities(features, *switches).clip(0, 1)

    def verify_ranking(
        self,
        features: CodedFeatures,
        corners: Floats,
        pixel_size: float,
        similarities: Floats,
        via: int | None = None,
    ) -> None:
        """Match `features`, of the query or of the result `via`, with the most similar images."""
        matcher = RegionMatcher(self.index, features, corners, pixel_size, self.options)
        max_failures = _MAX_FAILURES if via is None else _MAX_EXPANSION_FAILURES
        failure_count = 0
        for image_index in map(int, np.argsort(-similarities, kind="stable")):
            if failure_count == max_failures or len(self.verified) == _MAX_VERIFIED:
                return
            if self.is_excluded[image_index] or image_index in self.verified:
                continue
            failure_count += 1
            if match := matcher.verify_image(image_index):
                direct = _Verified(match, len(match.inliers), None)
                if verified := direct if via is None else self._chain_match(match, via):
                    self.verified[image_index], failure_count = verified, 0

    def expand_query(self, similarities: Floats) -> Floats:
        """Search from the region in each of the best results; return the mean similarities."""
        totals, query_count, posting_count = similarities.copy(), 1, 0
        used = set(np.flatnonzero(similarities > _DUPLICATE_SIMILARITY).tolist())
        while query_count <= _MAX_EXPANSIONS and posting_count < _MAX_EXPANSION_POSTINGS:
            candidates = [
                image_index
                for image_index, verified in self.verified.items()
                if image_index not in used and len(verified.match.inliers) >= _MIN_EXPANSION_INLIERS
            ]
            if not candidates:
                break
            via = max(candidates, key=lambda image_index: self.verified[image_index].strength)
            used.add(via)
            features, corners = self._select_region(via)
            expanded = self.compute_similarities(features)
            pixel_size = get_pixel_size(self.index.images[via].size)
            self.verify_ranking(features, corners, pixel_size, expanded, via)
            totals += expanded
            query_count += 1
            posting_count += np.diff(self.index.inverted_file.offsets)[features.words].sum()
        return totals / query_count

    def _select_region(self, image_index: int) -> tuple[CodedFeatures, Floats]:
        """Return a result's features that are in the query box and near inliers, and the bounds.

        The rest of the box may be occluded there, or show a background that the query lacks.
        """
        homography, inliers = self.verified[image_index].match
        low, high = inliers[:, 0].min(axis=0), inliers[:, 0].max(axis=0)
        margin = _EXPANSION_MARGIN * (high - low)
        low, high = np.clip([low - margin, high + margin], self.corners[0], self.corners[2])
        features = self.index.get_features(image_index)
        points = project_points(np.linalg.inv(homography), features.keypoints[:, :2])
        rows = np.flatnonzero(((low <= points) & (points <= high)).all(axis=1))
        return features.select(rows), project_points(homography, get_corners((*low, *high)))

    def _chain_match(self, match: RegionMatch, via: int) -> _Verified | None:
        """Express a match with the result `via` as a match with the query."""
        first = self.verified[via]
        homography = match.homography @ first.match.homography
        if not is_plausible(homography, self.corners):
            return None
        points = project_points(np.linalg.inv(first.match.homography), match.inliers[:, 0])
        # A match that lies wholly in the margin may be of something beside the query's object.
        known_points = first.match.inliers[:, 0]
        is_known = (known_points.min(axis=0) <= points) & (points <= known_points.max(axis=0))
        if is_known.all(axis=1).sum() < _MIN_OVERLAPPING_INLIERS:
            return None
        inliers = np.stack([points, match.inliers[:, 1]], axis=1)
        strength = max(min(first.strength, len(inliers)) / 2, MIN_INLIERS / 4)
        return _Verified(RegionMatch(homography, inliers), strength, via)
