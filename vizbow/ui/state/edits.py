"""Widget callbacks that edit the current collection. Each is one step of its undo history."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import streamlit as st

from vizbow.data.collection import Item
from vizbow.data.edits import Editor
from vizbow.data.formatting import format_count
from vizbow.errors import InputError
from vizbow.plots.escaping import escape_markdown
from vizbow.storage.labelling import Labelling
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.collections import open_collection_key
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import CLASSES, EDITS, IMAGE


def get_labelling() -> Labelling:
    """Return the edits of the current collection, whatever classes it is narrowed to."""
    original = open_collection_key(view.get_collection_key(), view.get_seed(), edited=False)
    return Labelling(get_workspace(), original.collection)


def toggle_edits(is_enabled: bool) -> None:
    """Switch between the edited and the original collection, whose classes and images differ."""
    update_parameters({EDITS: None if is_enabled else False, CLASSES: None, IMAGE: None})


@contextmanager
def edit_collection() -> Iterator[Labelling]:
    """Yield the current collection's edits, and then remove what they invalidate from the URL."""
    try:
        yield get_labelling()
        whole = open_collection_key(view.get_collection_key(), view.get_seed())
    except InputError as error:
        st.toast(escape_markdown(str(error)), icon=":material/block:", duration="long")
        return
    EDITS.set(None)
    if not set(view.get_selected_classes()) <= set(whole.collection.classes):
        CLASSES.set(None)
    if IMAGE.is_set and view.get_item().name != IMAGE.get():
        IMAGE.set(None)


def apply_edit(description: str, operation: Callable[[Editor], Editor]) -> None:
    """Apply `operation`. `description` completes "Undo …", and is plain text."""
    with edit_collection() as labelling:
        labelling.apply_edit(description, operation)


def relabel_images(items: Sequence[Item], label: str) -> None:
    """Move `items` to the class `label`, which is created if necessary."""
    description = f"moving {format_count(len(items), 'image')} to {label}"
    apply_edit(description, lambda editor: editor.relabel_images(items, label))


def exclude_images(items: Sequence[Item]) -> None:
    """Leave `items` out of the collection on every page."""
    description = f"excluding {format_count(len(items), 'image')}"
    apply_edit(description, lambda editor: editor.set_excluded(items, excluded=True))
