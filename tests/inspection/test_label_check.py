import numpy as np
import pytest

from vizbow.inspection.label_check import check_labels, compute_held_out_scores


def create_blobs(class_sizes):
    classes = np.repeat(np.arange(len(class_sizes)), class_sizes)
    noise = np.random.default_rng(0).normal(0, 0.15, (len(classes), 8))
    return np.eye(8)[classes] + noise, 2 * np.eye(len(class_sizes), dtype=int)[classes] - 1


@pytest.mark.parametrize("dimension", [3, 40])
def test_held_out_scores_equal_refitting_without_each_group(dimension):
    rng = np.random.default_rng(0)
    vectors, targets = rng.normal(size=(20, dimension)), rng.normal(size=(20, 2))
    groups, weights = np.r_[[0] * 6, 1, 1, 2:14], rng.uniform(0.2, 1, 20)
    scores = compute_held_out_scores(vectors, targets, groups, weights, 0.5)
    for group in set(groups):
        weighted = vectors.T * weights * (groups != group)
        solution = np.linalg.solve(weighted @ vectors + 0.5 * np.eye(dimension), weighted @ targets)
        np.testing.assert_allclose(scores[groups == group], vectors[groups == group] @ solution)


def test_wrong_label_ranks_first_even_if_its_copies_share_it():
    vectors, labels = create_blobs([20, 20, 20])
    groups = np.arange(60)
    vectors[:4], labels[:4], groups[:4] = vectors[0], [-1, -1, 1], 0
    margins, suggestions = check_labels(vectors, labels, groups, multi_label=False)
    assert np.flatnonzero(margins < 0).tolist() == [0, 1, 2, 3]
    assert suggestions[0].tolist() == [True, False, False]


def test_small_class_and_unlabelled_image_are_not_checked():
    vectors, labels = create_blobs([10, 10, 2])
    labels[0] = -1
    margins, _ = check_labels(vectors, labels, np.arange(22), multi_label=False)
    assert np.flatnonzero(np.isnan(margins)).tolist() == [0, 20, 21]


def test_missing_tag_is_suggested():
    vectors, labels = create_blobs([20, 20, 20])
    vectors[:10, 1] += 1
    labels[1:10, 1] = 1
    margins, suggestions = check_labels(vectors, labels, np.arange(60), multi_label=True)
    assert margins.argmin() == 0
    assert suggestions[0].tolist() == [True, True, False]
