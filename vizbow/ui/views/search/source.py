"""The collection that is searched, and its index."""

from dataclasses import dataclass

import streamlit as st

from vizbow.data.collection import Collection, Item
from vizbow.data.synthetic import posters
from vizbow.jobs.index_task import (
    BuildIndexTask,
    build_index_inline,
    decide_index_build,
    load_job_index,
)
from vizbow.retrieval.search_index import SearchIndex
from vizbow.ui.state import view
from vizbow.ui.state.collections import open_collection_key
from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.parameters import COLLECTION, IMAGE
from vizbow.ui.views.search.parameters import SCOPE, SCOPE_LABELS, WALL
from vizbow.ui.widgets.controls import show_bound
from vizbow.ui.widgets.job_status import require_finished_job


@dataclass(frozen=True)
class SearchSource:
    """The searched collection, and its image that is the query unless one is supplied."""

    collection: Collection
    item: Item
    image_parameter: Parameter[str]
    """The parameter that names `item`."""


def get_sidebar_source() -> SearchSource:
    """Return the collection and the image that the sidebar shows."""
    return SearchSource(view.get_collection(), view.get_item(), IMAGE)


def select_source(sidebar_source: SearchSource) -> SearchSource:
    """Show the choice of the teaching set or the sidebar's collection, and return the choice."""
    if (key := view.get_collection_key()) != posters.NAME:
        scope = show_bound(
            st.segmented_control,
            "Collection to search",
            SCOPE,
            default="posters" if key == COLLECTION.default else "collection",
            options=list(SCOPE_LABELS),
            format_func=SCOPE_LABELS.get,
            required=True,
            label_visibility="collapsed",
            width="stretch",
        )
        if scope == "posters":
            opened = open_collection_key(posters.NAME, view.get_seed())
            item = opened.items_by_name.get(WALL.get(), opened.collection.items[0])
            return SearchSource(opened.collection, item, WALL)
    return sidebar_source


def require_index(collection: Collection) -> SearchIndex | None:
    """Return the index of `collection`, or show its job or its refusal and return None."""
    if (decision := decide_index_build(collection)).is_inline:
        with st.spinner(f"Indexing {len(collection.items):,} images…"):
            return build_index_inline(collection)
    task = BuildIndexTask(source=collection.source, seed=view.get_seed())
    label = f"Index {len(collection.items):,} images"
    job = require_finished_job(task, collection.digest, "index", label, decision=decision)
    return load_job_index(job) if job else None
