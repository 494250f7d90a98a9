"""Predictions and scores in a CSV, Excel or JSON table with one row for each test image."""

import re
from pathlib import Path

import numpy as np

from vizbow.data.formats.table_columns import (
    LABEL_COLUMNS,
    PATH_COLUMNS,
    Row,
    normalize_column,
)
from vizbow.data.formats.table_rows import Table, read_table
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.outside.matching import ClassMatcher, ImageMatcher, format_examples
from vizbow.evaluation.outside.results import OutsideResults, check_finite

# These patterns apply to the result of `normalize_column`.
_PREDICTION_COLUMN = re.compile(
    r"(y|my|class|label)?(pred|preds|predicted|predictions?|hat|guess)(label|class|category)?"
)
_TRUTH_COLUMN = re.compile(r"(y|class|label)?(true|truth|actual|groundtruth|gt)(label|class)?")
_SCORE_PREFIX = re.compile(r"^(score|prob|proba|probability|logit|p)[\s_:.(-]+|\)$", re.IGNORECASE)
_SAMPLE_ROW_COUNT = 50


def read_results_table(path: Path, experiment: Experiment) -> OutsideResults:
    """Read a column of predicted classes, a column of scores for each class, or both."""
    table = read_table(path, None)
    if not table.rows:
        raise InputError("The table has a header and no rows.")
    images, classes = ImageMatcher(experiment), ClassMatcher(experiment.collection.classes)
    image_column = _find_image_column(table, images)
    columns = [i for i, name in enumerate(table.columns) if name and i != image_column]
    score_names = _find_score_columns(table, columns, classes)
    other_columns = [index for index in columns if index not in score_names]
    prediction_column = _find_prediction_column(table, other_columns, classes, bool(score_names))
    if prediction_column is None and not score_names:
        raise InputError(
            f"No column holds predictions: the columns are {format_examples(table.columns)}. "
            "Expected one named predicted, or one of scores for each class."
        )
    locations = [row.location for row in table.rows]
    rows, _ = images.match_rows(_get_cells(table, image_column), locations)
    predictions = scores = None
    if prediction_column is not None:
        cells = _get_cells(table, prediction_column)
        predictions = classes.parse_predictions(cells, locations)[rows]
    if not score_names:
        return OutsideResults("predictions", predictions)
    score_columns = np.array(list(score_names))[classes.order_columns(list(score_names.values()))]
    scores = np.array([[_parse_score(table, row, i) for i in score_columns] for row in table.rows])
    check_finite(scores, locations)
    return OutsideResults("scores", predictions, scores[rows])


def _get_cells(table: Table, column: int) -> list[str]:
    return [row.cells[column] for row in table.rows]


def _find_image_column(table: Table, images: ImageMatcher) -> int:
    """Return the first column that names images, by the preference of `PATH_COLUMNS`."""

    def is_reference(cell: str) -> bool:
        try:
            return images.find_item(cell) is not None
        except InputError:
            return True

    names = [normalize_column(name) for name in table.columns]
    named_columns = [names.index(name) for name in PATH_COLUMNS if name in names]
    # A row number can equal a file's stem, so a numeric column is the last resort.
    columns = sorted(
        dict.fromkeys([*named_columns, *range(len(names))]),
        key=lambda column: table.rows[0].cells[column].isdigit(),
    )
    for column in columns:
        cells = _get_cells(table, column)[:_SAMPLE_ROW_COUNT]
        is_candidate = column in named_columns or not cells[0].isdigit()
        if is_candidate and 2 * sum(map(is_reference, cells)) > len(cells):
            return column
    return named_columns[0] if named_columns else 0


def _find_score_columns(table: Table, columns: list[int], classes: ClassMatcher) -> dict[int, str]:
    """Map each column of scores to the class name or index in its header."""
    names = {}
    for column in columns:
        name = table.columns[column]
        if classes.find_class(name) is None:
            name = _SCORE_PREFIX.sub("", name)
        cells = _get_cells(table, column)[:_SAMPLE_ROW_COUNT]
        is_numeric = any(_parse_number(cell) is not None for cell in cells)
        if is_numeric and (classes.find_class(name) is not None or name.isdigit()):
            names[column] = name
    return names


def _find_prediction_column(
    table: Table, columns: list[int], classes: ClassMatcher, has_scores: bool
) -> int | None:
    """Never guess between two columns of classes: one of them is probably the ground truth."""
    names = {column: normalize_column(table.columns[column]) for column in columns}
    candidates = [column for column in columns if _PREDICTION_COLUMN.fullmatch(names[column])]
    if has_scores:
        # Beside scores, `label` is the ground truth, and the template's column may be empty.
        candidates = [column for column in candidates if any(_get_cells(table, column))]
    elif not candidates:
        candidates = [
            column
            for column in columns
            if not _TRUTH_COLUMN.fullmatch(names[column])
            if names[column] in LABEL_COLUMNS
            or any(index is not None for index in classes.find_classes(_get_cells(table, column)))
        ]
    if len(candidates) > 1:
        titles = format_examples([table.columns[column] for column in candidates])
        raise InputError(f"The columns {titles} all hold classes. Name only one of them predicted.")
    return candidates[0] if candidates else None


def _parse_score(table: Table, row: Row, column: int) -> float:
    if (score := _parse_number(row.cells[column])) is None:
        raise InputError(
            f"{row.location} has {row.cells[column][:40]!r} as the score of "
            f"{table.columns[column]}; expected a number."
        )
    return score


def _parse_number(cell: str) -> float | None:
    """Parse a number as a spreadsheet writes it: with a decimal comma, or as a percentage."""
    text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
