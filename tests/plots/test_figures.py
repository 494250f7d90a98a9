"""Confusion matrices, charts and tables, and their export."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.support.runs import MARKUP_CLASS_NAMES, create_run
from vizbow.evaluation.comparison import Comparison
from vizbow.evaluation.sweep import Axis, Sweep, SweepPoint
from vizbow.evaluation.tables import AnnotatedValue, MeanStd, Table
from vizbow.inspection.neighbours import rank_classes
from vizbow.metrics.intervals import Interval
from vizbow.plots.confusion import plot_confusion_matrices, plot_confusion_matrix, tabulate_matrix
from vizbow.plots.evidence import create_score_chart
from vizbow.plots.matplotlib_export import render_figure
from vizbow.plots.results import (
    plot_accuracy_against_size,
    plot_average_precisions,
    plot_precision_recall,
    tabulate_predictions,
)
from vizbow.plots.spec.figures import create_linear_scale
from vizbow.plots.spec.tables import render_csv, render_html, render_markdown
from vizbow.plots.sweeps import plot_sweep

TRUE_CLASSES = [0, 0, 0, 0, 1, 1]
COMPARISON = Comparison(
    create_run(TRUE_CLASSES, [0, 0, 0, 1, 1, 0]), create_run(TRUE_CLASSES, [0, 0, 0, 0, 0, 0])
)
MARKUP_RUN = create_run([0, 1, 2, 3, 4], [0, 1, 2, 3, 0], MARKUP_CLASS_NAMES, name="$\\bad{")


def create_sweep(**settings):
    axes = [Axis(setting=setting, values=values.split()) for setting, values in settings.items()]
    points = [
        SweepPoint(
            values=(str(index),),
            accuracy=Interval(index / 10, index / 20, index / 5),
            mean_ap=0,
            dimensions=1,
        )
        for index in range(np.prod([len(axis.values) for axis in axes]))
    ]
    return Sweep(axes=axes, points=points, method="")


def round_trip_csv(table):
    text = render_csv(table).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text), quoting=csv.QUOTE_STRINGS))


def extract_svg_texts(panels):
    return set(ElementTree.fromstring(render_figure(panels, "svg")).itertext())


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("counts", [[4, 0], [2, 0]]),
        ("recall", [[100, 0], [100, 0]]),
        ("precision", [[67, 0], [33, 0]]),
    ],
)
def test_confusion_matrix_values_for_each_measure(measure, expected):
    assert plot_confusion_matrix(COMPARISON.b, measure).values.round().tolist() == expected


def test_matrices_share_scale_and_difference_shade_is_positive_where_b_is_better():
    a, b, difference = plot_confusion_matrices(COMPARISON, "counts")
    assert a.shades[0, 0] < b.shades[0, 0] == 1
    assert difference.values.tolist() == [[1, -1], [1, -1]]
    assert np.sign(difference.shades).tolist() == [[1, 1], [-1, -1]]


def test_class_subset_is_normalised_by_full_row():
    matrix = plot_confusion_matrix(create_run([0, 1, 2, 2], [0, 1, 1, 0]), "recall", [2, 0])
    assert matrix.row_labels == ["class 2", "class 0"]
    assert matrix.values.tolist() == [[0, 50], [0, 100]]


def test_linear_scale_covers_values_with_few_round_ticks():
    assert create_linear_scale("", [0, 100]).labels == ["0", "20", "40", "60", "80", "100"]
    generator = np.random.default_rng(0)
    samples = (generator.normal(size=2) * 10.0**exponent for exponent in range(-4, 6))
    for values in [[0], [100, 100], *samples]:
        scale = create_linear_scale("", list(values))
        assert scale.low <= min(values) <= max(values) <= scale.high != scale.low
        assert 2 <= len(scale.ticks) <= 7


def test_sweep_axis_is_linear_logarithmic_or_categorical():
    def get_positions(**settings):
        return plot_sweep(create_sweep(**settings)).series[0].x

    assert get_positions(alpha="0 0.2 1") == [0, 0.2, 1]
    assert get_positions(words="10 100 1000") == [1, 2, 3]
    assert get_positions(levels="1 1,2") == [0, 1]


def test_sweep_of_two_axes_is_row_major_matrix():
    matrix = plot_sweep(create_sweep(words="10 20", alpha="0 0.5 1"))
    assert matrix.values.round().tolist() == [[0, 10, 20], [30, 40, 50]]
    assert (matrix.row_labels, matrix.selected_index) == (("10", "20"), 5)
    assert matrix.annotations[4] == "20–80"


def test_csv_escapes_formulas_and_quotes_only_text():
    expected_names = ["$x$", "**x**", "001", "<b>", "'=1+1"]
    assert (
        round_trip_csv(tabulate_matrix(plot_confusion_matrix(MARKUP_RUN)))[0][1:] == expected_names
    )
    assert [
        row[1] for row in round_trip_csv(tabulate_predictions(MARKUP_RUN))[1:]
    ] == expected_names
    rows = [["@a", -1.5], ["\t+b", None], ["-c", 2], ["d", MeanStd(mean=-1, deviation=2)]]
    expected_rows = [["'@a", -1.5], ["'\t+b", None], ["'-c", 2], ["d", "'-1.0 ± 2.0"]]
    assert round_trip_csv(Table(columns=["x", "y"], rows=rows))[1:] == expected_rows


def test_html_table_escapes_user_text():
    rows = [["<b>"], [AnnotatedValue(value="<b>", annotation="<b>")]]
    markup = render_html(Table(columns=["<b>"], rows=rows), '"><b>')
    assert "<b>" not in markup
    assert markup.count("&lt;b&gt;") == 5


def test_markdown_table_formats_each_cell_type():
    rows = [["a|b", 1234], [None, 0.123456], ["c", MeanStd(mean=71.24, deviation=1.3)]]
    assert render_markdown(Table(title="T", columns=["x", "y"], rows=rows, note="N")) == (
        "### T\n\n| x | y |\n| --- | --- |\n| a\\|b | 1,234 |\n|  | 0.1235 |\n"
        "| c | 71.2 ± 1.3 |\n\nN"
    )


def test_exported_figures_keep_names_as_literal_text():
    comparison, scores = Comparison(MARKUP_RUN, MARKUP_RUN), MARKUP_RUN.scores[0]
    score_chart = create_score_chart(scores, MARKUP_CLASS_NAMES, rank_classes(scores))
    for panels in (plot_confusion_matrices(comparison, "recall"), [score_chart]):
        assert set(MARKUP_CLASS_NAMES) <= extract_svg_texts(panels)
    charts = [
        plot_precision_recall(comparison, "$x$"),
        plot_average_precisions(comparison, "$x$"),
        plot_accuracy_against_size([MARKUP_RUN]),
    ]
    assert {"Precision and recall of $x$", "=1+1", MARKUP_RUN.name} <= extract_svg_texts(charts)


def test_exported_figures_have_300_dpi_and_no_type_3_fonts():
    panels = [
        plot_sweep(create_sweep(alpha="0 1")),
        plot_sweep(create_sweep(words="10 20", pca="0 8")),
    ]
    image = Image.open(io.BytesIO(render_figure(panels, "png")))
    assert image.info["dpi"][0] == pytest.approx(300, 0.01)
    document = render_figure(panels, "pdf")
    assert document.startswith(b"%PDF")
    assert b"/Type3" not in document
