"""Images beside their histograms and the distances between those."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats
from vizbow.data.image_io import reduce_image
from vizbow.encoding.pyramid import iterate_levels
from vizbow.inspection.histograms import HistogramRow
from vizbow.pipeline.encoder import Encoder
from vizbow.plots.cells import create_cell_layers, format_level_name
from vizbow.plots.colours import HIGHLIGHT_COLOUR, get_class_colour
from vizbow.plots.spec.scene import (
    BarLinks,
    Bars,
    Boxes,
    Circles,
    Labels,
    Layer,
    Panel,
    Raster,
    Scene,
    Section,
    Targets,
)

_MAX_IMAGE_SIDE = 400
_GAUGE_WIDTH = 120


def create_sections(encoder: Encoder) -> list[Section]:
    """Return a section for each level of the histogram, and one for any constellations."""
    bins_per_cell = encoder.word_count * encoder.bins_per_word
    sections = [
        Section(
            format_level_name(level) if level.cues else "words",
            level.cell_count * bins_per_cell,
            level.cell_count,
        )
        for level in iterate_levels(encoder.stages.pyramids)
    ]
    if constellation_count := encoder.bin_count - encoder.word_bin_count:
        title = "constellations" if encoder.objects is None else "objects"
        sections.append(Section(title, constellation_count))
    return sections


def create_comparison_panels(
    rows: Sequence[HistogramRow], classes: Sequence[str], word: int
) -> list[Panel]:
    """Draw three panels for each row: the image, its histogram, and its distance from the first."""
    encoder = rows[0].trace.encoder
    max_value = _choose_max_value([row.trace.histogram for row in rows], encoder.stages.cell_count)
    panels: list[Panel] = []
    for row in rows:
        item, colour = row.trace.item, get_class_colour(row.trace.item.label, classes)
        bars = Bars(
            row.trace.histogram,
            bar_colour=colour if classes else "accent",
            max_value=max_value,
            zoomable=True,
            sections=create_sections(encoder),
            unit="word" if encoder.bins_per_word == 1 else "bin",
            selected_index=word * encoder.bins_per_word,
            title=item.name,
            links=row.links and BarLinks(len(panels), *row.links, encoder.bins_per_word),
            description=f"Histogram of {item.name}",
        )
        metric = _create_distance_scene(row, colour) if panels else _create_size_scene(encoder)
        panels += [_create_image_scene(row, word, colour), bars, metric]
    return panels


def _choose_max_value(histograms: Sequence[Floats], cell_count: int) -> float:
    """Return a shared axis limit that ignores a few outliers, such as each cell's flat patches."""
    values = np.abs(np.concatenate(histograms))
    rank = min((2 + cell_count) * len(histograms) + len(values) // 2000, len(values) // 100)
    return float(
        min(values.max(), 1.5 * np.partition(values, -1 - rank)[-1 - rank]) or values.max()
    )


def _create_image_scene(row: HistogramRow, word: int, colour: str) -> Scene:
    trace, features = row.trace, row.trace.features
    # Borders stay legible on a thumbnail, unlike angle wedges and colour bands.
    level = max(
        iterate_levels(trace.encoder.stages.pyramids),
        key=lambda level: ({"angle", "colour"}.isdisjoint(level.cues), level.cell_count),
    )
    radii = np.sqrt(np.minimum(row.weights, 1)) * max(features.width, features.height) / 50
    dots = features.x[row.voters], features.y[row.voters], radii
    layers = [
        Raster(reduce_image(trace.pixels, _MAX_IMAGE_SIDE), dim=0.12),
        *create_cell_layers(trace, level),
        Circles(*dots, colour=HIGHLIGHT_COLOUR, fill_opacity=1, line_width=0.3),
    ]
    targets = features.select(slice(None if row.links else 0))
    summary = f"{trace.item.name}, where {len(row.voters)} features vote for word {word}"
    return Scene(
        features.width,
        features.height,
        layers,
        title=row.role,
        colour=colour,
        targets=Targets(targets.x, targets.y, targets.radius),
        description=f"{row.role}: {summary}",
    )


def _create_size_scene(encoder: Encoder) -> Scene:
    factors = encoder.stages.cell_count, encoder.word_count, encoder.bins_per_word
    note = " × ".join(f"{factor:,}" for factor in factors if factor > 1)
    if constellation_count := encoder.bin_count - encoder.word_bin_count:
        note += f" + {constellation_count:,}"
    size = f"{encoder.bin_count:,}"
    layers = _create_value_labels(size, "one for each word" if note == size else note)
    return Scene(_GAUGE_WIDTH, 100, layers, title="Bins", description=f"Size: {size} bins")


def _create_distance_scene(row: HistogramRow, colour: str) -> Scene:
    filled_width = _GAUGE_WIDTH * min(row.distance, 1)
    layers = [
        *_create_value_labels(f"{row.distance:.3f}", "0 alike, 1 unrelated"),
        Boxes(0, 50, _GAUGE_WIDTH, 62, colour="faint", fill_opacity=1, line_width=0),
        Boxes(0, 50, filled_width, 62, colour=colour, fill_opacity=1, line_width=0),
    ]
    description = f"Distance, {row.role.lower()}: {row.distance:.3f}"
    return Scene(_GAUGE_WIDTH, 100, layers, title="Distance", description=description)


def _create_value_labels(value: str, note: str) -> list[Layer]:
    return [
        Labels(0, 26, [value], "ink", font_size=26, align="left"),
        Labels(0, 78, [note], align="left"),
    ]
