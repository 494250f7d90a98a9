"""An image's histogram beside that of its counterpart, and the cells of a pyramid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, override

import cv2
import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Pixels
from vizbow.components import Formula
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.features.base import Features
from vizbow.inspection.encoding_formulas import create_histogram_formulas
from vizbow.inspection.histograms import compare_histograms, compute_scaled_distance
from vizbow.inspection.thumbnails import shuffle_tiles
from vizbow.inspection.words import find_dominant_word
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import (
    ATTENTION_COLOUR,
    BASE_COLOUR,
    BIN_COUNT_MEASURE,
    EvidenceResult,
    EvidenceType,
    Figure,
    Measure,
)
from vizbow.lessons.evidence.cost import estimate_test_cost, estimate_traces_cost
from vizbow.lessons.evidence.previews import create_image_preview
from vizbow.pipeline.trace import EncodingTrace, trace_image
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plots.cells import create_level_scenes
from vizbow.plots.colours import interpolate_colours
from vizbow.plots.histograms import create_comparison_panels
from vizbow.plots.spec.scene import Bars, Scene
from vizbow.recipe.stages import ChannelStages

_MIN_RELATIVE_DIFFERENCE = 0.25
_COUNTERPART_TITLES = frozendict(
    {"another-class": "Another class", "shuffled": "Shuffled", "turned": "Turned", "grey": "Grey"}
)


class _ShuffledImage(WorkingImage):
    """Moves each feature with its tile. Extraction from the shuffled pixels would add the seams."""

    @override
    def extract_features(self, stages: ChannelStages, *, angles: bool = False) -> Features:
        features = super().extract_features(stages, angles=angles)
        height, width = features.height, features.width
        # Shuffling an image of pixel indices gives the permutation of the pixels.
        pixel_indices: NDArray[Any] = np.arange(height * width).reshape(height, width)
        destinations = np.argsort(shuffle_tiles(pixel_indices, 0), axis=None)
        rows = features.y.astype(int).clip(0, height - 1)
        columns = features.x.astype(int).clip(0, width - 1)
        new_rows, new_columns = np.divmod(destinations[rows * width + columns], width)
        x, y = features.x + (new_columns - columns), features.y + (new_rows - rows)
        return replace(features, x=x.astype(np.float32), y=y.astype(np.float32))


def select_reference_item(context: LessonContext, item: Item, *, same_class: bool) -> Item:
    """Return a training image of the class of `item` or of another, chosen by its digest."""
    candidates = [
        candidate
        for candidate in context.split.train
        if candidate != item and (candidate.label == item.label) == same_class
    ]
    if not candidates:
        relation = "of its class" if same_class else "of another class"
        raise InputError(f"There is no training image {relation} to compare with {item.name}.")
    return candidates[int(item.digest[:8], 16) % len(candidates)]


def create_counterpart_preview(context: LessonContext) -> Figure:
    """Show the selected image and its counterpart."""
    pixels = _render_counterpart(context, context.item)
    counterpart = Scene.from_image(pixels, title=_COUNTERPART_TITLES[context.counterpart])
    return Figure([*create_image_preview(context).panels, counterpart])


def _render_counterpart(context: LessonContext, item: Item) -> Pixels:
    pixels = context.read_pixels(item)
    match context.counterpart:
        case "another-class":
            return context.read_pixels(select_reference_item(context, item, same_class=False))
        case "shuffled":
            return shuffle_tiles(pixels, 0)
        case "turned":
            return np.ascontiguousarray(np.rot90(pixels, -1))
        case "grey":
            return np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)] * 3)


def _trace_counterpart(context: LessonContext, item: Item) -> EncodingTrace:
    encoder = context.encoder
    if context.counterpart == "shuffled":
        return EncodingTrace(encoder, _ShuffledImage(item, encoder.scaling, encoder.caches))
    return trace_image(encoder, Item.from_pixels(_render_counterpart(context, item)))


def _create_bars(traces: Sequence[EncodingTrace], title: str) -> list[Bars]:
    """Return the bar charts of the Histograms page for `traces`, on one scale."""
    traces_by_role = {str(index): trace for index, trace in enumerate(traces)}
    panels = create_comparison_panels(compare_histograms(traces_by_role, 0, link_bins=False), (), 0)
    return [
        replace(
            panel,
            title=title,
            description=title,
            selected_index=None,
            zoomable=False,
            bar_colour=BASE_COLOUR,
        )
        for panel in panels
        if isinstance(panel, Bars)
    ]


def _create_difference_bars(context: LessonContext) -> list[Bars]:
    traces = context.trace, _trace_counterpart(context, context.item)
    original, counterpart = _create_bars(traces, context.case_name)
    a, b = original.values, counterpart.values
    differs = np.abs(b - a) > _MIN_RELATIVE_DIFFERENCE * np.maximum(np.abs(a), np.abs(b)) + 1e-6
    title = f"{differs.sum():,} of {len(b):,} bins differ by over {_MIN_RELATIVE_DIFFERENCE:.0%}"
    colours = interpolate_colours((BASE_COLOUR, ATTENTION_COLOUR), differs)
    description = f"{context.case_name}: {title}"
    counterpart = replace(counterpart, bar_colour=colours, title=title, description=description)
    return [original, counterpart]


def _compute_histogram_distances(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Measure each image's distance from its counterpart, and from an image of its class."""

    def measure_image(context: LessonContext, item: Item) -> dict[str, float]:
        encoder = context.encoder
        histogram = trace_image(encoder, item).histogram
        other_traces = {
            "apart": _trace_counterpart(context, item),
            "same": trace_image(encoder, select_reference_item(context, item, same_class=True)),
        }
        return {
            name: compute_scaled_distance(histogram, trace.histogram, encoder.coder.metric)
            for name, trace in other_traces.items()
        }

    images = create_counterpart_preview(contexts[0]).panels
    columns = [images, *map(_create_difference_bars, contexts)]
    panels = [panel for row in zip(*columns, strict=True) for panel in row]
    figure = Figure(panels, [1, *[5 / len(contexts)] * len(contexts)])
    measurements = [
        context.compute_test_means(partial(measure_image, context)) for context in contexts
    ]
    note = f"0 is identical, 1 unrelated. {contexts[0].sample_note}"
    return EvidenceResult([figure], measurements, note)


def _create_distance_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    context = contexts[-1]
    same_class_item = select_reference_item(context, context.item, same_class=True)
    traces = [
        context.trace,
        _trace_counterpart(context, context.item),
        trace_image(context.encoder, same_class_item, memoise=True),
    ]
    formulas = create_histogram_formulas(traces, find_dominant_word(context.trace))
    return formulas if context.channel.coded else formulas[1:]


def _compute_pyramid_cells(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Show the cells of each level on the image, and the concatenated histogram."""
    (context,) = contexts
    encoder = context.encoder
    scenes = [replace(scene, caption="") for scene in create_level_scenes(context.trace)]
    bars = _create_bars([context.trace], "All the cells, end to end")
    counts = {
        "words": encoder.word_count,
        "cells": encoder.stages.cell_count,
        "bins": encoder.bin_count,
    }
    figure = Figure([*scenes, *bars], [1] * len(scenes) + [1.5])
    return EvidenceResult([figure], [counts], "Counted in the histogram of this image.")


def _create_pooling_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    trace = contexts[0].trace
    return create_histogram_formulas([trace] * 3, find_dominant_word(trace))[1:2]


HISTOGRAM_DISTANCES = EvidenceType(
    create_preview=create_counterpart_preview,
    compute_result=_compute_histogram_distances,
    create_formulas=_create_distance_formulas,
    estimate_cost=partial(estimate_test_cost, repeat_count=3),
    measures={"apart": Measure("Distance", ".3f"), "same": Measure("Two of one class", ".3f")},
    page="histograms",
    max_case_count=3,
    default_test_count=16,
)
PYRAMID_CELLS = EvidenceType(
    create_preview=create_image_preview,
    compute_result=_compute_pyramid_cells,
    create_formulas=_create_pooling_formulas,
    estimate_cost=lambda context: estimate_traces_cost(context, [context.item]),
    measures={
        "words": Measure("Words", ",.0f"),
        "cells": Measure("Cells", ",.0f"),
        "bins": BIN_COUNT_MEASURE,
    },
    page="histograms",
)
