"""The sidebar's menus of collections and images."""

import streamlit as st

from vizbow.errors import InputError
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.collections import has_edits, list_collection_titles, resolve_collection_key
from vizbow.ui.state.edits import toggle_edits
from vizbow.ui.state.parameters import CLASSES, COLLECTION, EDITS, IMAGE
from vizbow.ui.views.images.importer import show_remove_button
from vizbow.ui.widgets.controls import show_controlled

# A menu of 10,000 names would be sent again on every rerun. The gallery reaches all images.
_MAX_MENU_SIZE = 400


def show_collection_picker() -> None:
    """Show the menu of collections. Raise InputError if the current one does not open."""
    _report_damaged_names()
    current_key = resolve_collection_key(view.get_collection_key())
    titles = list_collection_titles()
    titles.setdefault(current_key, current_key)
    show_controlled(
        st.selectbox,
        "Collection",
        "collection",
        current_key,
        COLLECTION.set,
        options=list(titles),
        format_func=titles.get,
    )
    try:
        if has_edits(current_key):
            show_controlled(st.toggle, "With my edits", "edits", EDITS.get(), toggle_edits)
        view.get_collection()
    except InputError:
        # No page renders for a collection that fails to open, so its removal is offered here.
        show_remove_button(current_key, "Forget this collection")
        raise
    if classes := view.get_selected_classes():
        label = f"{len(classes)} of {len(view.get_collection().source_classes)} classes: use all"
        st.button(label, type="tertiary", size="small", on_click=CLASSES.set, args=[None])


def show_image_picker() -> None:
    """Show the menu of the images around the current one, and the Previous and Next buttons."""
    names = [item.name for item in view.get_collection().items]
    index = names.index(view.get_item().name)
    start = max(0, index - _MAX_MENU_SIZE // 2)
    menu_names = names[start : start + _MAX_MENU_SIZE]
    show_controlled(st.selectbox, "Image", "image", names[index], IMAGE.set, options=menu_names)
    with st.container(horizontal=True, gap="xsmall"):
        for label, offset in (("Previous", -1), ("Next", 1)):
            st.button(
                label,
                key=f"image-{label}",
                width="stretch",
                size="small",
                on_click=IMAGE.set,
                args=[names[(index + offset) % len(names)]],
            )


def _report_damaged_names() -> None:
    if "damaged-names-reported" not in st.session_state and get_workspace().names.is_damaged():
        st.session_state["damaged-names-reported"] = True
        st.toast(
            "`collections.json` is damaged, so some collection names may be missing. Uploads and "
            "runs are intact. The file is backed up before it is next written.",
            icon=":material/warning:",
            duration="infinite",
        )
