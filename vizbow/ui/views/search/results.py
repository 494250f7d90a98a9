"""The ranked results, and how they have moved since the last switch."""

import streamlit as st

from vizbow.data.synthetic.posters import get_poster_corners
from vizbow.inspection.ranking import Ranking, RegionSearch
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.plots.search import plot_result
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.search import SearchResult
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.views.search.parameters import RESULT, RESULT_PAGE
from vizbow.ui.views.search.switches import format_last_switch, get_previous_options
from vizbow.ui.widgets.controls import paginate

RESULTS_PER_PAGE = 12
PICK_COUNT_KEY = "search-pick-count"
_TILE_WIDTH = 112
_SUMMARY_HELP = (
    "▲ and ▼ count the ranks that an image has gained or lost by the last switch. Where the "
    "classes are known, ✓ marks the query's, and AP (average precision) is 1 if they lead."
)


def get_selected_result(search: RegionSearch, ranking: Ranking) -> SearchResult:
    """Return the result that the link names, or the best one."""
    name, items, results = RESULT.get(), search.collection.items, ranking.top_results
    return next((r for r in results if items[r.image_index].name == name), results[0])


def show_results(search: RegionSearch, ranking: Ranking, options: SearchOptions) -> None:
    """Show a summary and one page of tiles. A click on a tile selects it."""
    previous_options = get_previous_options()
    previous = search.rank_images(previous_options) if previous_options else None
    st.markdown(_format_summary(search, ranking, previous, options), help=_SUMMARY_HELP)
    tile_container = st.container()
    page = paginate(list(enumerate(ranking.top_results, 1)), RESULTS_PER_PAGE, RESULT_PAGE)
    items = [search.collection.items[result.image_index] for _, result in page]
    selected_result, is_relevant = get_selected_result(search, ranking), search.is_relevant
    tiles = [
        plot_result(
            item,
            thumbnail,
            result,
            rank,
            previous_rank=previous.get_rank(result.image_index) if previous else None,
            is_relevant=None if is_relevant is None else bool(is_relevant[result.image_index]),
            selected=result is selected_result,
        )
        for (rank, result), item, thumbnail in zip(page, items, load_thumbnails(items), strict=True)
    ]

    def select_result(pick: Pick) -> None:
        RESULT.set(items[pick.panel_index].name)
        st.session_state[PICK_COUNT_KEY] = st.session_state.get(PICK_COUNT_KEY, 0) + 1

    with tile_container:
        show_canvas(tiles, "results", tile_width=_TILE_WIDTH, on_pick=select_result)


def _format_summary(
    search: RegionSearch, ranking: Ranking, previous: Ranking | None, options: SearchOptions
) -> str:
    count = len(ranking.image_indices)
    parts = [
        f"**{ranking.verified_count:,}** of {count:,} verified"
        if options.verification
        else f"{count:,} by similarity"
    ]
    if (is_relevant := search.is_relevant) is not None:
        rankings = [previous, ranking] if previous else [ranking]
        values = " → ".join(f"{r.compute_average_precision(is_relevant):.2f}" for r in rankings)
        truth = "" if get_poster_corners(search.item) is not None else " by class"
        parts.append(f"AP{truth} **{values}**")
    if previous:
        moved_count = (previous.image_indices != ranking.image_indices).sum()
        parts.append(f"{format_last_switch()}: {moved_count:,} moved")
    return " · ".join(parts)
