from itertools import permutations

import numpy as np
import pytest

from tests.support.coded_images import create_image, create_random_image, search_exhaustively
from vizbow.constellations.candidates import Candidates
from vizbow.constellations.cooccurrence import CooccurrenceMatrix
from vizbow.constellations.scoring import score_distinctiveness
from vizbow.constellations.triples import compute_triple_votes
from vizbow.constellations.voting import compute_geometry_votes, find_peaks
from vizbow.geometry.pose_bins import GRID_SHAPE
from vizbow.retrieval.inverted_index import build_inverted_index


def test_cooccurrence_matches_loop_over_feature_pairs():
    images, expected = [create_random_image(seed) for seed in range(3)], np.zeros((5, 5))
    for _, codes in images[::2]:
        for first, second in permutations(codes.to_dense(5), 2):
            expected += np.outer(first, second) / (1 + np.eye(5))
    matrix = CooccurrenceMatrix(build_inverted_index(images, 5, 400), np.array([True, False, True]))
    assert matrix.compute_block(np.arange(5), np.arange(5)) == pytest.approx(expected, rel=1e-4)


def test_block_pruning_preserves_most_frequent_pairs():
    images = [create_random_image(seed, feature_count=300, word_count=900) for seed in range(4)]
    matrix = CooccurrenceMatrix(build_inverted_index(images, 900, 400), np.ones(4, bool))
    votes = np.triu(matrix.compute_block(np.arange(900), np.arange(900)))
    pairs = matrix.find_most_frequent(3000)
    assert votes[*pairs.T] == pytest.approx(np.sort(votes.ravel())[:-3001:-1], rel=1e-4)


@pytest.mark.parametrize("pair", [(1, 3), (2, 2)])
def test_geometry_votes_match_reference_formula(pair):
    images = [create_random_image(0), create_image([], []), create_random_image(1)]
    votes = compute_geometry_votes(build_inverted_index(images, 5, 400), np.array([(0, 4), pair]))
    expected = [
        [sum(search_exhaustively(pair, [cell], *image).values()) for cell in range(512)]
        for image in images
    ]
    assert votes[:, 1] == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize(
    ("scale_ratio", "expected"), [(1 / 17, 0), (2**-3.5, 0.5), (2**4.25, 0.75), (33, 0)]
)
def test_extreme_scale_ratio_gives_partial_vote_or_none(scale_ratio, expected):
    image = create_image([(0, 0, 1, 0), (5, 5, scale_ratio, 1)], [0, 1])
    votes = compute_geometry_votes(build_inverted_index([image], 2, 400), np.array([(0, 1)]))
    assert votes.sum() == pytest.approx(expected, abs=1e-4)


def test_triple_votes_match_reference_formula():
    images = [create_random_image(seed, feature_count=18) for seed in range(2)]
    words = np.array([(1, b, -1) for b in (1, 1, 2, 2, 4)], np.int32)
    cells = np.array([(cell, -1) for cell in (3, 140, 11, 75, 11)], np.int32)
    seeds = Candidates(words, cells, np.ones(5))
    votes = compute_triple_votes(build_inverted_index(images, 5, 400), seeds)
    expected = np.zeros_like(votes)
    for row, first, second in np.argwhere(np.triu(np.ones_like(votes), 1)):
        triple = (1, words[first, 1], words[second, 1]), cells[[first, second], 0]
        expected[row, first, second] = sum(search_exhaustively(*triple, *images[row]).values())
    assert np.count_nonzero(expected) > 3
    assert votes == pytest.approx(expected, abs=1e-5)


def test_peak_suppression_wraps_for_angles_but_not_for_scale():
    scores = np.zeros(GRID_SHAPE, np.float32)
    scores[0, 0, 0], scores[7, 1, 1], scores[0, 0, 7] = 9, 8, 5
    _, peak_scores = find_peaks(scores.reshape(1, -1), np.array([False]), 3)
    assert peak_scores.tolist() == [[9, 5, 0]]


def test_two_parts_of_same_word_give_one_peak():
    image = create_image([(0, 0, 2, 0), (9, 9, 4, np.pi / 2)], [0, 0])
    votes = compute_geometry_votes(build_inverted_index([image], 1, 400), np.array([(0, 0)]))[0]
    assert find_peaks(votes, np.array([False]), 2)[1][0] == pytest.approx([0.5, 0.5], abs=1e-3)
    assert find_peaks(votes, np.array([True]), 2)[1][0] == pytest.approx([0.5, 0], abs=1e-3)


def test_distinctiveness_is_standardised_difference_of_class_means():
    votes = np.random.default_rng(0).uniform(50, 400, (6, 4)).astype(np.float32)
    feature_counts, labels = np.arange(10, 16), np.array([[1], [1], [-1], [-1], [-1], [0]])
    s = np.sqrt(votes) / feature_counts[:, None]
    expected = (s[:2].mean(0) - s[2:5].mean(0)) / s.std(0)
    actual = score_distinctiveness(votes, labels, feature_counts)[0]
    assert actual == pytest.approx(expected, rel=1e-2)
