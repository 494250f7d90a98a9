"""The next level of the hierarchy: a triple consists of two seed pairs with the same anchor."""

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.bounds import MAX_SEEDS, MAX_SEEDS_PER_ANCHOR, MAX_TRIPLES_PER_SEED
from vizbow.constellations.candidates import Candidates, concatenate_candidates, interleave_rankings
from vizbow.constellations.matching import append_pairs_in_cell
from vizbow.constellations.scoring import CandidateScorer
from vizbow.geometry.poses import get_pose, have_distinct_positions
from vizbow.retrieval.inverted_index import InvertedIndex
from vizbow.runtime.jit import kernel
from vizbow.runtime.parallel import map_parallel


def select_seeds(rankings: list[Candidates]) -> list[Candidates]:
    """Select the pairs to extend, round-robin from `rankings`, and group them by anchor word."""
    pairs, lengths = concatenate_candidates(rankings), [len(ranking.scores) for ranking in rankings]
    order = interleave_rankings(np.hstack([pairs.words, pairs.cells]), lengths)
    seeds = pairs.select(order[:MAX_SEEDS])
    anchor_words = seeds.words[:, 0]
    return [
        seeds.select(np.flatnonzero(anchor_words == word)[:MAX_SEEDS_PER_ANCHOR])
        for word in np.unique(anchor_words)
    ]


def compute_triple_votes(index: InvertedIndex, seeds: Candidates) -> Floats:
    """Sum the matches of each two seeds that have the same feature as their anchor.

    Parameters
    ----------
    seeds
        s pairs with the same anchor word, sorted by their second word.

    Returns
    -------
    (images, s, s)
        Strictly upper triangular.
    """
    votes = np.zeros((len(index.feature_counts), len(seeds.words), len(seeds.words)), np.float32)
    _accumulate_votes(index, seeds.words, seeds.cells, votes)
    return votes


def rank_triples(
    index: InvertedIndex, seed_groups: list[Candidates], scorer: CandidateScorer, count: int
) -> list[Candidates]:
    """Return the `count` best triples of the seeds for each row of the scorer's result."""

    def extend_seeds(seeds: Candidates) -> list[Candidates]:
        seeds = seeds.select(np.argsort(seeds.words[:, 1], kind="stable"))
        triples = []
        for scores in scorer(compute_triple_votes(index, seeds)):
            first, second = _find_mutual_best(scores)
            words = np.column_stack([seeds.words[first, :2], seeds.words[second, 1]])
            cells = np.column_stack([seeds.cells[first, 0], seeds.cells[second, 0]])
            triples.append(Candidates(words, cells, scores[first, second]))
        return triples

    rankings = zip(*map_parallel(extend_seeds, seed_groups, "Growing triples"), strict=True)
    return [concatenate_candidates(groups).select_best(count) for groups in rankings]


def _find_mutual_best(scores: Floats) -> tuple[Ints, ...]:
    """Return the indices of the positive entries that are among the best of both their seeds."""
    thresholds = np.sort(scores + scores.T, axis=1)[:, -MAX_TRIPLES_PER_SEED:][:, 0]
    return np.nonzero((scores > 0) & (scores >= np.maximum.outer(thresholds, thresholds)))


@kernel
def _accumulate_votes(index: InvertedIndex, words: Ints, cells: Ints, votes: Floats) -> None:
    starts, images, _, weights, poses, feature_counts = index
    a, capacity = words[0, 0], len(words) * feature_counts.max()
    pairs, pair_weights = np.empty((capacity, 2), np.int32), np.empty(capacity, np.float32)
    pair_seeds = np.empty(capacity, np.int64)
    # For each seed, the range of its second word's postings in the anchor's image.
    span_starts, span_stops = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    for seed in range(len(words)):
        span_starts[seed] = span_stops[seed] = starts[words[seed, 1]]
    for i in range(starts[a], starts[a + 1]):
        pair_count = 0
        for seed in range(len(words)):
            end = starts[words[seed, 1] + 1]
            while span_starts[seed] < end and images[span_starts[seed]] < images[i]:
                span_starts[seed] += 1
            while span_stops[seed] < end and images[span_stops[seed]] <= images[i]:
                span_stops[seed] += 1
            span, previous_count = (span_starts[seed], span_stops[seed]), pair_count
            pair_count = append_pairs_in_cell(
                poses, weights, (i, i + 1), span, cells[seed, 0], pairs, pair_weights, pair_count
            )
            for row in range(previous_count, pair_count):
                pair_seeds[row] = seed
        for j in range(pair_count):
            second_pose = get_pose(poses, pairs[j, 1])
            for k in range(j + 1, pair_count):
                first_seed, second_seed = pair_seeds[j], pair_seeds[k]
                if first_seed != second_seed and have_distinct_positions(
                    second_pose, get_pose(poses, pairs[k, 1])
                ):
                    anchor_count = 1 + (words[first_seed, 1] == a) + (words[second_seed, 1] == a)
                    weight = weights[i] * pair_weights[j] * pair_weights[k]
                    votes[images[i], first_seed, second_seed] += weight / np.float32(anchor_count)
