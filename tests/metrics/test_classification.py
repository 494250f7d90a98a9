import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from vizbow.metrics.classification import (
    compute_average_precision,
    compute_confusion_matrix,
    compute_mean_recall,
)


def test_mean_recall_ignores_classes_without_test_images():
    confusion = compute_confusion_matrix(np.array([0, 0, 0, 0, 2]), np.array([0, 0, 0, 1, 0]), 3)
    assert confusion.tolist() == [[3, 1, 0], [0, 0, 0], [1, 0, 0]]
    assert compute_mean_recall(confusion) == pytest.approx((3 / 4 + 0) / 2)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("plain", (1 + 2 / 4 + 3 / 5) / 3),
        ("voc2010", (1 + 3 / 5 + 3 / 5) / 3),
        ("voc2007", (4 * 1 + 7 * 3 / 5) / 11),
    ],
)
def test_average_precision_matches_known_values(kind, expected):
    labels = np.array([1, 0, -1, -1, 1, 1, -1])
    assert compute_average_precision(-np.arange(7.0), labels, kind) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_plain_average_precision_matches_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    scores, labels = rng.integers(0, 8, 50).astype(np.float32), rng.choice([-1, 1], 50)
    expected = average_precision_score(labels, scores)
    assert compute_average_precision(scores, labels) == pytest.approx(expected)
