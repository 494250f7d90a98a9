"""Runs and comparisons as charts, tables and text."""

import math
from collections.abc import Sequence

import numpy as np

from vizbow.evaluation.class_statistics import compute_class_curve
from vizbow.evaluation.comparison import Comparison, find_differing_settings
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import Cell, Table
from vizbow.plots.spec.figures import (
    Chart,
    Series,
    create_linear_scale,
    create_log_scale,
    format_number,
)
from vizbow.plots.spec.tables import convert_to_percent

_SIDE_COLOURS = frozendict(A="#e07b1f", B="accent")
_MAX_LABELLED_POINTS = 20


def format_run_summary(run: Run) -> str:
    """Return the run's scores and size as Markdown, which contains no user-supplied text."""
    mean_ap, size = f"mean AP {100 * run.mean_ap:.1f}", f"{run.dimensions:,}\N{NO-BREAK SPACE}bins"
    size = f"outside {run.outside.kind}" if run.outside else size
    if (interval := run.accuracy_interval) is None:
        return f"**{mean_ap}** · {size}"
    details = f"{mean_ap} · {size}" if run.has_scores else size
    bounds = f"{100 * interval.low:.0f}–{100 * interval.high:.0f}"
    return f"**{interval.value:.1%}** ({bounds}) · {details}"


def format_verdict(comparison: Comparison) -> tuple[str, str]:
    """Return the conclusion about B − A, and a sentence on its confidence interval."""
    if (gain := comparison.gain) is None:
        return "Not comparable", "These runs have different classes, so neither is better."
    value, low, high = (format_number(100 * fraction, "+.1f") for fraction in gain)
    conclusion = f"Could be noise: {value}"
    if gain.excludes_zero:
        conclusion = f"{'AB'[gain.value > 0]} is better by {abs(100 * gain.value):.1f}"
    unit = "mean AP" if comparison.a.multi_label else "points"
    pairing = (
        f"paired on the same {len(comparison.a.test):,} test images."
        if comparison.is_paired
        else "not paired: the runs had different test images, so it is wider."
    )
    return f"{conclusion} {unit}", f"95% interval of B − A: {low} to {high}, {pairing}"


def plot_precision_recall(comparison: Comparison, class_name: str) -> Chart:
    """Plot one class's precision against its recall, for each run that has the class."""
    series = []
    for side, run in (("A", comparison.a), ("B", comparison.b)):
        if class_name in run.average_precisions:
            curve = compute_class_curve(run, class_name)
            precision, recall = ((100 * fractions).round(2).tolist() for fractions in curve)
            series.append(
                Series(
                    [0, *recall],
                    [precision[0], *precision],
                    style="curve",
                    colour=_SIDE_COLOURS[side],
                    name=f"{side}: AP {100 * run.average_precisions[class_name]:.1f}, {run.name}",
                )
            )
    scales = (create_linear_scale(title, (0, 100)) for title in ("recall, %", "precision, %"))
    return Chart(series, *scales, title=f"Precision and recall of {class_name}", height=320)


def tabulate_curves(chart: Chart) -> Table:
    """Return a row for each point of each series of `chart`."""
    rows = [
        (series.name, x, y)
        for series in chart.series
        for x, y in zip(series.x, series.y, strict=True)
    ]
    return Table(columns=["run", chart.x_scale.title, chart.y_scale.title], rows=rows)


def list_shared_classes(comparison: Comparison) -> list[str]:
    """Return the classes that have test images in both runs, by ascending AP under B."""
    precisions = comparison.b.average_precisions
    return sorted(
        (name for name in precisions if name in comparison.a.average_precisions),
        key=precisions.__getitem__,
    )


def plot_average_precisions(comparison: Comparison, selected_class: str) -> Chart:
    """Plot AP under B against AP under A, with a point for each of `list_shared_classes`."""
    names, runs = list_shared_classes(comparison), (comparison.a, comparison.b)
    a, b = ([100 * run.average_precisions[name] for name in names] for run in runs)
    x_scale, y_scale = (create_linear_scale(f"AP under {side}", [*a, *b, 100]) for side in "AB")
    limits = [x_scale.low, x_scale.high]
    tooltips = [f"{name}: {x:.1f} → {y:.1f}" for name, x, y in zip(names, a, b, strict=True)]
    labels = names if len(names) <= _MAX_LABELLED_POINTS else ()
    diagonal = Series(limits, limits, style="curve", colour="faint")
    points = Series(a, b, style="points", tooltips=tooltips, labels=labels)
    return Chart(
        [diagonal, points],
        x_scale,
        y_scale,
        title="Every class: B is better above the line",
        height=320,
        selected_index=names.index(selected_class),
    )


def tabulate_average_precisions(comparison: Comparison) -> Table:
    """Return each shared class's AP under A and under B, in per cent."""
    a, b = comparison.a, comparison.b
    rows: list[list[Cell]] = [
        [name, *(convert_to_percent(run.average_precisions[name]) for run in (a, b))]
        for name in list_shared_classes(comparison)
    ]
    return Table(columns=["class", f"AP, A: {a.name}", f"AP, B: {b.name}"], rows=rows)


def plot_accuracy_against_size(runs: Sequence[Run], selected_index: int | None = None) -> Chart:
    """Plot accuracy against the histogram's size, or mean AP if any run is multi-label."""
    intervals = [run.accuracy_interval for run in runs if run.accuracy_interval]
    if len(intervals) == len(runs):
        metric_name, axis_title = "Accuracy", "accuracy, %"
        values, low, high = (100 * np.array(intervals).T).tolist()
    else:
        metric_name, axis_title = "Mean AP", "mean AP"
        values, low, high = [100 * run.mean_ap for run in runs], [], []
    bin_counts = [max(run.dimensions, 1) for run in runs]
    points = Series(
        [math.log10(bin_count) for bin_count in bin_counts],
        values,
        style="points",
        low=low,
        high=high,
        labels=[run.name for run in runs],
        tooltips=[
            f"{run.name}: {value:.1f} with {run.dimensions:,} bins"
            for run, value in zip(runs, values, strict=True)
        ],
    )
    x_scale = create_log_scale("bins in the histogram", bin_counts)
    y_scale = create_linear_scale(axis_title, values + low + high)
    return Chart(
        [points],
        x_scale,
        y_scale,
        title=f"{metric_name} against size",
        selected_index=selected_index,
    )


def tabulate_runs(runs: Sequence[Run]) -> Table:
    """Return each run's scores, and the settings in which the runs differ."""
    settings = find_differing_settings(runs)
    rows: list[list[Cell]] = [
        [
            run.name,
            *map(convert_to_percent, run.accuracy_interval or (None, None, None)),
            convert_to_percent(run.mean_ap if run.has_scores else None),
            run.dimensions or None,
            None if run.outside else round(run.seconds, 1),
            *(values[index] for values in settings.values()),
        ]
        for index, run in enumerate(runs)
    ]
    columns = ["run", "accuracy", "low", "high", "mean AP", "bins", "seconds", *settings]
    return Table(columns=columns, rows=rows)


def tabulate_predictions(run: Run) -> Table:
    """Return each test image's labels, its predicted class and its score for each class."""
    rows: list[list[Cell]] = [
        [
            image.name,
            "; ".join(run.classes[index] for index in image.labels),
            run.get_class_name(image.predicted),
            *(image.scores if run.has_scores else ()),
        ]
        for image in run.test
    ]
    return Table(columns=["image", "true", "predicted", *run.classes * run.has_scores], rows=rows)


def tabulate_changes(comparison: Comparison) -> Table:
    """Return the images of a paired comparison that exactly one run classifies correctly."""
    assert comparison.paired_rows is not None
    a, b_predictions = comparison.a, comparison.b.predicted_classes[comparison.paired_rows]
    class_columns = a.true_classes, a.predicted_classes, b_predictions
    changed_rows = {"fixed": comparison.improved_rows, "broken": comparison.regressed_rows}
    rows = [
        [a.test[row].name, change, *(a.get_class_name(column[row]) for column in class_columns)]
        for change, indices in changed_rows.items()
        for row in indices.tolist()
    ]
    return Table(columns=["image", "change", "true", "A", "B"], rows=rows)
