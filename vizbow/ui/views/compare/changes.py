"""The tab of the images that exactly one of the two runs classifies correctly."""

from functools import partial

import streamlit as st

from vizbow.evaluation.comparison import Comparison
from vizbow.plots.results import tabulate_changes
from vizbow.ui.views.compare.cell_images import Case, show_cases
from vizbow.ui.widgets.export import show_export_menu


def show_changes_tab(comparison: Comparison) -> None:
    """Show B's improvements and regressions, if the runs are paired and single-label."""
    if comparison.paired_rows is None:
        st.info("These runs had different test images or classes, so they cannot be paired.")
        return
    a, b = comparison.a, comparison.b
    if a.multi_label:
        st.info(
            "With several classes an image there is no one right answer. See Precision and recall."
        )
        return
    predictions = a.predicted_classes, b.predicted_classes[comparison.paired_rows]
    improvements, regressions = (
        [
            Case("a", row, " → ".join(a.get_class_name(classes[row]) for classes in predictions))
            for row in rows.tolist()
        ]
        for rows in (comparison.improved_rows, comparison.regressed_rows)
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"B fixed **{len(improvements):,}** of A's mistakes and made "
            f"**{len(regressions):,}** new ones. Only these images decide which is better.",
            width="stretch",
        )
        show_export_menu(
            "changes",
            tables={"Fixed and broken": partial(tabulate_changes, comparison)},
            setups=comparison.repeatable_setups,
        )
    groups = {
        f"Fixed by B: {len(improvements):,}": improvements,
        f"Broken by B: {len(regressions):,}": regressions,
    }
    show_cases(comparison, groups)
