"""Temperature scaling: probabilities = softmax(scores / T), with T fitted to held-out scores.

One T serves all classes, so the order of an image's classes never changes.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize_scalar
lazy from scipy.special import log_softmax

from vizbow.array_types import Floats, Ints

type FoldScorer = Callable[[Floats, Ints, Floats], Floats]
"""(n, n) Gram matrix, (n, C) labels, (m, n) kernel of held-out images ↦ their (m, C) scores."""

FOLD_COUNT = 5
# One parameter needs no more, so a large training set is refitted once and not for every fold.
_SUFFICIENT_SCORE_COUNT = 500
_TEMPERATURE_RANGE = 1e-5, 1e3


def cross_validate_temperature(
    gram: Floats, labels: Ints, folds: Ints | None, score_fold: FoldScorer
) -> float:
    """Fit T to the scores of training images that `score_fold` did not learn from.

    Parameters
    ----------
    gram : (n, n)
    labels : (n, C)
        Each image has one positive class.
    folds : (n,) or None
        Each image's fold.

    Returns
    -------
    float
        0 without `folds`, or if no class occurs in two of them.
    """
    if folds is None:
        return 0.0
    class_indices, fold_scores = labels.argmax(axis=1), []
    scored_rows: list[int] = []
    for fold in np.unique(folds):
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero((folds == fold) & np.isin(class_indices, class_indices[train]))
        if not len(test) or len(np.unique(class_indices[train])) < 2:
            continue
        training_gram, test_kernel = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        fold_scores.append(score_fold(training_gram, labels[train], test_kernel))
        scored_rows += test.tolist()
        if len(scored_rows) >= _SUFFICIENT_SCORE_COUNT:
            break
    if not scored_rows:
        return 0.0
    return fit_temperature(np.vstack(fold_scores), class_indices[scored_rows])


def fit_temperature(scores: Floats, class_indices: Ints) -> float:
    """Return the T that minimises the cross-entropy of (m, C) `scores` and (m,) true classes.

    The true class has the target (m + 1) / (m + 2), Laplace's rule of succession. Otherwise a few
    held-out images without an error would give T = 0, and certainty on every image.
    """
    image_count, class_count = scores.shape
    error_rate = 1 / (image_count + 2)
    targets = np.full(scores.shape, error_rate / (class_count - 1))
    targets[np.arange(image_count), class_indices] = 1 - error_rate

    def compute_loss(log_temperature: float) -> float:
        return -float(np.vdot(targets, compute_log_probabilities(scores, np.exp(log_temperature))))

    optimum = minimize_scalar(compute_loss, bounds=np.log(_TEMPERATURE_RANGE), method="bounded")
    return float(np.float32(np.exp(optimum.x)))


def compute_log_probabilities(scores: NDArray[np.floating], temperature: float) -> Floats:
    """Return log softmax(`scores` / `temperature`), of shape (m, C), in float64."""
    return log_softmax(scores.astype(np.float64) / temperature, axis=1)
