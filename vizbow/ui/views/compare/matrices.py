"""The tab of two confusion matrices and their difference, with the images of one cell."""

from dataclasses import replace
from functools import partial

import streamlit as st

from vizbow.evaluation.comparison import (
    Comparison,
    find_cell_rows,
    find_largest_error_cell,
    select_confused_classes,
)
from vizbow.pipeline.model import NO_CLASS
from vizbow.plots.confusion import (
    MAX_LEGIBLE_CLASSES,
    MEASURE_DESCRIPTIONS,
    MEASURE_TITLES,
    plot_confusion_matrices,
    tabulate_matrix,
)
from vizbow.plots.results import tabulate_predictions
from vizbow.plots.spec.figures import Matrix
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import REASON
from vizbow.ui.views.compare.cell_images import Case, get_run, show_cases
from vizbow.ui.views.compare.parameters import CASE, CELL, EXTENT, MATRICES, MEASURE, PAGE
from vizbow.ui.views.compare.precision import show_precision_tab
from vizbow.ui.views.compare.run_selector import OTHER_SIDE
from vizbow.ui.widgets.controls import show_choice
from vizbow.ui.widgets.export import show_export_menu

_SIDE_TITLES = frozendict(a="A", b="B", change="B − A")
_MAX_CLASSES_FOR_THREE_MATRICES = 10
_CONFUSED_CLASS_COUNT = 16
_HIDDEN_LABEL = frozendict(label_visibility="collapsed")


def show_matrices_tab(comparison: Comparison) -> None:
    """Show the confusion matrices, or the precision tab if a run is multi-label."""
    if comparison.a.multi_label or comparison.b.multi_label:
        st.caption("An image can have several classes here, so there is no confusion matrix.")
        show_precision_tab(comparison)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        measure = show_choice("Cells show", MEASURE, MEASURE_TITLES, **_HIDDEN_LABEL)
        visible_sides = _select_sides(comparison)
        class_indices = _select_classes(comparison)
        st.caption(MEASURE_DESCRIPTIONS[measure])
        panels = plot_confusion_matrices(comparison, measure, class_indices)
        matrices = dict(zip(_SIDE_TITLES, panels, strict=False))
        _show_export(comparison, matrices)

    def select_cell(pick: Pick) -> None:
        side = visible_sides[pick.panel_index]
        cell = divmod(pick.target_index or 0, len(matrices[side].column_labels))
        row, column = (index if class_indices is None else class_indices[index] for index in cell)
        update_parameters({CELL: f"{side}-{row}-{column}", CASE: None, REASON: None, PAGE: None})

    selected_side, true_class, predicted_class = _get_selected_cell(comparison)
    classes = get_run(comparison, selected_side).classes
    selected_labels = classes[true_class], classes[predicted_class]
    visible_panels = [
        _annotate_matrix(matrices[side], selected_labels if side == selected_side else None)
        for side in visible_sides
    ]
    show_canvas(visible_panels, "matrices", on_pick=select_cell)
    for title, run in (("A", comparison.a), ("B", comparison.b)):
        if image_count := len(run.featureless_names):
            st.caption(
                f"{title} found no features in {image_count:,} of its test images. "
                "They count as errors, and are in no column."
            )
    groups = _group_cell_cases(comparison, selected_side, true_class, predicted_class)
    if not any(groups.values()):
        st.caption(
            "No image changed here." if selected_side == "change" else "No image is in this cell."
        )
    show_cases(comparison, groups)


def _select_sides(comparison: Comparison) -> list[str]:
    """Return the matrices to draw. With many classes, three do not fit in one row."""
    if not comparison.has_same_task:
        return ["a", "b"]
    if len(comparison.a.classes) <= _MAX_CLASSES_FOR_THREE_MATRICES:
        return list(_SIDE_TITLES)
    labels = {"both": "A and B", "change": "B − A"}
    selection = show_choice("Matrices", MATRICES, labels, **_HIDDEN_LABEL)
    return ["a", "b"] if selection == "both" else ["change"]


def _select_classes(comparison: Comparison) -> list[int] | None:
    """Return the indices of the classes to draw, or None for all."""
    a, b = comparison.a, comparison.b
    if not comparison.has_same_task or len(a.classes) <= MAX_LEGIBLE_CLASSES:
        return None
    labels = {"confused": "Most confused", "all": f"All {len(a.classes)} classes"}
    if show_choice("Classes", EXTENT, labels, **_HIDDEN_LABEL) == "all":
        return None
    assert a.confusion_matrix is not None and b.confusion_matrix is not None
    return select_confused_classes(a.confusion_matrix + b.confusion_matrix, _CONFUSED_CLASS_COUNT)


def _show_export(comparison: Comparison, matrices: dict[str, Matrix]) -> None:
    runs = {"A": comparison.a, "B": comparison.b}
    by_title = {f"Matrix {_SIDE_TITLES[side]}": matrix for side, matrix in matrices.items()}
    show_export_menu(
        "matrices",
        {"All matrices": list(matrices.values())}
        | {title: [matrix] for title, matrix in by_title.items()},
        {title: partial(tabulate_matrix, matrix) for title, matrix in by_title.items()}
        | {
            f"Predictions of {side}": partial(tabulate_predictions, run)
            for side, run in runs.items()
        },
        comparison.repeatable_setups,
    )


def _get_selected_cell(comparison: Comparison) -> tuple[str, int, int]:
    """Return the side, the true class and the predicted class. The default is B's largest error."""
    side, *index_texts = CELL.get().split("-")
    if side in ("a", "b") or (side == "change" and comparison.has_same_task):
        valid_texts = set(map(str, range(len(get_run(comparison, side).classes))))
        if len(index_texts) == 2 and valid_texts.issuperset(index_texts):
            return side, int(index_texts[0]), int(index_texts[1])
    return "b", *find_largest_error_cell(comparison.b)


def _annotate_matrix(matrix: Matrix, selected_labels: tuple[str, str] | None) -> Matrix:
    labels, selected_index = list(matrix.row_labels), None
    if selected_labels and set(selected_labels).issubset(labels):
        row, column = map(labels.index, selected_labels)
        selected_index = row * len(labels) + column
    title = matrix.title + ": blue is better, orange worse" * matrix.signed
    caption = f"Full blue is {matrix.legend[-1][1]}{matrix.unit}. Zoom in for names and numbers."
    return replace(
        matrix, selected_index=selected_index, title=title, caption=caption * matrix.zoomable
    )


def _group_cell_cases(
    comparison: Comparison, cell_side: str, true_class: int, predicted_class: int
) -> dict[str, list[Case]]:
    """Return a cell's images by heading. For B − A, those that only one run has in the cell."""
    classes, is_difference = get_run(comparison, cell_side).classes, cell_side == "change"
    outcome, agreement = f"takes {classes[true_class]} for {classes[predicted_class]}", "errs alike"
    if true_class == predicted_class:
        outcome, agreement = f"finds {classes[true_class]}", "is right too"
    groups = {}
    for side in ("b", "a") if is_difference else (cell_side,):
        run, other_side = get_run(comparison, side), OTHER_SIDE[side]
        other_predictions = {
            image.digest: image.predicted for image in get_run(comparison, other_side).test
        }
        cases = []
        for row in find_cell_rows(run, true_class, predicted_class).tolist():
            image = run.test[row]
            other_class = other_predictions[image.digest] if comparison.is_paired else None
            if other_class is None:
                caption = image.name.rpartition("/")[2]
            elif other_class == predicted_class:
                caption = f"{other_side.upper()} {agreement}"
            elif other_class == NO_CLASS:
                caption = f"{other_side.upper()} finds no features"
            else:
                caption = f"{other_side.upper()} says {classes[other_class]}"
            if not is_difference or other_class != predicted_class:
                cases.append(Case(side, row, caption))
        subject = side.upper() + " alone" * (is_difference and comparison.is_paired)
        groups[f"{subject} {outcome} in {len(cases):,} of its test images"] = cases
    return groups
