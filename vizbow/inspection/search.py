"""The steps of matching a query with one image, and the query's part of the inverted file."""

from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.data.collection import Item
from vizbow.geometry.verification import project_points
from vizbow.retrieval.extraction import extract_features
from vizbow.retrieval.matching import RegionMatcher, pair_points
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.query import Query
from vizbow.retrieval.search import get_corners
from vizbow.retrieval.search_index import SearchIndex
from vizbow.vocabulary.neighbours import find_nearest_words

MAX_DISTANCE_RATIO = 0.8


@dataclass(frozen=True, eq=False)
class MatchSteps:
    """Each step is (m, 2, 2): x and y in the query, then in the other image. The best are first."""

    nearest: Floats
    """Every query descriptor, with its nearest neighbour."""
    ratio_test: Floats
    """Those whose distance is below `MAX_DISTANCE_RATIO` times that of the second nearest."""
    shared_words: Floats
    """The pairs with a common word, after the stop list and the signatures, if they are on."""
    verified: Floats
    """Those of `shared_words` that one transform explains."""
    corners: Floats | None
    """(4, 2): the query box under that transform."""


@dataclass(frozen=True, eq=False)
class WordPostings:
    """One row of the inverted file."""

    word: int
    idf: float
    is_stop_word: bool
    query_keypoints: Floats
    """(k, 4): the query's keypoints that have this word."""
    image_indices: Ints
    """(document frequency,)"""
    counts: Ints
    """The word's occurrences in each of those images."""


def compute_match_steps(
    index: SearchIndex,
    query: Query,
    item: Item,
    image_index: int,
    options: SearchOptions | None = None,
) -> MatchSteps:
    """Match `query` directly with `item`, which is image `image_index` of `index`."""
    keypoints, descriptors = extract_features(item)
    nearest = ratio_test = no_matches = np.empty((0, 2, 2), np.float32)
    if len(descriptors) >= 2:
        neighbours, squared_distances = find_nearest_words(query.descriptors, descriptors, 2)
        order = np.argsort(squared_distances[:, 0], kind="stable")
        nearest = pair_points(query.keypoints, keypoints[neighbours[:, 0]])[order]
        first, second = squared_distances[order].T
        ratio_test = nearest[first < MAX_DISTANCE_RATIO**2 * second]
    corners = get_corners(query.box)
    options = options or SearchOptions()
    matcher = RegionMatcher(index, query.features, corners, query.pixel_size, options)
    shared_words = pair_points(*matcher.match_words(image_index))
    if (match := matcher.verify_image(image_index)) is None:
        return MatchSteps(nearest, ratio_test, shared_words, no_matches, None)
    corners = project_points(match.homography, corners)
    return MatchSteps(nearest, ratio_test, shared_words, match.inliers, corners)


def list_query_postings(
    index: SearchIndex, query: Query, options: SearchOptions | None = None, count: int | None = 12
) -> list[WordPostings]:
    """Return the postings of the `count` words with the largest weights in `query`."""
    options = options or SearchOptions()
    words, frequencies = np.unique(query.features.words, return_counts=True)
    weights = frequencies * index.get_word_weights(options.tf_idf, options.stop_list)[words]
    words = words[np.argsort(-weights, kind="stable")]
    offsets, _, images, _ = index.inverted_file
    return [
        WordPostings(
            word,
            float(index.idf[word]),
            bool(index.is_stop_word[word]),
            query.features.keypoints[query.features.words == word],
            *np.unique(images[offsets[word] : offsets[word + 1]], return_counts=True),
        )
        for word in words[index.document_frequencies[words] > 0][:count].tolist()
    ]
