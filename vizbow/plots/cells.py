"""The cells of each cue: rectangles, rings and sectors, angle wedges, and colour bands."""

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.encoding.pyramid import Level, iterate_levels, quantise_cue
from vizbow.features.base import Features
from vizbow.inspection.histograms import compute_band_colours
from vizbow.pipeline.trace import EncodingTrace
from vizbow.plots.colours import get_angle_colours
from vizbow.plots.spec.scene import Arrows, Boxes, Circles, Layer, Lines, Scene, Wedges

_CELL_NAMES = frozendict(
    {"x": "columns", "y": "rows", "radius": "rings", "polar-angle": "sectors"}
    | {"angle": "angle wedges", "colour": "colour bands"}
)
_MAX_MARKS = 160


def format_level_name(level: Level) -> str:
    """Return a label such as "2 × 2" or "3 rings"."""
    if level.cell_count == 1:
        return "all"
    if set(level.cues) == {"x", "y"}:
        return f"{level.division_count} × {level.division_count}"
    return " × ".join(f"{level.division_count} {_CELL_NAMES[cue]}" for cue in level.cues)


def create_level_scenes(trace: EncodingTrace) -> list[Scene]:
    """Draw the image once for each level that has several cells."""
    bins_per_cell = trace.encoder.word_count * trace.encoder.bins_per_word
    return [
        Scene.from_image(
            trace.pixels,
            *create_cell_layers(trace, level),
            dim=0.25,
            title=format_level_name(level),
            caption=f"{level.cell_count * bins_per_cell:,} bins",
        )
        for level in iterate_levels(trace.encoder.stages.pyramids)
        if level.cell_count > 1
    ]


def create_cell_layers(trace: EncodingTrace, level: Level) -> list[Layer]:
    """Return the layers that show the cells of `level` over the image."""
    width, height = trace.features.width, trace.features.height
    borders = np.arange(1, level.division_count) / level.division_count
    layers: list[Layer] = []
    for cue in level.cues if level.division_count > 1 else ():
        match cue:
            case "x":
                layers.append(Lines(borders * width, 0, borders * width, height))
            case "y":
                layers.append(Lines(0, borders * height, width, borders * height))
            case "radius":
                # Cues are fractions of the sides, so a ring is an ellipse on the image.
                angles = np.linspace(0, 2 * np.pi, 65)
                x, y = _convert_from_polar(borders[:, None], angles, width, height)
                endpoints = x[:, :-1], y[:, :-1], x[:, 1:], y[:, 1:]
                layers.append(Lines(*(values.ravel() for values in endpoints)))
            case "polar-angle":
                angles = 2 * np.pi * np.append(borders, 0) - np.pi
                x, y = _convert_from_polar(1, angles, width, height)
                layers.append(Lines(width / 2, height / 2, x, y))
            case "angle":
                layers += _create_wedge_layers(trace, level.division_count)
            case "colour":
                layers += _create_band_layers(trace, level.division_count)
    return layers


def _convert_from_polar(
    radius: float | np.ndarray, angles: np.ndarray, width: int, height: int
) -> tuple[Floats, Floats]:
    distance = radius / 2**0.5
    return (0.5 + distance * np.cos(angles)) * width, (0.5 + distance * np.sin(angles)) * height


def _sample_marked_features(features: Features) -> Ints:
    """Return the indices of a few features that are not flat, to draw on a thumbnail."""
    indices = np.flatnonzero(features.descriptors.any(axis=1))
    return np.random.default_rng(0).permutation(indices)[:_MAX_MARKS]


def _create_wedge_layers(trace: EncodingTrace, wedge_count: int) -> list[Layer]:
    """Draw features in the colour of their wedge, and the wedges as a legend in the corner."""
    features, indices = trace.features, _sample_marked_features(trace.features)
    edges = np.linspace(0, 2 * np.pi, wedge_count + 1)
    colours = get_angle_colours((edges[:-1] + edges[1:]) / 2)
    cues, radius = trace.cues["angle"][indices], min(features.width, features.height) / 6
    arrows = features.x[indices], features.y[indices], 2 * np.pi * cues, radius / 2.5
    centre = features.width - 1.15 * radius, features.height - 1.15 * radius
    legend = *centre, radius, edges[:-1], edges[1:]
    return [
        Arrows(*arrows, colour=colours[quantise_cue(cues, wedge_count)], line_width=1.2),
        Wedges(*legend, colour=colours, fill_opacity=1, line_width=0),
        Wedges(*legend, colour="#14181f", line_width=1, halo=False),
    ]


def _create_band_layers(trace: EncodingTrace, band_count: int) -> list[Layer]:
    """Draw features in the mean colour of their band, and the bands as a legend at the bottom."""
    features, indices = trace.features, _sample_marked_features(trace.features)
    colours = compute_band_colours(trace, band_count)
    bands = quantise_cue(trace.cues["colour"][indices], band_count)
    edges = np.linspace(0, features.width, band_count + 1)
    dots = features.x[indices], features.y[indices], max(features.width, features.height) / 55
    legend = edges[:-1], 0.86 * features.height, edges[1:], features.height
    return [
        Circles(*dots, line_width=1.5, halo=False),
        Circles(*dots, colour=colours[bands], fill_opacity=1, line_width=0),
        Boxes(*legend, colour=colours, fill_opacity=1, line_width=0),
        Boxes(*legend),
    ]
