"""The images that the map's lasso has selected. They are kept by name, so edits preserve them."""

from collections.abc import Iterable

import streamlit as st

from vizbow.data.collection import Item
from vizbow.ui.state import view

_SESSION_KEY = "selected-images"


def get_selected_items() -> list[Item]:
    """Return the selected images of the current collection, in its order."""
    collection_key, names = st.session_state.get(_SESSION_KEY, (None, ()))
    if collection_key != view.get_collection_key():
        return []
    return [item for item in view.get_collection().items if item.name in names]


def select_items(items: Iterable[Item]) -> None:
    """Replace the selection."""
    names = frozenset(item.name for item in items)
    st.session_state[_SESSION_KEY] = view.get_collection_key(), names
