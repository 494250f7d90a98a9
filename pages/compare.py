"""Two recipes or runs side by side, down to the patches; sweeps; and every finished run."""

from functools import partial

import streamlit as st

from vizbow.plots.formulas.scores import create_comparison_formulas
from vizbow.ui.navigation import show_heading
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import REASON
from vizbow.ui.views.compare.cell_images import run_pending_prefetch
from vizbow.ui.views.compare.changes import show_changes_tab
from vizbow.ui.views.compare.matrices import show_matrices_tab
from vizbow.ui.views.compare.parameters import CASE, PAGE, TAB
from vizbow.ui.views.compare.precision import show_precision_tab
from vizbow.ui.views.compare.ranking import show_ranking_tab
from vizbow.ui.views.compare.reproductions import show_reproductions_tab
from vizbow.ui.views.compare.run_selector import select_comparison
from vizbow.ui.views.compare.runs import show_runs_tab
from vizbow.ui.views.compare.sweeps import show_sweep_tab
from vizbow.ui.widgets.formula import show_formulas

COMPARISON_TABS = {
    "matrices": show_matrices_tab,
    "changes": show_changes_tab,
    "precision": show_precision_tab,
}
STANDALONE_TABS = {
    "sweep": show_sweep_tab,
    "runs": show_runs_tab,
    "ranking": show_ranking_tab,
    "reproduce": show_reproductions_tab,
}
tab_titles = {
    "matrices": "Matrices",
    "changes": "Fixed and broken",
    "precision": "Precision and recall",
    "sweep": "Sweep",
    "runs": "Runs",
    "ranking": "Ranking",
}
if not get_workspace().is_visitor and not view.is_presenting():
    tab_titles["reproduce"] = "The papers' tables"
tab_names = {title: name for name, title in tab_titles.items()}


def select_tab() -> None:
    """Record the selected tab in the URL, and clear the previous tab's selection."""
    update_parameters(
        {TAB: tab_names[st.session_state["tab"]], CASE: None, REASON: None, PAGE: None}
    )


show_heading(
    "compare",
    "Trust a gain only if its interval leaves out zero. Pick a cell, and follow a mistake down.",
)

tab_name = TAB.get(choices=tab_titles)
st.session_state["tab"] = tab_titles[tab_name]
tabs = dict(zip(tab_titles, st.tabs(list(tab_names), key="tab", on_change=select_tab), strict=True))

with tabs[tab_name]:
    if tab_name in STANDALONE_TABS:
        STANDALONE_TABS[tab_name]()
    elif comparison := select_comparison():
        COMPARISON_TABS[tab_name](comparison)
        show_formulas(partial(create_comparison_formulas, comparison))

run_pending_prefetch()
