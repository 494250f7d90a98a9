"""A gallery of a comparison's test images, and the evidence for the selected one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import streamlit as st

from vizbow.evaluation.comparison import Comparison
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import Table
from vizbow.pipeline.model import NO_CLASS
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.gallery import plot_gallery
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state import query_params
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import REASON
from vizbow.ui.views.compare.dataset_locator import find_experiment, show_relocation_form
from vizbow.ui.views.compare.parameters import CASE, PAGE, SIDE
from vizbow.ui.widgets.controls import paginate, show_choice
from vizbow.ui.widgets.evidence import prefetch_evidence, show_evidence
from vizbow.ui.widgets.export import show_table
from vizbow.ui.widgets.fitting import require_model

_PAGE_SIZE = 24
_MAX_LISTED_NAMES = 200
_SCORE_TOLERANCE = 0.02
_PREFETCH_KEY = "pending-prefetch"
_PICK_COUNT_KEY = "case-pick-count"


class Case(NamedTuple):
    """A test image of one side of a comparison."""

    side: str
    row: int
    """The index into `run.test` of that side's run."""
    caption: str


def get_run(comparison: Comparison, side: str) -> Run:
    """Return A for the `side` "a", and otherwise B."""
    return comparison.a if side == "a" else comparison.b


@st.fragment
def show_cases(
    comparison: Comparison, groups: Mapping[str, Sequence[Case]], class_name: str | None = None
) -> None:
    """Show each group under its heading. A click reruns only this fragment.

    Parameters
    ----------
    class_name
        For multi-label runs, the class whose evidence is shown.
    """
    query_params.clear_dirty_flag()
    entries = [(heading, case) for heading, cases in groups.items() for case in cases]
    if not entries:
        return
    names = [get_run(comparison, case.side).test[case.row].name for _, case in entries]
    experiments = {}
    for side in sorted({case.side for _, case in entries}):
        if (experiment := find_experiment(get_run(comparison, side))) is None:
            rows = [[name, heading] for name, (heading, _) in zip(names, entries, strict=True)]
            show_relocation_form(get_run(comparison, side))
            show_table(
                Table(columns=["image", "among"], rows=rows[:_MAX_LISTED_NAMES]),
                "The images' names",
            )
            return
        experiments[side] = experiment

    gallery_container = st.container()
    page_entries = paginate(entries, _PAGE_SIZE, PAGE)
    items = [experiments[case.side].split.test[case.row] for _, case in page_entries]
    selected_name = CASE.get(choices=names)
    scenes = [
        replace(
            scene,
            caption=case.caption,
            description=f"{item.name}: {case.caption}",
            selected=item.name == selected_name,
            heading=heading if index == 0 or heading != page_entries[index - 1][0] else "",
        )
        for index, (scene, item, (heading, case)) in enumerate(
            zip(plot_gallery(items), items, page_entries, strict=True)
        )
    ]

    def select_case(pick: Pick) -> None:
        _, case = page_entries[pick.panel_index]
        update_parameters({CASE: items[pick.panel_index].name, SIDE: case.side, REASON: None})
        st.session_state[_PICK_COUNT_KEY] = st.session_state.get(_PICK_COUNT_KEY, 0) + 1

    with gallery_container:
        show_canvas(scenes, "cases", tile_width=125, on_pick=select_case)
    if selected_name:
        _explain_case(comparison, entries[names.index(selected_name)][1], class_name)
        return
    first_side = page_entries[0][1].side
    if reason := get_run(comparison, first_side).unrepeatable_reason:
        st.caption(escape_markdown(reason))
        return
    st.caption("Pick an image to see why.")
    st.session_state[_PREFETCH_KEY] = partial(
        prefetch_evidence, experiments[first_side], items[0], run=get_run(comparison, first_side)
    )


def run_pending_prefetch() -> None:
    """Fill the caches for the first click on an image. Call it after the page is drawn."""
    if prefetch := st.session_state.pop(_PREFETCH_KEY, None):
        prefetch()


def _find_rows_by_side(comparison: Comparison, case: Case) -> dict[str, int]:
    """Return the index of the case's image in each run that has it."""
    if (paired_rows := comparison.paired_rows) is None:
        return {case.side: case.row}
    row_in_a = case.row if case.side == "a" else int(np.flatnonzero(paired_rows == case.row)[0])
    return {"a": row_in_a, "b": int(paired_rows[row_in_a])}


def _explain_case(comparison: Comparison, case: Case, class_name: str | None) -> None:
    rows_by_side, side = _find_rows_by_side(comparison, case), case.side
    with st.container(horizontal=True, vertical_alignment="center"):
        title = st.empty()
        if len(rows_by_side) == 2:
            labels = {name: f"Under {name.upper()}" for name in rows_by_side}
            side = show_choice("Run to explain", SIDE, labels, label_visibility="collapsed")
    run, row = get_run(comparison, side), rows_by_side[side]
    if run.unrepeatable_reason:
        title.info(escape_markdown(run.unrepeatable_reason), icon=":material/info:")
        return
    if (predicted_class := int(run.predicted_classes[row])) == NO_CLASS:
        title.info(f"{side.upper()} found no features in this image, and gave it no class.")
        return
    if class_name is not None and run.multi_label:
        class_indices = [run.classes.index(class_name)]
        question = f"What {side.upper()} sees of “{escape_markdown(class_name)}”"
    else:
        ranking = np.argsort(-run.scores[row], kind="stable")
        second_class = ranking[ranking != predicted_class][0]
        is_correct = run.is_correct[row]
        class_indices = [
            predicted_class,
            int(second_class if is_correct else run.true_classes[row]),
        ]
        predicted, alternative = (escape_markdown(run.classes[index]) for index in class_indices)
        adverb = "rightly" if is_correct else "wrongly"
        question = f"Why {side.upper()} {adverb} says “{predicted}” and not “{alternative}”"
    title.subheader(question, anchor=False)
    _show_run_evidence(run, row, class_indices)


def _show_run_evidence(run: Run, row: int, class_indices: list[int]) -> None:
    if (experiment := find_experiment(run)) is None:
        show_relocation_form(run)
        return
    item = experiment.split.test[row]
    if (model := require_model(experiment, slot="evidence", items=[item], run=run)) is None:
        return
    # On a small screen the evidence is outside the viewport, so each pick scrolls to it.
    pick_count = st.session_state.get(_PICK_COUNT_KEY, 0)
    attribution = show_evidence(experiment, model, item, class_indices, reveal=pick_count)
    if not np.allclose(attribution.scores, run.scores[row, class_indices], atol=_SCORE_TOLERANCE):
        st.warning(
            "These scores differ from those that the run recorded, as they can after an update "
            "of VizBoW or an edit of a plugin. The evidence is that of the model as it is "
            "fitted now."
        )
