"""Classification and ranking metrics. A label is 1 (positive), −1 (negative) or 0 (ignored)."""

import numpy as np

from vizbow.array_types import Floats, Ints
lazy from vizbow.data.collection import PrecisionKind


def compute_confusion_matrix(true_classes: Ints, predicted_classes: Ints, class_count: int) -> Ints:
    """Return the (C, C) image counts, with a row for each true class."""
    counts = np.bincount(true_classes * class_count + predicted_classes, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def compute_mean_recall(confusion: Ints) -> float:
    """Return the balanced accuracy of a (C, C) confusion matrix, ignoring its empty rows."""
    totals = confusion.sum(axis=1)
    return float(np.mean(np.diag(confusion)[totals > 0] / totals[totals > 0]))


def compute_precision_recall(scores: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Return one class's precision and recall at each distinct value of the (n,) `scores`.

    Both are float64, by descending threshold.
    """
    scores, labels = scores[labels != 0], labels[labels != 0]
    order = np.argsort(-scores, kind="stable")
    threshold_indices = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    true_positives = np.cumsum(labels[order] > 0)[threshold_indices]
    return true_positives / (threshold_indices + 1), true_positives / max((labels > 0).sum(), 1)


def compute_average_precision(scores: Floats, labels: Ints, kind: PrecisionKind = "plain") -> float:
    """Compute the area under one class's precision-recall curve.

    Parameters
    ----------
    scores, labels : (n,)
    kind
        The VOC forms replace each precision by the maximum at any higher recall. "voc2007" then
        averages over eleven recall values, and "voc2010" integrates over all of them.
    """
    precision, recall = compute_precision_recall(scores, labels)
    if kind != "plain":
        precision = np.maximum.accumulate(precision[::-1])[::-1]
    if kind == "voc2007":
        return float(precision[np.searchsorted(recall, np.arange(11) / 10 - 1e-12)].mean())
    return float(precision @ np.diff(recall, prepend=0))


def compute_average_precisions(
    scores: Floats, labels: Ints, kind: PrecisionKind
) -> dict[int, float]:
    """Map each class with a positive image to its average precision. Both arrays are (n, C)."""
    return {
        index: compute_average_precision(scores[:, index], labels[:, index], kind)
        for index in np.flatnonzero((labels > 0).any(axis=0)).tolist()
    }
