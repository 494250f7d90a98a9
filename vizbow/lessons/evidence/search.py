"""Evidence about search: rankings under the switches, rare and common words, and matches."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vizbow.array_types import Floats
from vizbow.components import Cost, Formula
from vizbow.data.collection import Item
from vizbow.data.synthetic import posters
from vizbow.errors import InputError
from vizbow.inspection.query_words import (
    compute_posting_precisions,
    crop_word_patches,
    list_shared_words,
    sample_evenly,
)
from vizbow.inspection.ranking import MAX_MATCH_ERROR, RegionSearch, get_default_box
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.jobs.index_task import build_index_inline
from vizbow.lessons.context import FeaturelessImageError, LessonContext
from vizbow.lessons.evidence.base import EvidenceResult, EvidenceType, Figure, Measure
from vizbow.metrics.intervals import Interval, compute_mean_interval
from vizbow.plots.formulas import search as formulas
from vizbow.plots.search import (
    MATCH_STEP_TITLES,
    create_outline,
    plot_match_pair,
    plot_postings,
    plot_ranking_rows,
)
from vizbow.plots.spec.scene import Raster, Scene
from vizbow.retrieval.indexing import estimate_index_cost
from vizbow.retrieval.search import get_corners
from vizbow.runtime.parallel import map_parallel

_SECONDS_PER_QUERY = 0.15
_RESULT_COUNT, _WORD_COUNT = 8, 6
_STEP_MEASURES = frozendict(
    nearest="nearest", ratio_test="ratio", shared_words="words", verified="verified"
)


def _create_search(context: LessonContext, item: Item) -> RegionSearch:
    index = build_index_inline(context.collection)
    return RegionSearch(context.collection, index, item, get_default_box(item))


def _create_shown_search(context: LessonContext) -> RegionSearch:
    search = _create_search(context, context.item)
    if not len(search.query.keypoints):
        raise FeaturelessImageError(context.item)
    if search.is_relevant is None:
        raise InputError("This step needs two classes, and another image of this image's class.")
    return search


def _measure_queries(
    context: LessonContext, measure: Callable[[RegionSearch], Sequence[float] | Floats | None]
) -> Floats:
    """Return the (queries, values) of `measure` on the test images for which it is defined."""
    searches = [_create_search(context, item) for item in context.test_items]

    def measure_search(search: RegionSearch) -> Sequence[float] | Floats | None:
        is_defined = search.is_relevant is not None and len(search.query.keypoints)
        return measure(search) if is_defined else None

    rows = [row for row in map_parallel(measure_search, searches, "Searching") if row is not None]
    if not rows:
        raise InputError("The test images have no features to measure.")
    return np.array(rows)


def _compute_column_means(names: Sequence[str], values: Floats) -> dict[str, Interval]:
    return dict(zip(names, map(compute_mean_interval, values.T.tolist()), strict=True))


def _estimate_cost(context: LessonContext) -> Cost:
    seconds, memory_bytes = estimate_index_cost(len(context.collection.items))
    return Cost(seconds + _SECONDS_PER_QUERY * len(context.test_items), memory_bytes)


def _plot_box(context: LessonContext) -> Scene:
    item = context.item
    outline = create_outline(get_corners(get_default_box(item)))
    return Scene(*item.size, [Raster(context.pixels), outline], title="The query")


def _create_preview(context: LessonContext) -> Figure:
    items = sample_evenly(context.collection.items, 12)
    rows = [load_thumbnails(items[start::3]) for start in range(min(len(items), 3))]
    title = f"Some of the {len(context.collection.items):,} images"
    return Figure([_plot_box(context), plot_ranking_rows(rows, title=title)])


def _compute_rankings(contexts: Sequence[LessonContext]) -> EvidenceResult:
    def measure_search(search: RegionSearch) -> list[float]:
        assert search.is_relevant is not None
        rankings = (search.rank_images(context.search_options) for context in contexts)
        return [ranking.compute_average_precision(search.is_relevant) for ranking in rankings]

    search = _create_shown_search(contexts[0])
    assert search.is_relevant is not None
    precisions = _measure_queries(contexts[0], measure_search)
    measurements = [{"ap": compute_mean_interval(column)} for column in precisions.T.tolist()]
    for values, gains in zip(measurements[1:], precisions.T[1:] - precisions[:, 0], strict=True):
        values["gain"] = compute_mean_interval(gains.tolist())
    rows = [search.rank_images(c.search_options).image_indices[:_RESULT_COUNT] for c in contexts]
    scene = plot_ranking_rows(
        [load_thumbnails([search.collection.items[index] for index in row]) for row in rows],
        [context.case_name for context in contexts],
        [~search.is_relevant[row] for row in rows],
        title="The best results. A cross marks a wrong one.",
    )
    note = f"Each query is ranked against all other images. {contexts[0].sample_note}"
    return EvidenceResult([Figure([_plot_box(contexts[0]), scene])], measurements, note)


def _create_ranking_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    search, options = _create_shown_search(contexts[-1]), contexts[-1].search_options
    ranking = search.rank_images(options)
    return [
        formulas.create_similarity_formula(ranking.top_results[0], options),
        *formulas.create_precision_formulas(search, ranking),
    ]


def _compute_word_precisions(contexts: Sequence[LessonContext]) -> EvidenceResult:
    def measure_search(search: RegionSearch) -> list[float] | None:
        precisions = compute_posting_precisions(search, list_shared_words(search))
        if not (count := len(precisions) // 4):
            return None
        assert search.is_relevant is not None
        chance = search.is_relevant.sum() / (len(search.index) - len(search.own_indices))
        return [float(precisions[:count].mean()), float(precisions[-count:].mean()), chance]

    (context,) = contexts
    search = _create_shown_search(context)
    assert search.is_relevant is not None
    if not (words := sample_evenly(list_shared_words(search), _WORD_COUNT)):
        raise FeaturelessImageError(context.item)
    is_other = ~search.is_relevant
    is_other[search.own_indices] = False
    image_indices = [
        index
        for flags in (search.is_relevant, is_other)
        for index in sample_evenly(flags.nonzero()[0].tolist(), 6)
    ]
    scene = plot_postings(
        words,
        crop_word_patches(context.item, context.pixels, words),
        image_indices,
        load_thumbnails([context.collection.items[index] for index in image_indices]),
        title="Its words, rare to common, in images of its class (left) and of others",
    )
    means = _compute_column_means(
        ["rare", "common", "chance"], _measure_queries(context, measure_search)
    )
    note = "Of the other images with a word, the share in the query's class."
    figure = Figure([_plot_box(context), scene])
    return EvidenceResult([figure], [means], f"{note} {context.sample_note}")


def _create_word_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    search = _create_shown_search(contexts[0])
    return [formulas.create_idf_formula(search.index, list_shared_words(search))]


def _find_counterpart(search: RegionSearch) -> int:
    """Return the index of another wall with the query's poster, of medium difficulty."""
    assert search.is_relevant is not None
    if posters.get_poster_corners(search.item) is None:
        raise InputError(f"This step needs the true matches, which only {posters.NAME} has.")
    indices = search.is_relevant.nonzero()[0]
    return int(indices[len(indices) // 2])


def _compute_match_precisions(contexts: Sequence[LessonContext]) -> EvidenceResult:
    (context,) = contexts

    def list_matches(search: RegionSearch) -> list[tuple[Floats, Any]]:
        """Return each step's matches, with the flags of the correct ones."""
        image_index = _find_counterpart(search)
        steps = search.match_image(image_index, context.search_options)
        arrays = (getattr(steps, name) for name in MATCH_STEP_TITLES)
        return [(matches, search.check_matches(image_index, matches)) for matches in arrays]

    def measure_search(search: RegionSearch) -> list[float]:
        return [flags.sum() / max(len(flags), 1) for _, flags in list_matches(search)]

    search = _create_shown_search(context)
    image_index = _find_counterpart(search)
    items = [context.item, context.collection.items[image_index]]
    corners = search.match_image(image_index, context.search_options).corners
    scenes = [
        plot_match_pair(
            items,
            list(map(context.read_pixels, items)),
            search.box,
            matches,
            corners if name == "verified" else None,
            flags,
            title=f"{title}: {flags.sum():,} of {len(matches):,} matches are right",
        )
        for (name, title), (matches, flags) in zip(
            MATCH_STEP_TITLES.items(), list_matches(search), strict=True
        )
    ]
    values = _measure_queries(context, measure_search)
    note = f"The share of matches within {MAX_MATCH_ERROR} pixels of the truth."
    return EvidenceResult(
        [Figure([scene]) for scene in scenes],
        [_compute_column_means(list(_STEP_MEASURES.values()), values)],
        f"{note} {context.sample_note}",
    )


def _create_match_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    search = _create_shown_search(contexts[0])
    steps = search.match_image(_find_counterpart(search), contexts[0].search_options)
    return list(formulas.create_match_formulas(steps))


_SHARED_FIELDS: frozendict[str, Any] = frozendict(
    create_preview=_create_preview,
    estimate_cost=_estimate_cost,
    page="search",
    uses_recipe=False,
    default_test_count=20,
)
RANKINGS = EvidenceType(
    compute_result=_compute_rankings,
    create_formulas=_create_ranking_formulas,
    measures={"ap": Measure("Mean AP"), "gain": Measure("Gain over A", "+.2f")},
    max_case_count=3,
    **_SHARED_FIELDS,
)
WORD_PRECISIONS = EvidenceType(
    compute_result=_compute_word_precisions,
    create_formulas=_create_word_formulas,
    measures={
        "rare": Measure("Rarest quarter", ".0%"),
        "common": Measure("Commonest quarter", ".0%"),
        "chance": Measure("Chance", ".0%"),
    },
    **_SHARED_FIELDS,
)
MATCH_PRECISIONS = EvidenceType(
    compute_result=_compute_match_precisions,
    create_formulas=_create_match_formulas,
    measures={
        measure: Measure(MATCH_STEP_TITLES[name], ".0%") for name, measure in _STEP_MEASURES.items()
    },
    frame_label="Step",
    **_SHARED_FIELDS,
)
