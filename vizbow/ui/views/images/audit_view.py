"""The findings of the audit, with the edits that resolve them, beside the map."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from vizbow.components import Cost
from vizbow.data.collection import Item, get_classes
from vizbow.inspection.audit import AuditReport, ImageAudit, create_report, find_neighbours
from vizbow.jobs.policy import reserve_inline
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.image_map import plot_labelled_images
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state import view
from vizbow.ui.state.edits import exclude_images, relabel_images
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import IMAGE
from vizbow.ui.views.images.analysis import require_image_audit
from vizbow.ui.views.images.map_view import show_map
from vizbow.ui.views.images.parameters import FINDINGS, FINDINGS_PAGE
from vizbow.ui.views.images.selection import get_selected_items
from vizbow.ui.widgets.controls import paginate, show_controlled
from vizbow.ui.widgets.labelling import show_history_buttons, show_label_actions

_ROW_COUNT, _COLUMN_COUNT = 4, 5
_REPORT_KEY = "audit-report"
_REPORT_BYTES_PER_VECTOR_BYTE = 7


def show_audit_view() -> None:
    """Show one kind of finding, and the map with those images selected."""
    findings_column, map_column = st.columns([3, 2], gap="medium")
    marked_items: Sequence[Item] = ()
    with findings_column:
        if audit := require_image_audit("audit"):
            marked_items = _show_findings(audit, _get_report(audit))
        else:
            st.markdown(
                "The audit finds copies, even cropped or rotated ones, labels that the other "
                "images contradict, and images that are blank or unlike all others."
            )
    with map_column:
        show_map(marked_items or get_selected_items())


def _get_report(audit: ImageAudit) -> AuditReport:
    collection = view.get_collection()
    key = collection.digest, view.get_seed()
    cached_key, report = st.session_state.get(_REPORT_KEY, (None, None))
    if cached_key != key:
        with reserve_inline(Cost(0, _REPORT_BYTES_PER_VECTOR_BYTE * audit.vectors.nbytes)):
            report = create_report(audit, collection)
        st.session_state[_REPORT_KEY] = key, report
    assert isinstance(report, AuditReport)
    return report


def _show_findings(audit: ImageAudit, report: AuditReport) -> Sequence[Item]:
    """Return the images of the kind that is shown."""
    duplicates, doubtful_labels = report.near_duplicates, report.doubtful_labels
    titles = {"copies": "Copies", "labels": "Labels", "blank": "Blank", "outliers": "Outliers"}
    sizes = len(duplicates), len(doubtful_labels), len(report.blank_items), len(report.outliers)
    counts = dict(zip(titles, sizes, strict=True))
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = show_controlled(
            st.segmented_control,
            "Findings",
            "findings",
            FINDINGS.get(default=next(filter(counts.get, counts), "copies"), choices=titles),
            lambda name: update_parameters({FINDINGS: name, FINDINGS_PAGE: None}),
            options=list(titles),
            format_func=lambda name: f"{titles[name]} · {counts[name]:,}",
            required=True,
            size="large",
            label_visibility="collapsed",
        )
        if not view.is_presenting():
            show_history_buttons("audit")
    items: Sequence[Item]
    if kind == "copies":
        _show_duplicates(duplicates)
        items = [item for group in duplicates for item in group]
    elif kind == "labels":
        _show_doubtful_labels(audit, report)
        items = [issue.item for issue in doubtful_labels]
    else:
        items = report.blank_items if kind == "blank" else report.outliers
        _show_unusual_images(items, "is blank" if kind == "blank" else "is unlike all others")
    for note in report.notes:
        st.caption(escape_markdown(note))
    return items


def _show_duplicates(groups: Sequence[Sequence[Item]]) -> None:
    if not groups:
        st.markdown("No image is a copy of another.")
    rows = st.container()
    for index, group in enumerate(paginate(groups, _ROW_COUNT, FINDINGS_PAGE)):
        with rows, st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{len(group):,} copies of one picture**", width="stretch")
                st.button(
                    "Keep the first",
                    key=f"keep-first-{index}",
                    help="Excludes the others. The first has the most pixels. No file is deleted.",
                    size="small",
                    on_click=exclude_images,
                    args=[group[1:]],
                )
            _show_images(group[: 2 * _COLUMN_COUNT], f"copies-{index}")


def _show_doubtful_labels(audit: ImageAudit, report: AuditReport) -> None:
    collection = view.get_collection()
    if report.label_ranking and not report.doubtful_labels:
        st.markdown("The cross-validated scores agree with every label.")
    rows = st.container()
    for index, issue in enumerate(paginate(report.doubtful_labels, _ROW_COUNT, FINDINGS_PAGE)):
        label, suggestion = (
            escape_markdown(", ".join(classes) or "no class")
            for classes in (get_classes(issue.item), issue.suggested_classes)
        )
        neighbours = find_neighbours(audit, collection.items.index(issue.item), _COLUMN_COUNT - 1)
        with rows, st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(
                    f"Labelled {label}, but **looks like {suggestion}**. Its neighbours follow.",
                    width="stretch",
                )
                show_button = partial(st.button, size="small")
                if not collection.multi_label:
                    arguments = [issue.item], issue.suggested_classes[0]
                    show_button(
                        "Relabel", f"relabel-{index}", on_click=relabel_images, args=arguments
                    )
                show_button(
                    "Exclude", f"exclude-{index}", on_click=exclude_images, args=[[issue.item]]
                )
            images = [issue.item, *(collection.items[row] for row in neighbours)]
            _show_images(images, f"label-{index}", marked_item=issue.item)


def _show_unusual_images(items: Sequence[Item], predicate: str) -> None:
    if not items:
        st.markdown(f"No image {predicate}.")
        return
    _show_images(paginate(items, _ROW_COUNT * _COLUMN_COUNT, FINDINGS_PAGE), "unusual")
    show_label_actions(items, "unusual-actions")


def _show_images(items: Sequence[Item], key: str, marked_item: Item | None = None) -> None:
    def handle_pick(pick: Pick) -> None:
        IMAGE.set(items[pick.panel_index].name)

    scenes = plot_labelled_images(items, view.get_collection().classes, marked_item)
    show_canvas(scenes, key, columns=_COLUMN_COUNT, tile_width=60, on_pick=handle_pick)
