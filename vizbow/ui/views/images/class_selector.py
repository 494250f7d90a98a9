"""The menu that narrows the current collection to some of its classes."""

import streamlit as st

from vizbow.data.class_selection import format_class_list
from vizbow.ui.state import view
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import CLASSES, IMAGE
from vizbow.ui.widgets.controls import show_controlled


def show_class_selector() -> None:
    """Show the menu, unless the collection has fewer than two classes."""
    collection, selected = view.get_collection(), view.get_selected_classes()
    all_classes = collection.source_classes or collection.classes
    if len(all_classes) < 2:
        return
    title = f"{len(selected)} of {len(all_classes)} classes" if selected else "Classes"
    with st.popover(title, icon=":material/filter_list:", key="class-menu"):
        show_controlled(
            st.multiselect,
            "Use only these classes, on every page",
            "selected-classes",
            list(collection.classes) if selected else [],
            _select_classes,
            options=all_classes,
            placeholder="All classes",
            width=320,
        )


def _select_classes(classes: list[str]) -> None:
    item = view.get_item()
    is_retained = not classes or item.label in classes or item.tags is not None
    update_parameters(
        {CLASSES: format_class_list(classes), IMAGE: IMAGE.get() if is_retained else None}
    )
