from dataclasses import replace

import numpy as np
import pytest

from vizbow.data.loader import open_collection
from vizbow.data.synthetic.posters import get_poster_corners
from vizbow.inspection.query_words import (
    compute_posting_precisions,
    list_shared_words,
    sample_evenly,
)
from vizbow.inspection.ranking import Ranking, RegionSearch, create_search_options, get_default_box
from vizbow.jobs.index_task import build_index_inline
from vizbow.retrieval.options import SearchOptions

pytestmark = pytest.mark.xdist_group("lessons")


@pytest.fixture(scope="module")
def search():
    collection = open_collection("posters")
    item = collection.items[0]
    return RegionSearch(collection, build_index_inline(collection), item, get_default_box(item))


def test_rank_and_average_precision_of_a_known_order():
    ranking = Ranking(np.array([3, 0, 2, 1]), [], 0)
    assert [ranking.get_rank(index) for index in range(4)] == [2, 4, 3, 1]
    is_relevant = np.array([False, False, True, True])
    assert ranking.compute_average_precision(is_relevant) == pytest.approx((1 + 2 / 3) / 2)


def test_only_the_named_switches_are_on():
    assert create_search_options(["stop-list", "expansion"]) == SearchOptions(
        tf_idf=False, signatures=False, verification=False
    )


def test_query_image_is_neither_ranked_nor_relevant(search):
    assert sorted(search.rank_images(SearchOptions()).image_indices) == list(range(1, 50))
    assert search.is_relevant.sum() == 9
    assert not search.is_relevant[0]


def test_relevance_is_unknown_beside_the_poster_and_without_labels(search):
    assert replace(search, box=(0, 0, 20, 20)).is_relevant is None
    assert replace(search, item=replace(search.item, label=None)).is_relevant is None


def test_matches_are_checked_against_the_true_corners(search):
    items = search.collection.items
    matches = np.stack([get_poster_corners(items[0]), get_poster_corners(items[1])], axis=1)
    matches[2, 1] += 20
    assert search.check_matches(1, matches).tolist() == [True, True, False, True]
    assert not search.check_matches(len(items) - 1, matches).any()


def test_shared_words_run_from_rare_to_common_with_the_plain_precision(search):
    words = sample_evenly(list_shared_words(search), 9)
    frequencies = [len(word.image_indices) for word in words]
    assert frequencies == sorted(frequencies)
    assert frequencies[0] < frequencies[-1]
    image_words = [set(search.index.get_features(index).words.tolist()) for index in range(50)]
    expected = [
        np.mean([search.is_relevant[i] for i in range(1, 50) if word.word in image_words[i]])
        for word in words
    ]
    assert compute_posting_precisions(search, words) == pytest.approx(expected)
