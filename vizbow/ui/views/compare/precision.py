"""The tab of precision-recall curves, with the misranked images of one class."""

from functools import partial

import streamlit as st

from vizbow.evaluation.comparison import Comparison, find_misranked_rows
from vizbow.plots.interactive import create_plotly_figure
from vizbow.plots.results import (
    list_shared_classes,
    plot_average_precisions,
    plot_precision_recall,
    tabulate_average_precisions,
    tabulate_curves,
)
from vizbow.plots.spec.figures import format_number
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import CLASS, REASON
from vizbow.ui.views.compare.cell_images import Case, show_cases
from vizbow.ui.views.compare.parameters import CASE
from vizbow.ui.widgets.controls import show_controlled
from vizbow.ui.widgets.export import show_export_menu

_MAX_MISRANKED_IMAGES = 7


def show_precision_tab(comparison: Comparison) -> None:
    """Show the selected class's curves, every class's AP, and B's worst-ranked images."""
    if not (class_names := list_shared_classes(comparison)):
        st.info("These runs have no class in common.")
        return
    a, b = comparison.a, comparison.b
    if not (a.has_scores and b.has_scores):
        st.info(f"{'AB'[a.has_scores]} has predictions only, and these curves need scores.")
        return
    class_name = CLASS.get(default=class_names[0], choices=class_names)
    curve_chart = plot_precision_recall(comparison, class_name)
    class_chart = plot_average_precisions(comparison, class_name)
    with st.container(horizontal=True, vertical_alignment="center"):
        show_controlled(
            st.selectbox,
            "Class",
            "curve-class",
            class_name,
            _select_class,
            options=class_names,
            width=240,
            label_visibility="collapsed",
        )
        st.caption("Images are ranked by their score for a class. B's worst class comes first.")
        show_export_menu(
            "precision",
            {"Precision and recall": [curve_chart], "AP by class": [class_chart]},
            {
                "Precision and recall": partial(tabulate_curves, curve_chart),
                "AP by class": partial(tabulate_average_precisions, comparison),
            },
            comparison.repeatable_setups,
            multi_label=a.multi_label or b.multi_label,
        )
    left, right = st.columns(2)
    figure = create_plotly_figure(curve_chart)
    left.plotly_chart(figure, config={"displayModeBar": False}, alt=curve_chart.title)
    with right:
        show_canvas(
            class_chart,
            "curves",
            on_pick=lambda pick: _select_class(class_names[pick.target_index or 0]),
        )

    class_index = b.classes.index(class_name)
    headings = (
        f"Others that B ranks highest as {class_name}",
        f"The true {class_name} that B ranks lowest",
    )
    groups = {
        heading: [
            Case("b", row, f"score {format_number(b.scores[row, class_index], '.2f')}")
            for row in rows[:_MAX_MISRANKED_IMAGES].tolist()
        ]
        for heading, rows in zip(headings, find_misranked_rows(b, class_index), strict=True)
    }
    show_cases(comparison, groups, class_name)


def _select_class(class_name: str) -> None:
    update_parameters({CLASS: class_name, CASE: None, REASON: None})
