"""Confusion matrices on a common colour scale, and their difference."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.evaluation.class_statistics import normalise_confusion_matrix
from vizbow.evaluation.comparison import Comparison
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import Table
from vizbow.plots.spec.figures import Matrix, format_number

MEASURE_TITLES = frozendict(counts="Counts", recall="Recall", precision="Precision")
MEASURE_DESCRIPTIONS = frozendict(
    counts="Each cell counts test images.",
    recall="Each row is in per cent of its true class, so the diagonal is the recall.",
    precision="Each column is in per cent of its predictions, so the diagonal is the precision.",
)
MAX_LEGIBLE_CLASSES = 20
"""The largest class count at which all labels and values are readable without zooming."""


def plot_confusion_matrix(
    run: Run, measure: str = "counts", class_indices: Sequence[int] | None = None
) -> Matrix:
    """Lay out a single-label run's confusion matrix.

    Parameters
    ----------
    measure
        A key of `MEASURE_TITLES`.
    class_indices
        The rows and columns to show, by default all. Percentages refer to the whole matrix.
    """
    indices = list(range(len(run.classes)) if class_indices is None else class_indices)
    values = normalise_confusion_matrix(run, measure)[np.ix_(indices, indices)]
    labels = [run.classes[index] for index in indices]
    return create_confusion_panel(values, labels, run.name, "" if measure == "counts" else "%")


def create_confusion_panel(
    values: NDArray[Any], labels: Sequence[str], title: str, unit: str = ""
) -> Matrix:
    """Lay out (classes, classes) `values`, which have a row for each true class."""
    matrix = Matrix(
        values,
        values,
        labels,
        labels,
        row_title="true",
        column_title="predicted",
        title=title,
        unit=unit,
        zoomable=len(labels) > MAX_LEGIBLE_CLASSES,
    )
    return _apply_common_scale(matrix, [matrix])


def plot_confusion_matrices(
    comparison: Comparison, measure: str, class_indices: Sequence[int] | None = None
) -> list[Matrix]:
    """Return the matrices of A and B on one scale, and B − A if the classes are the same."""
    a, b = (
        plot_confusion_matrix(run, measure, class_indices) for run in (comparison.a, comparison.b)
    )
    panels = [
        replace(_apply_common_scale(matrix, [a, b]), title=f"{side}: {matrix.title}")
        for side, matrix in (("A", a), ("B", b))
    ]
    if not comparison.has_same_task:
        return panels
    difference = b.values - a.values
    # The lower bound on the limit keeps a difference of one image from being fully saturated.
    limit = math.ceil(max(np.abs(difference).max(), a.values.max() / 3, b.values.max() / 3, 1))
    # An increase is an improvement on the diagonal, and a regression elsewhere.
    signs = np.sign(difference) * (2 * np.eye(len(difference)) - 1)
    difference_panel = replace(
        b,
        values=difference,
        shades=signs * _compute_shades(np.abs(difference), limit),
        title="B − A",
        signed=True,
        legend=[(-1.0, f"{limit} worse"), (0.0, "0"), (1.0, f"{limit} better")],
        unit=b.unit and " points",
    )
    return [*panels, difference_panel]


def tabulate_matrix(matrix: Matrix) -> Table:
    """Return the values of `matrix`, with its row labels as the first column."""
    first_heading = f"{matrix.row_title} \\ {matrix.column_title}"
    rows = zip(matrix.row_labels, matrix.values.round(2).tolist(), strict=True)
    return Table(
        columns=[first_heading, *matrix.column_labels],
        rows=[[label, *values] for label, values in rows],
    )


def _apply_common_scale(matrix: Matrix, matrices: Sequence[Matrix]) -> Matrix:
    limit = 100 if matrix.unit else max(1, *(int(other.values.max()) for other in matrices))
    ticks = sorted({0, limit // 4, limit})
    legend = [(float(_compute_shades(tick, limit)), format_number(tick)) for tick in ticks]
    return replace(matrix, shades=_compute_shades(matrix.values, limit), legend=legend)


def _compute_shades(values: Any, limit: float) -> NDArray[Any]:
    """The square root keeps small error counts visible beside a large diagonal."""
    return np.sqrt(np.minimum(values / limit, 1))
