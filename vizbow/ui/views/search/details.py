"""Why a result has its rank: its matches, the inverted file and the formulas."""

from collections.abc import Iterator

import streamlit as st

from vizbow.components import Formula
from vizbow.inspection.query_words import crop_word_patches, list_shared_words, sample_evenly
from vizbow.inspection.ranking import Ranking, RegionSearch
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.formulas import search as formulas
from vizbow.plots.search import MATCH_STEP_TITLES, MAX_MATCH_LINES, plot_match_pair, plot_postings
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.search import SearchResult
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.views.search.parameters import MATCH_STEP
from vizbow.ui.views.search.query import read_display_pixels, search_from_image
from vizbow.ui.views.search.results import PICK_COUNT_KEY, RESULTS_PER_PAGE
from vizbow.ui.views.search.source import SearchSource
from vizbow.ui.widgets.controls import show_bound

_WORD_COUNT = 8
_STEP_EXPLANATIONS = frozendict(
    nearest="Every descriptor in the box is joined to the most similar one in the result.",
    ratio_test="A match stays only if the second nearest descriptor is clearly further away.",
    shared_words="The index keeps no descriptors. It joins the features that have the same word.",
    verified="One transform of the box explains all of these shared words.",
)


def show_matches(
    search: RegionSearch,
    source: SearchSource,
    ranking: Ranking,
    result: SearchResult,
    options: SearchOptions,
) -> None:
    """Show the query beside `result`, with the matches of the selected step."""
    image_index, items = result.image_index, search.collection.items
    steps = search.match_image(image_index, options)
    matches_by_step = {name: getattr(steps, name) for name in MATCH_STEP_TITLES}
    explanations, corners = dict(_STEP_EXPLANATIONS), steps.corners
    if result.via is not None:
        matches_by_step["verified"], corners = result.inliers, result.corners
        explanations["verified"] = (
            f"Query expansion found these through result {ranking.get_rank(result.via)}, and "
            "mapped them back to the box."
        )
    elif corners is None:
        explanations["verified"] = "No transform explains enough of the shared words."

    item = items[image_index]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = f"Result {ranking.get_rank(image_index)}: {escape_markdown(item.name)}"
        st.subheader(title, anchor=False)
        if st.button("Search from this image", size="small"):
            search_from_image(source, item)
    step = show_bound(
        st.segmented_control,
        "Matches",
        MATCH_STEP,
        options=list(MATCH_STEP_TITLES),
        format_func=MATCH_STEP_TITLES.get,
        required=True,
        label_visibility="collapsed",
    )
    matches = matches_by_step[step]
    is_correct = search.check_matches(image_index, matches)
    title = f"{len(matches):,} matches"
    caption = explanations[step]
    if is_correct is not None and len(matches):
        title += f", {is_correct.mean():.0%} right"
        caption += " Orange lines are wrong."
    if len(matches) > MAX_MATCH_LINES:
        caption += f" {MAX_MATCH_LINES} are drawn."
    pair = [search.item, item]
    scene = plot_match_pair(
        pair,
        list(map(read_display_pixels, pair)),
        search.box,
        matches,
        corners if step == "verified" else None,
        is_correct,
        title=title,
        caption=caption,
        zoomable=True,
    )
    show_canvas(scene, "matches", scroll_token=st.session_state.get(PICK_COUNT_KEY, 0))


def show_inverted_file(search: RegionSearch, ranking: Ranking) -> None:
    """Show an expander with the postings of some of the query's words, from rare to common."""
    expander = st.expander(
        "The inverted file", key="inverted-file", icon=":material/list:", on_change="rerun"
    )
    if not expander.open:
        return
    with expander:
        if not (shared_words := list_shared_words(search)):
            st.caption("No other image contains a word of the box.")
            return
        words = sample_evenly(shared_words, _WORD_COUNT)
        st.caption(
            f"The box shares {len(shared_words):,} of the {search.index.vocabulary.word_count:,} "
            f"words with other images. Here are {len(words)}, from the rarest to the commonest, "
            "with their counts in the best results. A search reads only its own words' rows."
            + " A star marks a stop word."
            * any(word.is_stop_word for word in words)
        )
        image_indices = ranking.image_indices[:RESULTS_PER_PAGE].tolist()
        thumbnails = load_thumbnails([search.collection.items[index] for index in image_indices])
        patches = crop_word_patches(search.item, read_display_pixels(search.item), words)
        show_canvas(plot_postings(words, patches, image_indices, thumbnails), "postings")


def create_formulas(
    search: RegionSearch, ranking: Ranking, result: SearchResult, options: SearchOptions
) -> Iterator[Formula]:
    """Yield the formulas of the search, with the numbers of the query and of `result`."""
    if options.tf_idf:
        yield formulas.create_idf_formula(search.index, list_shared_words(search))
    yield formulas.create_similarity_formula(result, options)
    yield from formulas.create_match_formulas(search.match_image(result.image_index, options))
    yield from formulas.create_precision_formulas(search, ranking)
