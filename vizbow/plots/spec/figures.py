"""Matrices and charts as plain data, which the canvas and Matplotlib both draw."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from vizbow.plots.spec.scene import Panel


@dataclass(frozen=True)
class Matrix(Panel):
    """A grid of shaded cells that show `values`, rounded. Cell indices are row-major."""

    values: NDArray[Any]
    shades: NDArray[Any]
    """From −1, full orange, through 0, blank, to 1, full blue."""
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    _: KW_ONLY
    row_title: str
    column_title: str
    unit: str = ""
    signed: bool = False
    legend: Sequence[tuple[float, str]] = ()
    """Pairs of a shade and its label, in ascending order."""
    annotations: Sequence[str] = ()
    """A second line of text in each cell."""
    selected_index: int | None = None


@dataclass(frozen=True)
class Scale:
    """An axis of a chart."""

    title: str
    low: float
    high: float
    ticks: Sequence[float]
    labels: Sequence[str]
    reference_value: float | None = None
    """The position of a dashed vertical line. Only the x axis draws it."""


@dataclass(frozen=True)
class Series:
    """Points of a chart, with optional intervals from `low` to `high`."""

    x: Sequence[float]
    y: Sequence[float]
    _: KW_ONLY
    style: Literal["line", "curve", "points", "bars"] = "line"
    """A line has markers and a curve has none. Bars are horizontal."""
    name: str = ""
    colour: str = "accent"
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    labels: Sequence[str] = ()
    tooltips: Sequence[str] = ()
    """Only points with a tooltip can be picked."""


@dataclass(frozen=True)
class Chart(Panel):
    """Series between two axes. Point indices run over the series in order."""

    series: Sequence[Series]
    x_scale: Scale
    y_scale: Scale
    _: KW_ONLY
    height: int = 280
    selected_index: int | None = None


def create_linear_scale(
    title: str, values: Sequence[float], reference_value: float | None = None
) -> Scale:
    """Return an axis that covers `values` with round ticks, in at most six steps."""
    low, high = min(values), max(values)
    min_step = ((high - low) or abs(high) or 1) / 5
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    steps = (magnitude * factor for factor in (1, 2, 5, 10))
    step = next(candidate for candidate in steps if candidate >= min_step * 0.999)
    last_multiple = math.ceil(high / step - 1e-6)
    first_multiple = min(math.floor(low / step + 1e-6), last_multiple - 1)
    ticks = [round(multiple * step, 12) for multiple in range(first_multiple, last_multiple + 1)]
    labels = [format_number(tick) for tick in ticks]
    return Scale(title, ticks[0], ticks[-1], ticks, labels, reference_value)


def create_log_scale(title: str, values: Sequence[float]) -> Scale:
    """Return an axis for positive `values` that are drawn at their base-10 logarithm."""
    low, high = math.log10(min(values) / 1.6), math.log10(max(values) * 1.6)
    factors = (1, 2, 5) if high - low < 2.5 else (1,)
    exponents = range(math.floor(low), math.ceil(high))
    candidates = (factor * 10.0**exponent for exponent in exponents for factor in factors)
    tick_values = [value for value in candidates if low <= math.log10(value) <= high]
    ticks = [math.log10(value) for value in tick_values]
    return Scale(title, low, high, ticks, [format_number(value) for value in tick_values])


def create_categorical_scale(title: str, labels: Sequence[str], *, inverted: bool = False) -> Scale:
    """Return an axis with `labels[i]` at position i. An `inverted` y axis starts at the top."""
    limits = (len(labels) - 0.5, -0.5) if inverted else (-0.5, len(labels) - 0.5)
    return Scale(title, *limits, list(range(len(labels))), list(labels))


def format_number(value: float, format_spec: str = ",.10g") -> str:
    """Format `value` with a typographic minus sign."""
    return format(value, format_spec).replace("-", "−")
