"""The controls that turn the clusters of the collection's map into proposed classes."""

import re
from collections import defaultdict

import streamlit as st

from vizbow.data.collection import Collection
from vizbow.inspection.clusters import propose_clusters
from vizbow.ui.state import view
from vizbow.ui.state.edits import apply_edit
from vizbow.ui.views.images.analysis import require_collection_map
from vizbow.ui.widgets.controls import show_controlled
from vizbow.ui.widgets.labelling import GROUPING_REQUEST_KEY, request_grouping

_MAX_GROUP_COUNT = 12
_MIN_IMAGE_COUNT = 3


def is_proposed_class(label: str) -> bool:
    """Return whether `label` is the name of a proposed group, which the user has not named."""
    return bool(re.fullmatch(r"Group [0-9]+", label))


def show_grouping_controls() -> None:
    """Show the button that proposes groups or, while there are unnamed ones, their count."""
    collection = view.get_collection()
    image_count = len(_list_target_indices(collection))
    group_count = sum(map(is_proposed_class, collection.classes))
    if group_count > 1:
        st.markdown("Unnamed groups", width="content")
        show_controlled(
            st.number_input,
            "Number of groups",
            "group-count",
            group_count,
            request_grouping,
            min_value=2,
            max_value=max(min(_MAX_GROUP_COUNT, image_count - 1), group_count),
            label_visibility="collapsed",
            width=130,
        )
        return
    replaces_labels = all(item.label for item in collection.items) and not group_count
    st.button(
        "Regroup all photos" if replaces_labels else "Group my photos",
        icon=":material/category:",
        type="secondary" if collection.classes else "primary",
        help="Proposes classes of images whose histograms are similar. Undo reverses it.",
        disabled=image_count < _MIN_IMAGE_COUNT,
        on_click=request_grouping,
    )


def run_requested_grouping() -> None:
    """Apply a pending `request_grouping`, or show the progress of the map that it needs."""
    collection = view.get_collection()
    source, group_count = st.session_state.get(GROUPING_REQUEST_KEY, (None, None))
    # A request lapses with any later edit, which it would otherwise overwrite.
    if source != collection.source:
        st.session_state.pop(GROUPING_REQUEST_KEY, None)
        return
    if (collection_map := require_collection_map("labelling")) is None:
        return
    del st.session_state[GROUPING_REQUEST_KEY]
    indices = _list_target_indices(collection)
    clusters = propose_clusters(collection_map.vectors[indices], group_count, view.get_seed())
    groups = defaultdict(list)
    for cluster, index in sorted(zip(clusters.tolist(), indices, strict=True)):
        groups[f"Group {cluster + 1}"].append(collection.items[index])
    apply_edit("the grouping", lambda editor: editor.assign_groups(groups))
    st.rerun()


def _list_target_indices(collection: Collection) -> list[int]:
    """Return the images outside named classes, or all images if there are none."""
    indices = [
        index
        for index, item in enumerate(collection.items)
        if item.label is None or is_proposed_class(item.label)
    ]
    return indices or list(range(len(collection.items)))
