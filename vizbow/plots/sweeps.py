"""A sweep as a curve or a heat map, with its confidence intervals."""

import math
from dataclasses import replace

import numpy as np

from vizbow.evaluation.sweep import Axis, Sweep
from vizbow.evaluation.tables import Cell, Table
from vizbow.plots.spec.figures import (
    Chart,
    Matrix,
    Scale,
    Series,
    create_categorical_scale,
    create_linear_scale,
)
from vizbow.plots.spec.tables import convert_to_percent

_MIN_SHADE = 0.08


def plot_sweep(sweep: Sweep, reference_value: float | None = None) -> Chart | Matrix:
    """Return a chart for one axis, or a matrix for two. Target indices follow `sweep.points`.

    Parameters
    ----------
    reference_value
        For one axis, the position of a dashed vertical line.
    """
    if intervals := [point.accuracy for point in sweep.points if point.accuracy]:
        metric_name, axis_title = "Accuracy", "accuracy, %"
        values, low, high = (100 * np.array(intervals).T).tolist()
    else:
        metric_name, axis_title = "Mean AP", "mean AP"
        values, low, high = [100 * point.mean_ap for point in sweep.points], [], []
    interval_texts = [f"{start:.0f}–{end:.0f}" for start, end in zip(low, high, strict=True)]
    best_index = sweep.points.index(sweep.best_point)
    setting_titles = [_format_setting(axis) for axis in sweep.axes]
    title = f"{metric_name} against {' and '.join(setting_titles)}"

    if len(sweep.axes) == 2:
        row_axis, column_axis = sweep.axes
        grid = np.reshape(values, (len(row_axis.values), -1))
        shades = _MIN_SHADE + (1 - _MIN_SHADE) * (grid - grid.min()) / (np.ptp(grid) or 1)
        return Matrix(
            grid,
            shades,
            row_axis.values,
            column_axis.values,
            row_title=setting_titles[0],
            column_title=setting_titles[1],
            unit="%",
            annotations=interval_texts,
            legend=[(_MIN_SHADE, f"{grid.min():.0f}"), (1.0, f"{grid.max():.0f}")],
            selected_index=best_index,
            title=title,
        )

    (axis,) = sweep.axes
    x, x_scale = _layout_axis(axis)
    tooltips = [
        f"{x_scale.title} = {text}: {y:.1f}" for text, y in zip(axis.values, values, strict=True)
    ]
    if interval_texts:
        tooltips = [
            f"{text} ({bounds})" for text, bounds in zip(tooltips, interval_texts, strict=True)
        ]
    is_ordered = _parse_ascending_numbers(axis) is not None
    series = Series(
        x, values, style="line" if is_ordered else "points", low=low, high=high, tooltips=tooltips
    )
    return Chart(
        [series],
        replace(x_scale, reference_value=reference_value),
        create_linear_scale(axis_title, values + low + high),
        title=title,
        selected_index=best_index,
    )


def tabulate_sweep(sweep: Sweep) -> Table:
    """Return the points in per cent, for display. Files use `Sweep.create_table`."""
    rows: list[list[Cell]] = [
        [
            *point.values,
            *map(convert_to_percent, (*(point.accuracy or (None, None, None)), point.mean_ap)),
            point.dimensions,
        ]
        for point in sweep.points
    ]
    columns = [*map(_format_setting, sweep.axes), "accuracy", "low", "high", "mean AP", "bins"]
    return Table(columns=columns, rows=rows)


def _format_setting(axis: Axis) -> str:
    return "α" if axis.setting.endswith("alpha") else axis.setting


def _parse_ascending_numbers(axis: Axis) -> list[float] | None:
    """Return None unless the values are finite numbers in ascending order."""
    try:
        numbers = [float(value) for value in axis.values]
    except ValueError:
        return None
    return numbers if numbers == sorted(numbers) and all(map(math.isfinite, numbers)) else None


def _layout_axis(axis: Axis) -> tuple[list[float], Scale]:
    """Return the x positions and their scale, which is logarithmic for a geometric sequence."""
    title, positions = _format_setting(axis), _parse_ascending_numbers(axis)
    if positions is None or positions[0] == positions[-1]:
        return list(range(len(axis.values))), create_categorical_scale(title, axis.values)
    if 0 < 10 * positions[0] <= positions[-1] and np.median(positions) < positions[-1] / 3:
        positions = [math.log10(value) for value in positions]
    margin = (positions[-1] - positions[0]) / 50
    return positions, Scale(
        title, positions[0] - margin, positions[-1] + margin, positions, axis.values
    )
