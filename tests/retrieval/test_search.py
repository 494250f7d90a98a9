import itertools

import cv2
import numpy as np
import pytest

from tests.support.posters import POSTER_CORNERS, POSTER_PATH, SAMPLES, get_poster_index
from vizbow.data.collection import Item
from vizbow.data.image_io import read_image
from vizbow.errors import InputError
from vizbow.inspection.search import compute_match_steps, list_query_postings
from vizbow.retrieval.extraction import extract_features
from vizbow.retrieval.indexing import build_index
from vizbow.retrieval.inverted_file import SELECTIVITY
from vizbow.retrieval.matching import RegionMatcher
from vizbow.retrieval.query import create_query
from vizbow.retrieval.search import SearchOptions, get_corners, search_index


@pytest.fixture(scope="module")
def index():
    return get_poster_index()[1]


@pytest.fixture(scope="module")
def query(index):
    return create_query(index, Item.from_file(POSTER_PATH))


@pytest.mark.parametrize("switches", list(itertools.product([False, True], repeat=3)))
def test_posters_are_located_under_every_weighting(index, query, switches):
    results = search_index(index, query, SearchOptions(*switches))
    assert {result.image_index for result in results if result.is_verified} == {0, 1}
    assert [result.score for result in results] == sorted((r.score for r in results), reverse=True)
    for result in results[:2]:
        np.testing.assert_allclose(result.corners, POSTER_CORNERS[result.image_index], atol=6)


def test_verification_switch_and_exclusion(index, query):
    results = search_index(index, query, SearchOptions(verification=False), None, exclude=[0])
    assert [result.image_index for result in results][:1] == [1]
    assert len(results) == len(index) - 1
    assert all(not r.is_verified and r.score == r.similarity for r in results)


@pytest.mark.parametrize("tf_idf", [False, True])
def test_similarity_without_signatures_is_the_cosine(index, query, tf_idf):
    word_lists = [index.get_features(i).words for i in range(len(index))] + [query.features.words]
    counts = np.array([np.bincount(w, minlength=index.vocabulary.word_count) for w in word_lists])
    idf = np.log((len(index) + 1) / (counts[:-1] > 0).sum(axis=0).clip(1))
    vectors = counts * (idf if tf_idf else 1.0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarities = index.compute_similarities(query.features, tf_idf, False, False)
    np.testing.assert_allclose(similarities, vectors[:-1] @ vectors[-1])


def test_similarity_with_signatures_is_the_selective_match_kernel(index, query):
    weights = (index.idf * ~index.is_stop_word) ** 2
    assert index.is_stop_word.any()

    def compute_kernel(first, second):
        total = 0
        for word in np.intersect1d(first.words, second.words):
            bits = (
                first.signatures[first.words == word, None]
                ^ second.signatures[second.words == word]
            )
            total += weights[word] * SELECTIVITY[np.bitwise_count(bits).sum(axis=2).min()]
        return total

    first, second = query.features, index.get_features(1)
    norm = np.sqrt(compute_kernel(first, first) * compute_kernel(second, second))
    similarity = index.compute_similarities(first, True, True, True)[1]
    assert similarity == pytest.approx(compute_kernel(first, second) / norm)


def test_tree_mostly_finds_the_nearest_word(index, query):
    words = index.vocabulary.leaves.reshape(-1, 128)
    nearest = (query.descriptors @ words.T - (words**2).sum(axis=1) / 2).argmax(axis=1)
    assert np.mean(index.vocabulary.find_words(query.descriptors)[:, 0] == nearest) > 0.8


def test_keypoint_is_at_the_centre_and_scale_of_a_blob():
    y, x = np.mgrid[:400, :640] + 0.5
    blob = 255 * np.exp(-((x - 301.3) ** 2 + (y - 150.6) ** 2) / (2 * 9**2))
    keypoint = extract_features(Item.from_pixels(blob.round().astype(np.uint8))).keypoints[0]
    np.testing.assert_allclose(keypoint[:2], (301.3, 150.6), atol=0.4)
    assert keypoint[2] == pytest.approx(8 * 9, rel=0.1)


def test_expansion_locates_an_image_that_the_query_cannot_verify(index, query, monkeypatch):
    class LimitedMatcher(RegionMatcher):
        def __init__(self, index, features, *arguments):
            super().__init__(index, features, *arguments)
            self.is_query = features is query.features

        def verify_image(self, image_index):
            return None if self.is_query and image_index == 1 else super().verify_image(image_index)

    monkeypatch.setattr("vizbow.retrieval.search.RegionMatcher", LimitedMatcher)
    assert not search_index(index, query, SearchOptions(expansion=False))[1].is_verified
    result = search_index(index, query)[1]
    assert (result.image_index, result.via) == (1, 0)
    np.testing.assert_allclose(result.corners, POSTER_CORNERS[1], atol=8)


def test_coordinates_are_those_of_the_full_size_images():
    poster = read_image(POSTER_PATH)
    index = build_index([Item.from_pixels(cv2.resize(poster, None, fx=5, fy=5))])
    item = Item.from_pixels(cv2.resize(poster, None, fx=3, fy=3))
    query = create_query(index, item, (300, 150, 600, 450))
    [result] = search_index(index, query)
    np.testing.assert_allclose(result.corners, get_corners((500, 250, 1000, 750)), atol=4)
    np.testing.assert_allclose(result.inliers[:, 1], result.inliers[:, 0] * 5 / 3, atol=16)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (100, 100)])
def test_images_without_keypoints_are_indexed_and_match_nothing(query, shape):
    blank = Item.from_pixels(np.zeros(shape, np.uint8))
    index = build_index([blank])
    assert search_index(index, create_query(index, blank)) == []
    [result] = search_index(index, create_query(index, Item.from_file(POSTER_PATH)))
    assert (result.score, result.is_verified) == (0, False)


@pytest.mark.parametrize("box", [(9, 0, 5, 5), (0, 0, np.nan, 5), (900, 0, 990, 5), (1, 2, 3), 4])
def test_invalid_box_is_refused(index, box):
    with pytest.raises(InputError, match="box"):
        create_query(index, Item.from_file(SAMPLES / "fish" / "fish1.webp"), box)


def test_each_matching_step_raises_precision(index, query):
    steps = compute_match_steps(index, query, get_poster_index()[0][0], 0)
    corners = get_corners(query.box).astype(np.float32)
    homography = cv2.getPerspectiveTransform(corners, POSTER_CORNERS[0])

    def compute_precision(pairs):
        expected = cv2.perspectiveTransform(pairs[None, :, 0], homography)[0]
        return np.mean(np.linalg.norm(expected - pairs[:, 1], axis=1) < 4)

    assert len(steps.nearest) == len(query.keypoints)
    assert compute_precision(steps.nearest) < compute_precision(steps.ratio_test)
    assert compute_precision(steps.shared_words) < 0.95 < compute_precision(steps.verified)


def test_postings_list_the_images_that_contain_each_word(index, query):
    rows = list_query_postings(index, query, count=5)
    assert len(rows) == 5
    for row in rows:
        counts = np.array([(index.get_features(i).words == row.word).sum() for i in range(6)])
        assert row.image_indices.tolist() == np.flatnonzero(counts).tolist()
        assert row.counts.tolist() == counts[counts > 0].tolist()
