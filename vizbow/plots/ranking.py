"""A ranking of runs as tables and as a chart."""

from collections.abc import Sequence

from vizbow.evaluation.ranking import RankedRun
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import AnnotatedValue, Cell, Table
from vizbow.plots.spec.figures import Chart, Scale, Series, create_linear_scale, format_number
from vizbow.plots.spec.tables import convert_to_percent

_NO_INTERVAL = (None, None, None)
_MAX_LABELLED_POINTS = 12


def tabulate_ranking(ranking: Sequence[RankedRun]) -> Table:
    """Return the ranking with one number in each cell, in per cent, for a CSV file."""
    rows: list[list[Cell]] = [
        [
            run.name,
            rank,
            _get_kind(run),
            *map(convert_to_percent, run.accuracy_interval or _NO_INTERVAL),
            *map(convert_to_percent, difference or _NO_INTERVAL),
            convert_to_percent(run.mean_ap if run.has_scores else None),
            run.id,
        ]
        for rank, run, _, difference in ranking
    ]
    differences = ["difference", "difference low", "difference high"]
    columns = ["run", "rank", "kind", "accuracy", "low", "high", *differences, "mean AP", "id"]
    return Table(columns=columns, rows=rows)


def summarize_ranking(ranking: Sequence[RankedRun]) -> Table:
    """Return the ranking with each interval beside its value, for reading."""
    rows: list[list[Cell]] = []
    for rank, run, score, difference in ranking:
        gap: Cell = "the best"
        verdict = ""
        if difference:
            gap = _annotate_value(difference.value, difference[1:], "+.1f")
            verdict = "worse" if difference.excludes_zero else "could be noise"
        value = _annotate_value(score, (run.accuracy_interval or ())[1:], ".1f")
        rows.append([f"{rank}. {run.name}", value, gap, verdict, _get_kind(run)])
    columns = ["run", _get_score_title(ranking), "from the best", "verdict", "kind"]
    return Table(columns=columns, rows=rows)


def plot_ranking(ranking: Sequence[RankedRun]) -> Chart:
    """Plot each run's score and its interval against its position in the ranking."""
    values, title = [100 * row.score for row in ranking], _get_score_title(ranking)
    intervals = [row.run.accuracy_interval for row in ranking if row.run.accuracy_interval]
    low, high = (
        [100 * interval.low for interval in intervals],
        [100 * interval.high for interval in intervals],
    )
    positions = list(range(1, len(ranking) + 1))
    points = Series(
        positions,
        values,
        style="points",
        low=low,
        high=high,
        labels=[row.run.name for row in ranking] if len(ranking) <= _MAX_LABELLED_POINTS else (),
        tooltips=[f"{row.rank}. {row.run.name}: {100 * row.score:.1f}" for row in ranking],
    )
    x_scale = Scale("runs, best first", 0.5, len(ranking) + 1, (), ())
    y_scale = create_linear_scale(title, values + low + high)
    return Chart([points], x_scale, y_scale, title="Runs on the same test images", height=230)


def _annotate_value(value: float, bounds: Sequence[float], number_format: str) -> AnnotatedValue:
    texts = [format_number(100 * number, number_format) for number in (value, *bounds)]
    return AnnotatedValue(value=texts[0], annotation=" to ".join(texts[1:]))


def _get_score_title(ranking: Sequence[RankedRun]) -> str:
    return "mean AP" if any(row.run.multi_label for row in ranking) else "accuracy, %"


def _get_kind(run: Run) -> str:
    return run.outside.kind if run.outside else "recipe"
