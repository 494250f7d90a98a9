"""Reads CSV, Excel, JSON and JSON Lines files into rows of text under column names."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

lazy import python_calamine

from vizbow.data.formats.listing import check_file_count, read_metadata_file, read_text
from vizbow.data.formats.table_columns import NoLabelsError, Row, score_header
from vizbow.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl")

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 50
_MAX_TABLE_BYTES = 256 << 20
_MAX_CELL_COUNT = 20_000_000
_CELL_REFERENCE = re.compile(rb"""\br\s*=\s*["']([A-Za-z]{0,20})([0-9]{1,20})""")


class Table(NamedTuple):
    """Rows that all have one cell for each of `columns`."""

    columns: list[str]
    rows: list[Row]


def read_table(path: Path, confined_to: Path | None) -> Table:
    """Read the table at `path`, in the format that its suffix names.

    Raises
    ------
    NoLabelsError
        If the file has no header row.
    InputError
        If the file is malformed.
    """
    if path.is_file():
        _check_size(path, path.stat().st_size)
    match path.suffix.lower():
        case ".xlsx":
            return _read_workbook(path, read_metadata_file(path, confined_to))
        case ".json" | ".jsonl":
            return _read_json(path, read_text(path, confined_to))
        case _:
            return _read_delimited(path, read_text(path, confined_to, "CSV UTF-8"))


def _read_delimited(path: Path, text: str) -> Table:
    try:
        candidates = [
            (index, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            for index, line in enumerate(islice(io.StringIO(text), _MAX_TITLE_LINES))
            for delimiter in _DELIMITERS
        ]
        header_index, delimiter, header = candidates[_find_header(path, [c[2] for c in candidates])]
        lines = islice(io.StringIO(text), header_index + 1, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = (Row(f"line {header_index + 1 + reader.line_num}", cells) for cells in reader)
        return _build_table(path, header, rows, delimiter)
    except csv.Error as error:
        raise InputError(f"{path.name} cannot be read as a CSV file: {error}.") from error


def _read_workbook(path: Path, content: bytes) -> Table:
    try:
        _check_workbook_size(path, content)
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in workbook.sheet_names
        }
    except InputError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A Rust panic is not an Exception.
        raise InputError(f"{path.name} cannot be read as an Excel workbook: {error}.") from error
    candidates = [
        (name, index, [_format_cell(value) for value in values])
        for name, sheet in sheets.items()
        for index, values in enumerate(sheet[:_MAX_TITLE_LINES])
    ]
    name, header_index, header = candidates[_find_header(path, [c[2] for c in candidates])]
    if len(names := {other for other, _, cells in candidates if cells == header}) > 1:
        raise InputError(
            f"{path.name} has labels on several sheets: {', '.join(sorted(names))}. Put them on "
            "one sheet with a split column, or in one file for each split."
        )
    rows = (
        Row(f"row {number}", [_format_cell(value) for value in values])
        for number, values in enumerate(sheets[name][header_index + 1 :], header_index + 2)
    )
    return _build_table(path, header, rows)


def _check_workbook_size(path: Path, content: bytes) -> None:
    """Calamine allocates every cell up to the last, and aborts the process if that fails."""
    cell_count = 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [info for info in archive.infolist() if "/media/" not in info.filename]
        _check_size(path, sum(info.file_size for info in members))
        for info in members:
            width = height = 0
            for reference in _CELL_REFERENCE.finditer(archive.read(info)):
                column = sum((c - 64) * 26**i for i, c in enumerate(reversed(reference[1].upper())))
                width, height = max(width, column), max(height, int(reference[2]))
            cell_count += width * height
    _check_cell_count(path, cell_count)


def _read_json(path: Path, text: str) -> Table:
    try:
        if path.suffix.lower() == ".jsonl":
            records = [json.loads(line) for line in text.split("\n") if line.strip()]
        else:
            records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} cannot be read as JSON: {error}.") from error
    if isinstance(records, dict) and all(isinstance(v, str | int) for v in records.values()):
        records = [{"file": name, "label": label} for name, label in records.items()]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise NoLabelsError(f"{path.name} is not a list of records with a file name and a label.")
    check_file_count(len(records), path.name)
    try:
        records = [flat for record in records for flat in _flatten_task(record)]
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"{path.name} has a malformed Label Studio annotation.") from error
    header = list(dict.fromkeys(key for record in records for key in record))
    _check_cell_count(path, len(header) * len(records))
    _find_header(path, [header])
    rows = (
        Row(f"record {number}", [_format_cell(record.get(key)) for key in header])
        for number, record in enumerate(records, 1)
    )
    return _build_table(path, header, rows)


def _flatten_task(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a record for each annotation of a Label Studio task, or else `record` itself."""
    if not isinstance(record.get("data"), dict) or "annotations" not in record:
        yield record
        return
    annotations = [entry for entry in record["annotations"] if not entry.get("was_cancelled")]
    for annotation in annotations or [{}]:
        values = [result.get("value", {}) for result in annotation.get("result", [])]
        choices = [choice for value in values for choice in value.get("choices", [])]
        choices += [path[-1] for value in values for path in value.get("taxonomy", [])]
        yield record["data"] | {"label": choices}


def _format_cell(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _find_header(path: Path, candidates: Sequence[Sequence[str]]) -> int:
    """Return the index of the first candidate with the best column names."""
    scores = [score_header(cells) for cells in candidates]
    if not any(scores):
        first_row = max(candidates[: len(_DELIMITERS)], key=len, default=[])
        raise NoLabelsError(
            f"{path.name} needs a header row with the columns path and label. "
            f"It starts with {', '.join(first_row)[:200]!r}."
        )
    return scores.index(max(scores))


def _build_table(
    path: Path, header: Sequence[str], rows: Iterable[Row], delimiter: str | None = None
) -> Table:
    width = max(index for index, name in enumerate(header) if name.strip()) + 1
    table = Table([name.strip() for name in header[:width]], [])
    lowercase_header = [name.lower() for name in table.columns]
    for location, raw_cells in rows:
        cells = [cell.strip() for cell in raw_cells]
        if delimiter and any(cells[width:]):
            raise InputError(
                f"{path.name}, {location} has more cells than the header. Put quotes around a "
                f"value that contains {delimiter!r}, such as several labels."
            )
        cells = cells[:width] + [""] * (width - len(cells))
        if any(cells) and [cell.lower() for cell in cells] != lowercase_header:
            table.rows.append(Row(location, cells))
            check_file_count(len(table.rows), path.name)
            _check_cell_count(path, width * len(table.rows))
    return table


def _check_size(path: Path, byte_count: int) -> None:
    if byte_count > _MAX_TABLE_BYTES:
        raise InputError(f"{path.name} exceeds the limit of {_MAX_TABLE_BYTES >> 20} MB a table.")


def _check_cell_count(path: Path, cell_count: int) -> None:
    if cell_count > _MAX_CELL_COUNT:
        raise InputError(f"{path.name} exceeds the limit of {_MAX_CELL_COUNT:,} cells a table.")
