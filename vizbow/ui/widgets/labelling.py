"""Controls that edit the current collection, and the button that leads to its labelling."""

from collections.abc import Callable, Sequence
from typing import Literal

import streamlit as st

from vizbow.data.collection import Item
from vizbow.plots.escaping import escape_markdown
from vizbow.ui.navigation import create_page
from vizbow.ui.state import view
from vizbow.ui.state.edits import edit_collection, exclude_images, get_labelling, relabel_images
from vizbow.ui.views.images.parameters import VIEW
from vizbow.ui.widgets.controls import show_controlled

GROUPING_REQUEST_KEY = "grouping-request"
"""In the session: the source to group, and the group count or None, until the map is ready."""


def show_label_actions(
    items: Sequence[Item], key: str, on_done: Callable[[], object] | None = None
) -> None:
    """Show a menu that moves `items` to an existing or new class, and a button to exclude them."""

    def apply_action(label: str | None) -> None:
        if label is None:
            exclude_images(items)
        else:
            relabel_images(items, label)
        if on_done:
            on_done()

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width="content"):
        if not view.get_collection().multi_label:
            show_controlled(
                st.selectbox,
                "Move to a class",
                f"{key}-label",
                None,
                lambda label: label is None or apply_action(label),
                options=get_labelling().create_editor().list_classes(),
                accept_new_options=True,
                placeholder="Move to a class, or type one",
                label_visibility="collapsed",
                disabled=not items,
                width=230,
            )
        st.button(
            "Exclude",
            key=f"{key}-exclude",
            icon=":material/hide_image:",
            disabled=not items,
            on_click=apply_action,
            args=[None],
        )


def show_history_buttons(key: str) -> None:
    """Show the Undo and Redo buttons of the current collection."""
    history = get_labelling().store.read_history()
    steps: dict[str, Literal[-1, 1]] = {"Undo": -1, "Redo": 1}
    for label, step in steps.items():
        index = history.index + max(step, 0)
        revision = history.revisions[index] if 0 < index < len(history.revisions) else None
        st.button(
            label,
            key=f"{key}-{label}",
            icon=f":material/{label.lower()}:",
            help=f"{label} {escape_markdown(revision.description)}" if revision else None,
            disabled=revision is None,
            on_click=_step_history,
            args=[step],
        )


def request_grouping(group_count: int | None = None) -> None:
    """Have the labelling view group the current collection as soon as its map is computed."""
    st.session_state[GROUPING_REQUEST_KEY] = view.get_collection().source, group_count


def show_labelling_button(key: str) -> None:
    """Lead to the labelling view in one click, which also groups an unlabelled collection."""
    needs_groups = not view.get_collection().classes and len(view.get_collection().items) > 2
    label = "Group my photos" if needs_groups else "Label my photos"
    if st.button(label, key=f"{key}-labelling", type="primary", icon=":material/category:"):
        if needs_groups:
            request_grouping()
        open_labelling()


def open_labelling() -> None:
    """Switch to the labelling view."""
    VIEW.set("labels")
    st.switch_page(create_page("images"))


def _step_history(step: Literal[-1, 1]) -> None:
    with edit_collection() as labelling:
        labelling.step_history(step)
