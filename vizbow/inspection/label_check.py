"""Cross-validated class scores, and the labels that they contradict.

Ridge regression has a closed form for leaving out each group of copies in turn. With the hat matrix
H and the residuals r of the full fit, the held-out residuals of a group G are (I − H_GG)⁻¹ r_G.
"""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Bools, Floats, Ints

MIN_CLASS_PICTURES = 3
"""A class with fewer distinct pictures cannot be checked."""
_RELATIVE_REGULARISATION = 0.1
"""δ, as a fraction of the total variance of the vectors."""


class LabelCheck(NamedTuple):
    """The result for n images and C classes."""

    margins: Floats
    """(n,): negative if the scores contradict the label, and NaN if it cannot be checked."""
    suggestions: Bools
    """(n, C): the classes that the scores suggest."""


def check_labels(vectors: Floats, labels: Ints, groups: Ints, multi_label: bool) -> LabelCheck:
    """Score each image with a classifier that was fitted without it and its copies.

    Parameters
    ----------
    vectors : (n, d)
    labels : (n, C), from `create_label_matrix`
    groups : (n,), equal for copies of one picture
    """
    margins, suggestions = np.full(len(labels), np.nan, np.float32), labels > 0

    def count_pictures(label: int) -> Ints:
        return np.array([len(np.unique(groups[column == label])) for column in labels.T], int)

    is_checked = count_pictures(1) >= MIN_CLASS_PICTURES
    if multi_label:
        is_checked &= count_pictures(-1) >= MIN_CLASS_PICTURES
    if is_checked.sum() < (1 if multi_label else 2):
        return LabelCheck(margins, suggestions)
    labels = labels[:, is_checked]
    rows = np.flatnonzero((labels != 0 if multi_label else labels > 0).any(axis=1))
    check = _check_tags if multi_label else _check_classes
    margins[rows], suggestions[np.ix_(rows, np.flatnonzero(is_checked))] = check(
        vectors[rows], labels[rows], groups[rows]
    )
    return LabelCheck(margins, suggestions)


def compute_held_out_scores(
    vectors: Floats, targets: Floats, groups: Ints, weights: Floats, delta: float
) -> Floats:
    """Return the (n, C) predictions of weighted ridge regression, with each group left out."""
    roots = np.sqrt(weights, dtype=np.float64)[:, None]
    design = roots * vectors
    solution = design @ np.linalg.inv(design.T @ design + delta * np.eye(design.shape[1]))
    residuals = roots * targets - design @ (solution.T @ (roots * targets))
    held_out = residuals / (1 - np.vecdot(design, solution))[:, None]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        rows = np.flatnonzero(groups == group)
        left, right = design[rows], solution[rows]
        if len(rows) <= design.shape[1]:
            held_out[rows] = np.linalg.solve(np.eye(len(rows)) - left @ right.T, residuals[rows])
        else:  # Woodbury's identity keeps the system small.
            system = np.eye(design.shape[1]) - right.T @ left
            correction = left @ np.linalg.solve(system, right.T @ residuals[rows])
            held_out[rows] = residuals[rows] + correction
    scores: Floats = targets - held_out / roots
    return scores


def _fit_scores(vectors: Floats, targets: Floats, groups: Ints) -> Floats:
    """A constant column gives the bias, and each group has a total weight of 1."""
    centred = vectors - vectors.mean(axis=0)
    variance = max(float(centred.var(axis=0).sum()), 1e-12)
    design = np.column_stack([centred, np.full(len(vectors), variance**0.5)])
    weights = 1 / np.bincount(groups)[groups]
    delta = _RELATIVE_REGULARISATION * variance
    return compute_held_out_scores(design, targets, groups, weights, delta)


def _check_classes(vectors: Floats, labels: Ints, groups: Ints) -> LabelCheck:
    is_own = labels > 0
    class_sizes = is_own.sum(axis=0)
    class_weights = np.sqrt(class_sizes.mean() / class_sizes)
    targets = (is_own - is_own.mean(axis=0)) * class_weights
    scores = _fit_scores(vectors, targets, groups)
    margins = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
    return LabelCheck(margins, np.eye(labels.shape[1], dtype=bool)[scores.argmax(axis=1)])


def _check_tags(vectors: Floats, labels: Ints, groups: Ints) -> LabelCheck:
    """An image's margin is that of its most doubtful tag, and only that tag may be changed."""
    scores = _fit_scores(vectors, labels - labels.mean(axis=0), groups)
    present, absent = (scores.mean(axis=0, where=labels == label) for label in (1, -1))
    tag_margins = np.where(labels == 0, np.inf, labels * (scores - (present + absent) / 2))
    margins, suggestions = tag_margins.min(axis=1), labels > 0
    suggestions[np.arange(len(labels)), tag_margins.argmin(axis=1)] ^= margins < 0
    return LabelCheck(margins, suggestions)
