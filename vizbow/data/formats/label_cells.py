"""The labels in the cells of a label column, where a cell may contain several."""

import ast
import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

_MISSING_VALUES = frozenset({"", "NaN", "nan", "NA", "N/A", "n/a", "NULL", "null"})
_SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"})


def parse_label_cells(cells: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Map each distinct cell to its labels.

    Lists, `|` and `;` always separate labels. Class names also contain commas and spaces, so
    those separate labels only where the pieces recur in other cells.
    """
    labels: dict[str, tuple[str, ...]] = {}
    plain_cells = []
    for cell in set(cells):
        if cell in _MISSING_VALUES or cell in _SPREADSHEET_ERRORS:
            labels[cell] = ()
        elif (listed := _parse_list(cell)) is not None:
            labels[cell] = listed
        elif "|" in cell or ";" in cell:
            labels[cell] = _split_cell(cell.replace("|", ";"), ";")
        else:
            labels[cell] = (cell,)
            plain_cells.append(cell)
    for separator in ", ":
        pieces = {cell: _split_cell(cell, separator) for cell in plain_cells if separator in cell}
        single_labels = {name for cell in labels.keys() - pieces.keys() for name in labels[cell]}
        is_combinatorial = _is_combinatorial(list(pieces.values()))
        separated = {
            cell: names
            for cell, names in pieces.items()
            if is_combinatorial
            or single_labels.issuperset(names)
            or (separator == "," and not single_labels.isdisjoint(names))
        }
        if separated:
            return labels | separated
    return labels


def _is_combinatorial(groups: list[tuple[str, ...]]) -> bool:
    """Return whether few words recur freely, unlike those of "apple rust" and "corn rust"."""
    word_counts = Counter(word for group in groups for word in group)
    first_words = {word for group in groups for word in group[:1]}
    later_words = {word for group in groups for word in group[1:]}
    return len(groups) >= len(word_counts) and not first_words.isdisjoint(later_words)


def _split_cell(cell: str, separator: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, cell.split(separator)))))


def _parse_list(cell: str) -> tuple[str, ...] | None:
    """Parse a JSON or Python list, or Label Studio's {"choices": [...]}."""
    if not cell.startswith(("[", "{")):
        return None
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(cell)
            value = value.get("choices") if isinstance(value, dict) else value
            if isinstance(value, list) and all(isinstance(name, str | int) for name in value):
                return tuple(dict.fromkeys(filter(None, (str(name).strip() for name in value))))
    return None
