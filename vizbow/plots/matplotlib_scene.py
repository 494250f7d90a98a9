"""Scenes and histograms on Matplotlib axes. The marks mirror `ui/canvas/static/marks.js`."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from vizbow.plots.colours import PRINT_COLOURS
from vizbow.plots.escaping import truncate_text
from vizbow.plots.spec.scene import (
    Arrows,
    Bars,
    Boxes,
    Circles,
    Colour,
    Labels,
    Lines,
    MarkValues,
    Raster,
    Scene,
    Squares,
    Wedges,
)

type _Marks = Arrows | Circles | Squares | Boxes | Lines | Wedges

# The canvas shows a scene about twice as large as a figure does.
_POINTS_PER_SCREEN_PIXEL = 0.5
_HALO_COLOUR, _HALO_WIDTH = (0.03, 0.04, 0.05, 0.7), 0.8
_ARC = np.linspace(0, 1, 33)
_ARROW = np.array([-1, 1, 0.3 - 0.4j, 1, 0.3 + 0.4j])
_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])
_MAX_BAR_COUNT = 2000


def draw_scene(axes: Axes, scene: Scene, size: tuple[float, float] | None = None) -> None:
    """Draw `scene`, with the data coordinates stretched to the (width, height) `size` if given."""
    width, height = size or (scene.width, scene.height)
    scale = np.array([width / scene.width, height / scene.height])
    for index, layer in enumerate(scene.layers):
        # Matplotlib would otherwise order the artists by type.
        zorder = index / len(scene.layers)
        if isinstance(layer, Raster):
            x, y, dx, dy = np.tile(scale, 2) * (layer.box or (0, 0, scene.width, scene.height))
            pixels = (layer.pixels * (1 - layer.dim)).astype(np.uint8)
            interpolation = "auto" if layer.smooth else "nearest"
            extent = x, x + dx, y + dy, y
            axes.imshow(
                pixels, extent=extent, origin="upper", interpolation=interpolation, zorder=zorder
            )
        elif isinstance(layer, Labels):
            _draw_labels(axes, layer, scale)
        else:
            _draw_marks(axes, layer, scale, zorder)
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], aspect="equal")
    axes.set_xlabel(textwrap.fill(truncate_text(scene.caption, 80), 44), size=7)
    axes.spines[:].set_visible(False)


def draw_bars(axes: Axes, bars: Bars) -> None:
    """Draw a histogram. In a long one, each bar spans the extremes of a range of bins."""
    values = bars.values
    edges = np.linspace(0, len(values), min(len(values), _MAX_BAR_COUNT) + 1).astype(int)
    high = np.maximum.reduceat(values, edges[:-1]).clip(min=0)
    low = np.minimum.reduceat(values, edges[:-1]).clip(max=0)
    colour = _convert_colours(bars.bar_colour)[0]
    axes.stairs(high, edges - 0.5, baseline=low, fill=True, color=colour, linewidth=0.3)
    axes.set(xlim=(-0.5, len(values) - 0.5), xlabel=bars.unit)
    if len(bars.sections) > 1:
        counts = np.array([section.bar_count for section in bars.sections])
        borders = counts.cumsum() - 0.5
        for border in borders[:-1]:
            axes.axvline(border, color=PRINT_COLOURS["faint"], linewidth=0.7)
        names = [section.name for section in bars.sections]
        style: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(names) > 3 else {}
        axes.set_xticks(borders - counts / 2, names, **style)
        axes.set_xlabel("")
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_labels(axes: Axes, layer: Labels, scale: NDArray[Any]) -> None:
    for x, y, text in np.broadcast(layer.x, layer.y, np.array(layer.texts, object)):
        axes.text(
            x * scale[0],
            y * scale[1],
            text,
            ha=layer.align,
            va="center",
            size=layer.font_size * _POINTS_PER_SCREEN_PIXEL,
            color=_convert_colours(layer.colour)[0],
            path_effects=[withStroke(linewidth=1.5, foreground=_HALO_COLOUR)] * layer.halo,
        )


def _draw_marks(axes: Axes, layer: _Marks, scale: NDArray[Any], zorder: float) -> None:
    outlines = _compute_outlines(layer)
    if not len(outlines):
        return
    paths = list(np.stack([outlines.real, outlines.imag], axis=-1) * scale)
    colours, line_width = (
        _convert_colours(layer.colour),
        layer.line_width * _POINTS_PER_SCREEN_PIXEL,
    )
    style: dict[str, Any] = {"zorder": zorder, "capstyle": "round", "joinstyle": "round"}
    if layer.halo and line_width:
        halo_width = line_width + _HALO_WIDTH
        axes.add_collection(LineCollection(paths, color=_HALO_COLOUR, lw=halo_width, **style))
    if opacity := layer.fill_opacity * layer.opacity:
        axes.add_collection(PolyCollection(paths, color=colours, alpha=opacity, lw=0, **style))
    if line_width:
        style |= {"alpha": layer.opacity, "lw": line_width}
        axes.add_collection(LineCollection(paths, color=colours, **style))


def _compute_outlines(layer: _Marks) -> NDArray[Any]:
    """Return the (marks, vertices) polylines of `layer`, as complex numbers x + iy."""
    if isinstance(layer, Lines | Boxes):
        x0, y0, x1, y1 = _broadcast_columns(layer.x0, layer.y0, layer.x1, layer.y1)
        if isinstance(layer, Lines):
            return np.hstack([x0, x1]) + 1j * np.hstack([y0, y1])
        return np.hstack([x0, x1, x1, x0, x0]) + 1j * np.hstack([y0, y0, y1, y1, y0])
    match layer:
        case Arrows():
            size, angle, shape = layer.length / 2, layer.angle, _ARROW
        case Squares():
            size, angle, shape = layer.radius, layer.angle, _SQUARE
        case Circles():
            size, angle, shape = layer.radius, 0.0, np.exp(2j * np.pi * _ARC)
            if layer.angle is not None:
                angle, shape = layer.angle, np.append(0, shape)
        case Wedges():
            arcs = np.exp(1j * _broadcast_columns(layer.end - layer.start)[0] * _ARC)
            size, angle, shape = layer.radius, layer.start, np.pad(arcs, ((0, 0), (1, 1)))
    x, y, sizes, angles = _broadcast_columns(layer.x, layer.y, size, angle)
    return x + 1j * y + sizes * np.exp(1j * angles) * shape


def _broadcast_columns(*values: MarkValues) -> list[NDArray[Any]]:
    return [column.reshape(-1, 1) for column in np.broadcast_arrays(*values)]


def _convert_colours(colour: Colour) -> NDArray[Any]:
    """Return (1 or marks, 4) RGBA in [0, 1]."""
    if isinstance(colour, str):
        return to_rgba_array(PRINT_COLOURS.get(colour, colour))
    return to_rgba_array(colour / 255)
