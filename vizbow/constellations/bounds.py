"""Bounds on the search for constellations, shared by learning and by its cost estimate."""

import numpy as np

from vizbow.array_types import Ints

MAX_WORD_PAIRS = 2_500
"""The number of word pairs that get a pose histogram. With at most 70 words, that is all."""
PEAKS_PER_PAIR = 8
"""The maximum number of arrangements of one word pair."""
MAX_VOTES_PER_IMAGE = 2_000_000
"""With few words and wide soft assignment, each feature pair would vote hundreds of times."""
CELLS_PER_BLOCK = 1 << 21
"""The size of the vote array of one parallel task."""
MAX_SEEDS = 4_000
"""The number of pairs that are extended to triples."""
MAX_SEEDS_PER_ANCHOR = 96
MAX_TRIPLES_PER_SEED = 8
"""Otherwise one high-scoring pair would fill a ranking, with every possible third part."""
RANKING_LENGTH = 2_000
"""Independent of the requested count, so that a smaller request gives a prefix of a larger one."""

# Only a sample of a large collection votes, so that memory does not grow with the collection.
_MAX_VOTING_IMAGES = 1_500
_MIN_IMAGES_PER_CLASS, _MAX_IMAGES_PER_CLASS = 5, 200


def compute_class_quota(class_count: int) -> int:
    """Return the maximum number of images of one class that learning reads."""
    quota = _MAX_VOTING_IMAGES // max(class_count, 1)
    return min(max(quota, _MIN_IMAGES_PER_CLASS), _MAX_IMAGES_PER_CLASS)


def select_voting_images(labels: Ints) -> Ints:
    """Return the rows of the (images, C) `labels` that learning reads: each class's first few."""
    is_positive = labels > 0
    is_within_quota = is_positive.cumsum(axis=0) <= compute_class_quota(labels.shape[1])
    return np.flatnonzero((is_positive & is_within_quota).any(axis=1))
