"""Selection of word pairs by co-occurrence, and ranking of their relative poses."""

import numpy as np

from vizbow.array_types import Bools, Ints
from vizbow.constellations.bounds import (
    CELLS_PER_BLOCK,
    MAX_VOTES_PER_IMAGE,
    MAX_WORD_PAIRS,
    PEAKS_PER_PAIR,
)
from vizbow.constellations.candidates import Candidates, concatenate_candidates, interleave_rankings
from vizbow.constellations.cooccurrence import CooccurrenceMatrix
from vizbow.constellations.model import NO_PART
from vizbow.constellations.scoring import CandidateScorer
from vizbow.constellations.voting import compute_geometry_votes, find_peaks
from vizbow.geometry.pose_bins import CELL_COUNT
from vizbow.retrieval.inverted_index import InvertedIndex
from vizbow.runtime.parallel import map_parallel


def select_word_pairs(index: InvertedIndex, class_masks: Bools) -> Ints:
    """Run the first phase: return (m, 2) word pairs, round-robin from each class's most frequent.

    `class_masks` is (C, images).
    """
    word_count, image_count = shape = len(index.starts) - 1, len(index.feature_counts)
    rankings = [
        CooccurrenceMatrix(index, mask).find_most_frequent(MAX_WORD_PAIRS) for mask in class_masks
    ]
    pairs = np.concatenate(rankings)
    pairs = pairs[interleave_rankings(pairs, list(map(len, rankings)))[:MAX_WORD_PAIRS]]

    flat_indices = np.ravel_multi_index((index.get_words(), index.images), shape)
    posting_counts = np.bincount(flat_indices, minlength=word_count * image_count).reshape(shape)
    vote_counts = np.vecdot(posting_counts[pairs[:, 0]], posting_counts[pairs[:, 1]])
    return pairs[np.cumsum(vote_counts) - vote_counts < MAX_VOTES_PER_IMAGE * image_count]


def rank_pairs(
    index: InvertedIndex, pairs: Ints, scorer: CandidateScorer, count: int
) -> list[Candidates]:
    """Run the second phase: return the `count` best peaks for each row of the scorer's result."""

    def rank_block(block: Ints) -> list[Candidates]:
        scores = scorer(compute_geometry_votes(index, block))
        peaks = find_peaks(scores, block[:, 0] == block[:, 1], PEAKS_PER_PAIR)
        words = _pad_third_part(block.repeat(PEAKS_PER_PAIR, axis=0))
        return [
            Candidates(words, _pad_third_part(cells.ravel()), values.ravel()).select_best(count)
            for cells, values in zip(*peaks, strict=True)
        ]

    block_size = max(1, CELLS_PER_BLOCK // (CELL_COUNT * len(index.feature_counts)))
    blocks = np.split(pairs, range(block_size, len(pairs), block_size))
    rankings = zip(*map_parallel(rank_block, blocks, "Voting for arrangements"), strict=True)
    return [concatenate_candidates(groups).select_best(count) for groups in rankings]


def _pad_third_part(columns: Ints) -> Ints:
    return np.column_stack([columns, np.full(len(columns), NO_PART)]).astype(np.int32)
