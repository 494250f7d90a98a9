import tracemalloc

import numpy as np
import pytest

from tests.support.classification import create_labels
from tests.support.coded_images import create_image, create_random_image, create_scene
from vizbow.constellations.bounds import select_voting_images
from vizbow.constellations.learner import ConstellationLearner
from vizbow.constellations.matching import count_matches
from vizbow.geometry.pose_bins import GRID_SHAPE

COMMON_PAIR = [(4, 0, 0, 0), (5, -20, 0, 0)]
CLASS_PAIRS = [(1, 0, 0, 0), (2, 20, 0, 0)], [(1, 0, 0, 0), (2, 0, 20, np.pi)]
CLASSES = np.repeat([0, 1], 20)
LABELS = create_labels(CLASSES, 2)


def fit_constellations(images, labels=LABELS, constellations=5, **settings):
    return ConstellationLearner(constellations=constellations, **settings).fit(images, labels, 12)


def get_best_pair(model, class_index):
    index = np.flatnonzero(model.classes == class_index)[0]
    return *model.words[index, :2], *np.unravel_index(model.cells[index, 0], GRID_SHAPE)


@pytest.fixture
def images():
    rng = np.random.default_rng(0)
    return [create_scene(rng, [COMMON_PAIR, COMMON_PAIR, CLASS_PAIRS[index]]) for index in CLASSES]


def test_frequent_selection_finds_most_common_pair(images):
    model = fit_constellations(images)
    assert get_best_pair(model, 0) == get_best_pair(model, 1) == (4, 5, 0, 4, 3)


def test_distinctive_selection_finds_class_specific_pair(images):
    model = fit_constellations(images, selection="distinctive")
    assert (get_best_pair(model, 0), get_best_pair(model, 1)) == ((1, 2, 0, 0, 3), (1, 2, 4, 2, 3))
    assert model.occurrence[model.ranks == 0].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("selection", ["frequent", "distinctive"])
@pytest.mark.parametrize("parts", [2, 3])
def test_smaller_count_gives_prefix_of_ranking(images, selection, parts):
    small, large = (
        fit_constellations(images, constellations=count, selection=selection, parts=parts)
        for count in (3, 30)
    )
    prefix = large.select(np.flatnonzero(large.ranks < 3))
    assert 0 < len(small) <= ConstellationLearner(constellations=3).estimate_bin_count(2) == 6
    assert (small.words == prefix.words).all() and (small.cells == prefix.cells).all()
    assert (np.diff(large.words[:, :parts]) >= 0).all() and (large.words[:, parts:] == -1).all()


def test_triples_separate_classes_with_identical_pairs():
    def create_groups(parity):
        choices = [bits for bits in np.ndindex(2, 2, 2) if sum(bits) % 2 == parity]
        return [[(a, 0, 0, 0), (2 + b, 20, 0, 0), (4 + c, 0, 20, 0)] for a, b, c in choices]

    rng = np.random.default_rng(0)
    training, test = ([create_scene(rng, create_groups(c)) for c in CLASSES] for _ in range(2))

    def compute_accuracy(parts):
        model = fit_constellations(training, constellations=4, selection="distinctive", parts=parts)
        totals = [np.bincount(model.classes, count_matches(model, *image)) for image in test]
        return np.mean(np.argmax(totals, axis=1) == CLASSES)

    assert compute_accuracy(3) == 1 and compute_accuracy(2) < 0.75


def test_result_is_independent_of_class_order(images):
    original, swapped = (
        fit_constellations(images, labels, selection="distinctive", parts=3)
        for labels in (LABELS, -LABELS)
    )
    assert (original.words[original.classes == 0] == swapped.words[swapped.classes == 1]).all()


def test_single_class_falls_back_to_frequent_selection(images):
    model = fit_constellations(images[:20], -LABELS[:20], selection="distinctive")
    assert set(model.classes) == {1} and get_best_pair(model, 1) == (4, 5, 0, 4, 3)


@pytest.mark.parametrize("selection", ["frequent", "distinctive"])
@pytest.mark.parametrize("parts", [2, 3])
def test_images_without_pairs_give_no_constellations(selection, parts):
    images = [create_image([], []), create_image([(1, 1, 1, 1)], [3])] * 20
    assert len(fit_constellations(images, selection=selection, parts=parts)) == 0


def test_voting_sample_is_bounded_and_stratified():
    labels = create_labels(np.repeat(np.arange(30), 400), 30)
    assert (labels[select_voting_images(labels)] > 0).sum(axis=0).tolist() == [50] * 30


def test_memory_estimate_covers_long_codes(images):
    learner = ConstellationLearner(constellations=5, selection="distinctive")
    learner.fit(images, LABELS, 12)  # imports and compiles before memory is traced
    tracemalloc.start()
    try:
        images = [create_random_image(seed, 100, 1500, code_length=150) for seed in range(40)]
        learner.fit(images, LABELS, 1500)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes <= learner.estimate_cost(40, 2, 1500, 100, 150).memory_bytes < 3 * peak_bytes
