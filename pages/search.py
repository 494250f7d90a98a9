"""A box on an image as the query, the ranked collection, and the matches of one result."""

import streamlit as st

from vizbow.inspection.ranking import RegionSearch
from vizbow.ui.navigation import show_heading
from vizbow.ui.state.query_params import clear_dirty_flag
from vizbow.ui.views.search import details, query, results
from vizbow.ui.views.search.source import (
    SearchSource,
    get_sidebar_source,
    require_index,
    select_source,
)
from vizbow.ui.views.search.switches import show_switches
from vizbow.ui.widgets.formula import show_formulas


def show_search(sidebar_source: SearchSource) -> None:
    """Show the switches, the query, the ranking and the selected result's matches."""
    options = show_switches()
    left, right = st.columns([2, 3], gap="medium")
    with left.container(gap="xsmall"):
        source = select_source(sidebar_source)
        item = query.select_query_image(source)
        box = query.get_box(item)
        query.show_query(source, item, box)
    with right:
        index = require_index(source.collection)
    if index is None:
        return

    search = RegionSearch(source.collection, index, item, box)
    ranking = search.rank_images(options)
    if not ranking.top_results:
        right.info(
            "This collection has no other image. Add more, or search it with an upload."
            if len(search.query.keypoints)
            else "The box has no features. Draw one around something with texture."
        )
        return
    with right.container(gap="xsmall"):
        results.show_results(search, ranking, options)

    result = results.get_selected_result(search, ranking)
    details.show_matches(search, source, ranking, result, options)
    details.show_inverted_file(search, ranking)
    show_formulas(lambda: details.create_formulas(search, ranking, result, options))


@st.fragment
def run_search(sidebar_source: SearchSource) -> None:
    """A new box or switch reruns only this, and does not scan the collection's files again."""
    show_search(sidebar_source)
    clear_dirty_flag()


show_heading("search", "Drag a box around something. Then switch steps off, and watch the ranks.")
run_search(get_sidebar_source())
