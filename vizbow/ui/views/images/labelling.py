"""The labelling view: a toolbar, a card for each class, and the excluded images."""

import streamlit as st

from vizbow.data.edits import Editor
from vizbow.data.formatting import format_count
from vizbow.inspection.thumbnails import group_by_class
from vizbow.storage.label_export import can_export_labels
from vizbow.storage.labelling import Labelling
from vizbow.ui.navigation import create_page
from vizbow.ui.state import view
from vizbow.ui.state.collections import has_edits
from vizbow.ui.state.edits import apply_edit, edit_collection, get_labelling, toggle_edits
from vizbow.ui.state.parameters import EDITS
from vizbow.ui.views.images.class_cards import show_class_card, show_excluded_images
from vizbow.ui.views.images.grouping import (
    is_proposed_class,
    run_requested_grouping,
    show_grouping_controls,
)
from vizbow.ui.views.images.parameters import CLASS_PAGE
from vizbow.ui.views.images.selection import get_selected_items, select_items
from vizbow.ui.widgets.controls import paginate
from vizbow.ui.widgets.export import show_label_downloads
from vizbow.ui.widgets.labelling import show_history_buttons, show_label_actions
from vizbow.ui.widgets.trash_menu import show_delete_button

_CLASSES_PER_PAGE = 12


def show_labelling() -> None:
    """Show the current collection by class, with the controls that edit it."""
    if not EDITS.get() and has_edits(view.get_collection_key()):
        st.info("This collection is shown without your edits.")
        st.button("Continue with my edits", on_click=toggle_edits, args=[True])
        return
    toolbar, status_area = st.container(), st.container()
    with status_area:
        run_requested_grouping()
    labelling, collection = get_labelling(), view.get_collection()
    editor = labelling.create_editor()
    with toolbar:
        _show_toolbar(labelling)
    with status_area:
        _show_recovery_offers(labelling)
        _show_selection_bar()

    if collection.multi_label:
        show_class_card(None, collection.items)
    else:
        groups = group_by_class(collection.items)
        classes = [n for n in editor.list_classes() if n in groups or not collection.source_classes]
        if None in groups:
            show_class_card(None, groups[None])
        for label in paginate(classes, _CLASSES_PER_PAGE, CLASS_PAGE):
            show_class_card(label, groups.get(label, []))
        if not collection.source_classes:
            st.button(
                "Add a class",
                icon=":material/add:",
                on_click=apply_edit,
                args=["adding a class", _add_numbered_class],
            )
    show_excluded_images(editor.list_excluded())


def _show_toolbar(labelling: Labelling) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if not view.get_collection().multi_label:
            show_grouping_controls()
        show_history_buttons("labelling")
        _show_edits_menu(labelling)
        st.space("stretch")
        # A button, unlike a link, first commits the class name that is being typed.
        if st.button(
            "See the confusion matrix",
            type="primary",
            icon=":material/arrow_forward:",
            icon_position="right",
            disabled=len(view.get_collection().classes) < 2,
        ):
            st.switch_page(create_page("compare"))


def _show_selection_bar() -> None:
    """The bar keeps its height, so that selecting an image does not move the others."""
    items = get_selected_items()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        show_label_actions(items, "labelling", on_done=lambda: select_items(()))
        if items:
            label = f"Deselect {format_count(len(items), 'image')}"
            st.button(label, type="tertiary", on_click=select_items, args=[()])
        elif any(map(is_proposed_class, view.get_collection().classes)):
            st.caption("Name each group. Click the images that do not belong, and move them.")
        else:
            st.caption("Click images to select them.")


def _show_edits_menu(labelling: Labelling) -> None:
    collection, history = view.get_collection(), labelling.store.read_history()
    with st.popover("Export or reset", icon=":material/download:"):
        if can_export_labels(collection):
            show_label_downloads(collection, "labelling")
            st.caption("`vizbow evaluate` reads either file, and gives this result.", width=300)
        st.button(
            "Reset to the original labels",
            icon=":material/restart_alt:",
            size="small",
            disabled=history.edits is None,
            on_click=_reset_edits,
        )
        if len(history.revisions) > 1:
            show_delete_button(
                "Delete all edits",
                "Delete the history and the added photos? Runs on them keep only their numbers.",
                "Delete them",
                "edits",
                _delete_edits,
            )


def _show_recovery_offers(labelling: Labelling) -> None:
    store = labelling.store
    if store.is_damaged():
        st.warning(
            "The history of these edits is damaged, so it was rebuilt from the saved states. The "
            "newest is shown, and Undo reaches the others.",
            icon=":material/warning:",
        )
    if len(store.read_history().revisions) == 1 and (related := labelling.find_related_store()):

        def copy_edits() -> None:
            with edit_collection() as current:
                current.copy_edits(related)

        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("You have labelled these images in another collection.", width="content")
            st.button("Use those labels", icon=":material/content_copy:", on_click=copy_edits)


def _add_numbered_class(editor: Editor) -> Editor:
    names = {name.casefold() for name in editor.list_classes()}
    number = len(names) + 1
    while f"class {number}" in names:
        number += 1
    return editor.add_class(f"Class {number}")


def _reset_edits() -> None:
    with edit_collection() as labelling:
        labelling.reset_edits()


def _delete_edits() -> None:
    with edit_collection() as labelling:
        labelling.workspace.delete_edits(labelling.original.source, labelling.original.name)
