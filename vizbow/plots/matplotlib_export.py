"""Panels drawn by Matplotlib: as figure files for publication, or on a caller's axes."""

import io
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import matplotlib as mpl
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import LinearSegmentedColormap
lazy from matplotlib.figure import Figure
lazy from matplotlib.text import Annotation, Text

from vizbow.plots.colours import DIVERGING_SCALE, PRINT_COLOURS, SEQUENTIAL_SCALE
from vizbow.plots.escaping import truncate_text
from vizbow.plots.spec.figures import Chart, Matrix, Series, format_number
from vizbow.plots.spec.scene import Bars, Scene
lazy from vizbow.plots.matplotlib_scene import draw_bars, draw_scene

type ExportablePanel = Matrix | Chart | Scene | Bars

MIME_TYPES = frozendict(png="image/png", svg="image/svg+xml", pdf="application/pdf")

_RC_PARAMS = frozendict(
    {
        "font.size": 8,
        "axes.titlesize": 9,
        "text.parse_math": False,
        # Text stays editable, and journals refuse the default Type 3 fonts.
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }
)
_SINGLE_PICTURE_FACTOR = 2
_LINE_FORMATS = frozendict(line="o-", curve="-", points="o")
# Matplotlib's settings are global, and visitors export from several threads.
_lock = threading.Lock()


def render_figure(panels: Sequence[ExportablePanel], file_format: str, dpi: int = 300) -> bytes:
    """Draw `panels` in one row, and return a file of `file_format`, a key of `MIME_TYPES`."""
    with _lock, mpl.rc_context(dict(_RC_PARAMS)), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(compute_figure_size(panels), layout="compressed")
        axes_row = figure.subplots(1, len(panels), squeeze=False)[0]
        for panel, axes in zip(panels, axes_row, strict=True):
            _draw_panel(axes, panel)
        _hide_overlapping_labels(figure)
        file = io.BytesIO()
        figure.savefig(file, format=file_format, dpi=dpi, bbox_inches="tight", pad_inches=0.04)
    return file.getvalue()


def draw_panels(
    axes: Axes, panels: Sequence[ExportablePanel], scene_size: tuple[float, float] | None = None
) -> None:
    """Draw one panel on `axes`, or several in a row of insets. No global setting changes.

    `scene_size` is the width and height that a scene has in data coordinates, if not its own.
    """
    if len(panels) == 1:
        _draw_panel(axes, panels[0], scene_size)
        return
    axes.set_axis_off()
    for index, panel in enumerate(panels):
        # A panel with a y axis needs a margin for its labels.
        margin = 0.02 if isinstance(panel, Scene) else 0.2
        inset = axes.inset_axes(
            ((index + margin) / len(panels), 0, (0.98 - margin) / len(panels), 1)
        )
        _draw_panel(inset, panel, scene_size)
        inset.title.set_fontsize("small")


def compute_figure_size(panels: Sequence[ExportablePanel]) -> tuple[float, float]:
    """Return the width and height in inches of `panels` in one row."""
    widths, heights = zip(*map(_compute_size_in_inches, panels), strict=True)
    factor = (
        _SINGLE_PICTURE_FACTOR if len(panels) == 1 and isinstance(panels[0], Scene | Bars) else 1
    )
    return factor * sum(widths), factor * max(heights)


def _draw_panel(
    axes: Axes, panel: ExportablePanel, scene_size: tuple[float, float] | None = None
) -> None:
    axes.set_title(truncate_text(panel.title, 60))
    match panel:
        case Matrix():
            _draw_matrix(axes, panel)
        case Chart():
            _draw_chart(axes, panel)
        case Scene():
            draw_scene(axes, panel, scene_size)
        case Bars():
            draw_bars(axes, panel)
    # A class or file name may contain `$`, and a caller's axes have the caller's settings.
    for text in axes.findobj(Text):
        text.set(parse_math=False, usetex=False)


def _truncate_labels(labels: Sequence[str]) -> list[str]:
    return [truncate_text(label, 32) for label in labels]


def _hide_overlapping_labels(figure: Figure) -> None:
    """Hide each annotation that overlaps an earlier visible one."""
    if labels := figure.findobj(Annotation):
        figure.draw_without_rendering()
    visible_boxes: list[Any] = []
    for label in labels:
        box = label.get_window_extent().padded(-1)
        label.set_visible(not any(map(box.overlaps, visible_boxes)))
        if label.get_visible():
            visible_boxes.append(box)


def _compute_size_in_inches(panel: ExportablePanel) -> tuple[float, float]:
    match panel:
        case Matrix():
            row_count, column_count = panel.values.shape
            cell_size = min(0.45, max(3 / max(row_count, column_count), 0.075))
            return 1.7 + cell_size * column_count, 1.2 + cell_size * row_count
        case Chart():
            return 3.5, 2.6
        case Bars():
            return 2.8, 1.3
        case Scene():
            return 2.3, 0.5 + 2.3 * min(panel.height / panel.width, 1.5)


def _draw_matrix(axes: Axes, matrix: Matrix) -> None:
    max_length = max(matrix.values.shape)
    is_large = max_length > 10
    font_size = 8 if not is_large else 6.5 if max_length <= 24 else 4.5
    scale = DIVERGING_SCALE if matrix.signed else SEQUENTIAL_SCALE
    colour_map = LinearSegmentedColormap.from_list("", scale)
    image = axes.imshow(
        matrix.shades, colour_map, vmin=-matrix.signed, vmax=1, interpolation="none", origin="upper"
    )
    column_style: dict[str, Any] = {"size": font_size}
    if is_large or max(map(len, matrix.column_labels)) > 5:
        rotation = 90 if is_large else 40
        column_style.update(rotation=rotation, ha="right", va="center", rotation_mode="anchor")
    row_labels, column_labels = map(_truncate_labels, (matrix.row_labels, matrix.column_labels))
    axes.set_xticks(range(len(column_labels)), column_labels, **column_style)
    axes.set_yticks(range(len(row_labels)), row_labels, size=font_size)
    axes.set(xlabel=matrix.column_title, ylabel=matrix.row_title)
    axes.tick_params(length=0, pad=5)
    axes.spines[:].set_visible(False)
    if max_length <= 24:
        has_long_values = matrix.signed or matrix.values.max() > 99
        is_crowded = bool(matrix.annotations) or (is_large and has_long_values)
        _draw_cell_values(axes, matrix, font_size - 1.5 * is_crowded)
    colour_bar = axes.figure.colorbar(image, shrink=0.7, aspect=25, label=matrix.unit.strip())
    shades, labels = [shade for shade, _ in matrix.legend], [label for _, label in matrix.legend]
    colour_bar.set_ticks(shades, labels=labels)
    colour_bar.ax.spines[:].set_visible(False)


def _draw_cell_values(axes: Axes, matrix: Matrix, font_size: float) -> None:
    for index, ((row, column), value) in enumerate(np.ndenumerate(matrix.values)):
        if not value and not matrix.annotations:
            continue
        text = format_number(round(value), "+d" if matrix.signed else "d")
        if matrix.annotations:
            text += f"\n{matrix.annotations[index]}"
        colour = "white" if abs(matrix.shades[row, column]) > 0.68 else PRINT_COLOURS["ink"]
        axes.text(column, row, text, ha="center", va="center", size=font_size, color=colour)


def _draw_chart(axes: Axes, chart: Chart) -> None:
    x_scale, y_scale = chart.x_scale, chart.y_scale
    for series in chart.series:
        _draw_series(axes, series, x_scale.low)
    if (reference := x_scale.reference_value) is not None:
        axes.axvline(reference, color=PRINT_COLOURS["ink"], linestyle="--", linewidth=0.7)
    is_crowded = sum(map(len, x_scale.labels)) > 40
    axes.set_xticks(x_scale.ticks, _truncate_labels(x_scale.labels), rotation=45 * is_crowded)
    axes.set_yticks(y_scale.ticks, _truncate_labels(y_scale.labels))
    axes.set(xlabel=x_scale.title, xlim=(x_scale.low, x_scale.high))
    axes.set(ylabel=y_scale.title, ylim=(y_scale.low, y_scale.high), axisbelow=True)
    axes.grid(axis="y", color="#e8e9eb", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    if any(series.name for series in chart.series):
        axes.legend(frameon=False)


def _draw_series(axes: Axes, series: Series, bar_origin: float) -> None:
    x, y, colour = series.x, series.y, PRINT_COLOURS.get(series.colour, series.colour)
    if series.low and series.style == "line":
        axes.fill_between(x, series.low, series.high, color=colour, alpha=0.16, linewidth=0)
    elif series.low:
        axes.vlines(x, series.low, series.high, color=colour, alpha=0.5, linewidth=1)
    if series.style == "bars":
        axes.barh(y, np.subtract(x, bar_origin), height=0.55, left=bar_origin, color=colour)
    else:
        axes.plot(
            x,
            y,
            _LINE_FORMATS[series.style],
            color=colour,
            label=truncate_text(series.name, 44),
            linewidth=1.2,
            markersize=3.5,
            clip_on=False,
        )
    for label, point in zip(_truncate_labels(series.labels), zip(x, y, strict=True), strict=False):
        axes.annotate(label, point, (4, 0), textcoords="offset points", size=6.5, va="center")
