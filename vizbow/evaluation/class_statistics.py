"""Per-class statistics of one run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats
from vizbow.evaluation.run import Run
from vizbow.metrics.classification import compute_precision_recall


def normalise_confusion_matrix(run: Run, measure: str) -> NDArray[Any]:
    """Return a single-label run's (classes, classes) confusion matrix in the unit of `measure`.

    Parameters
    ----------
    measure : {"counts", "recall", "precision"}
        Recall is a percentage of the true class, whose size includes its featureless images.
        Precision is a percentage of the column.
    """
    counts = run.confusion_matrix
    assert counts is not None
    if measure == "counts":
        return counts
    totals = run.class_sizes[:, None] if measure == "recall" else counts.sum(axis=0)
    return 100 * counts / np.maximum(totals, 1)


def compute_class_curve(run: Run, class_name: str) -> tuple[Floats, Floats]:
    """Return the precisions and the recalls along the ranking of test images for one class."""
    class_index = run.classes.index(class_name)
    return compute_precision_recall(run.scores[:, class_index], run.labels[:, class_index])
