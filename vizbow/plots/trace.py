"""One panel for each stage of an image's trace."""

from collections.abc import Callable

import numpy as np

from vizbow.array_types import Ints
from vizbow.encoding.pyramid import iterate_levels
from vizbow.errors import InputError
from vizbow.inspection.words import find_strongest_words, render_word_map
from vizbow.pipeline.trace import EncodingTrace
from vizbow.plots.cells import create_cell_layers, format_level_name
from vizbow.plots.colours import HIGHLIGHT_COLOUR
from vizbow.plots.histograms import create_sections
from vizbow.plots.keypoints import create_angle_layers
from vizbow.plots.spec.scene import Bars, Circles, Layer, Raster, Scene, Squares

_MAX_MARKS = 600


def create_trace_panels(trace: EncodingTrace, kind: str = "trace") -> list[Scene | Bars]:
    """Return the panel of the stage `kind`, or for "trace", those of every stage in use."""
    if kind == "trace":
        has_cells = trace.encoder.stages.cell_count > 1
        return [create(trace) for name, create in _STAGES.items() if has_cells or name != "cells"]
    if kind not in _STAGES:
        raise InputError(f"kind is {kind!r}, but must be one of trace, {', '.join(_STAGES)}.")
    return [_STAGES[kind](trace)]


def _create_keypoint_scene(trace: EncodingTrace) -> Scene:
    features, extractor = trace.features, trace.encoder.stages.extractor
    indices: Ints = np.arange(len(features))
    caption = ""
    layers: list[Layer] = []
    if extractor.is_on_grid and len(features):
        # Each scale's grid is regular, but together they hide the image.
        scales = list(extractor.group_by_scale(features, []).values())
        indices = next((scale for scale in scales if len(scale) <= _MAX_MARKS), scales[-1])
        offsets = (
            features.x[indices] - features.width / 2,
            features.y[indices] - features.height / 2,
        )
        centre = features.select(indices[[np.hypot(*offsets).argmin()]])
        layers.append(Squares(centre.x, centre.y, centre.radius, colour=HIGHLIGHT_COLOUR))
        caption = f"The {len(indices):,} of the outlined size"
    elif len(features) > _MAX_MARKS:
        indices = np.random.default_rng(0).permutation(indices)[:_MAX_MARKS]
        caption = f"A random {_MAX_MARKS} of them"
    if features.angle is None:
        radius = max(features.width, features.height) / 220
        layers.append(
            Circles(features.x[indices], features.y[indices], radius, fill_opacity=1, line_width=0)
        )
    else:
        layers += create_angle_layers(features, indices, extractor)
    title = f"{len(features):,} keypoints"
    return Scene.from_image(trace.pixels, *layers, dim=0.25, title=title, caption=caption)


def _create_word_scene(trace: EncodingTrace) -> Scene:
    words = find_strongest_words(trace)
    return Scene.from_image(
        trace.pixels,
        Raster(render_word_map(trace)),
        title=f"{len(np.unique(words[words >= 0])):,} of {trace.encoder.word_count:,} words",
        caption="Similar words, similar colours",
    )


def _create_cell_scene(trace: EncodingTrace) -> Scene:
    level = max(
        iterate_levels(trace.encoder.stages.pyramids), key=lambda candidate: candidate.cell_count
    )
    cell_count = trace.encoder.stages.cell_count
    return Scene.from_image(
        trace.pixels,
        *create_cell_layers(trace, level),
        dim=0.25,
        title=f"{cell_count:,} cells" if cell_count > 1 else "1 cell",
        caption=f"The finest level: {format_level_name(level)}" if cell_count > 1 else "",
    )


def _create_histogram_bars(trace: EncodingTrace) -> Bars:
    title = f"Histogram of {trace.encoder.bin_count:,} bins"
    return Bars(trace.histogram, sections=create_sections(trace.encoder), title=title)


_STAGES: frozendict[str, Callable[[EncodingTrace], Scene | Bars]] = frozendict(
    keypoints=_create_keypoint_scene,
    words=_create_word_scene,
    cells=_create_cell_scene,
    histogram=_create_histogram_bars,
)
