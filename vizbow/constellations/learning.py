"""Learning of each class's constellations by successive pruning (section 3)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.bounds import RANKING_LENGTH, select_voting_images
from vizbow.constellations.candidates import NO_CANDIDATES, Candidates, concatenate_candidates
from vizbow.constellations.matching import count_matches
from vizbow.constellations.model import Constellations
from vizbow.constellations.pairs import rank_pairs, select_word_pairs
from vizbow.constellations.scoring import (
    score_distinctiveness,
    score_frequency,
    score_root_frequency,
)
from vizbow.constellations.triples import rank_triples, select_seeds
from vizbow.retrieval.inverted_index import CodedImage, InvertedIndex, build_inverted_index
from vizbow.runtime.parallel import map_parallel

# Below this fraction of its class's best score, a candidate is distinctive mostly by chance.
_MIN_RELATIVE_SCORE = 0.5


def learn_constellations(
    images: Sequence[CodedImage],
    labels: Ints,
    word_count: int,
    *,
    count_per_class: int,
    part_count: int,
    distinctive: bool,
    max_keypoints: int,
) -> Constellations:
    """Learn at most `count_per_class` constellations for each class.

    Parameters
    ----------
    images
        Only those of `select_voting_images` are read, so the sequence may be lazy.
    labels : (images, C), of 1, −1 and 0
    part_count : {2, 3}
    distinctive
        Whether to rank by contrast with the other classes, if there are any, or by frequency.
    """
    rows = select_voting_images(labels)
    images = list(map_parallel(images.__getitem__, rows.tolist(), "Encoding images"))
    labels = labels[rows]
    build_index = partial(build_inverted_index, word_count=word_count, max_keypoints=max_keypoints)
    present_classes = np.flatnonzero((labels > 0).any(axis=0))
    if distinctive and len(present_classes) > 1:
        rankings = [
            ranking.select(ranking.scores >= _MIN_RELATIVE_SCORE * ranking.scores.max(initial=0))
            for ranking in _rank_distinctive(
                build_index(images), labels[:, present_classes], part_count
            )
        ]
    else:
        class_rows = (np.flatnonzero(labels[:, index] > 0) for index in present_classes)
        rankings = [
            _rank_frequent(build_index([images[row] for row in members]), part_count)
            for members in class_rows
        ]
    rankings = [ranking.select(slice(count_per_class)) for ranking in rankings]

    words, cells, _ = concatenate_candidates(rankings)
    classes = np.repeat(present_classes, [len(ranking.scores) for ranking in rankings])
    ranks = np.arange(len(classes)) - np.searchsorted(classes, classes)
    occurrence = np.zeros((len(classes), labels.shape[1]), np.float32)
    constellations = Constellations(words, cells, classes, ranks, occurrence, max_keypoints)
    if not len(constellations):
        return constellations
    return replace(constellations, occurrence=_compute_occurrence(constellations, images, labels))


def _rank_frequent(index: InvertedIndex, part_count: int) -> Candidates:
    pairs = select_word_pairs(index, np.ones((1, len(index.feature_counts)), bool))
    rankings = rank_pairs(index, pairs, score_frequency, RANKING_LENGTH)
    if part_count == 3:
        rankings = rank_triples(index, select_seeds(rankings), score_frequency, RANKING_LENGTH)
    return concatenate_candidates(rankings)


def _rank_distinctive(index: InvertedIndex, labels: Ints, part_count: int) -> list[Candidates]:
    scorer = partial(score_distinctiveness, labels=labels, feature_counts=index.feature_counts)
    pairs = select_word_pairs(index, labels.T > 0)
    if part_count == 2:
        return rank_pairs(index, pairs, scorer, RANKING_LENGTH)

    # A triple can be distinctive although its pairs are equally frequent in all classes.
    def score_seeds(votes: Floats) -> Floats:
        return np.concatenate([scorer(votes), score_root_frequency(votes)])

    *distinctive_pairs, frequent_pairs = rank_pairs(index, pairs, score_seeds, RANKING_LENGTH)
    seeds = select_seeds([frequent_pairs, *distinctive_pairs])
    return rank_triples(index, seeds, scorer, RANKING_LENGTH) or [NO_CANDIDATES] * labels.shape[1]


def _compute_occurrence(
    constellations: Constellations, images: list[CodedImage], labels: Ints
) -> Floats:
    """Compute `Constellations.occurrence`. A match rate is a count per pair of features."""

    def compute_match_rates(image: CodedImage) -> Floats:
        feature_count = np.clip(len(image[0]), 1, constellations.max_keypoints)
        return count_matches(constellations, *image) / feature_count**2

    image_rates = map_parallel(compute_match_rates, images, "Counting constellations")
    rates = np.stack(list(image_rates), dtype=np.float32)
    indicators = (labels > 0).astype(np.float32)
    return (rates > rates.mean(axis=0)).T @ indicators / np.maximum(indicators.sum(axis=0), 1)
