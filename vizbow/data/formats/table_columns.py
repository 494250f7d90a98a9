"""Which columns of a table contain the file names, the labels and the split."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from vizbow.errors import InputError


def _parse_names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each list is in order of preference, in the form that `normalize_column` gives.
PATH_COLUMNS = _parse_names(
    "path filepath filepaths imagepath imgpath filename filenames fname file imagefilename "
    "imagefile imagename imgname image images img photo picture imageurl imageid imgid fileid "
    "idcode id name url"
)
LABEL_COLUMNS = _parse_names(
    "label labels classname labelname class classes category categoryname choice choices species "
    "breed diagnosis dx target tags tag classid labelid categoryid classindex"
)
_SPLIT_COLUMNS = _parse_names("split subset partition set dataset usage phase part")
_METADATA_COLUMNS = _parse_names(
    "annotationid annotator agreement createdat updatedat leadtime index unnamed0 width height "
    "text caption description prompt title author credit photographer licence license source "
    "date size notes comment fold kfold unlabeled"
)
_LABEL_SUFFIX = re.compile(r"[-_ ](labels?|class|category)$", re.IGNORECASE)
_BOOLEAN_WORDS = frozendict({"true": True, "yes": True, "false": False, "no": False, "": False})
_SAMPLE_ROW_COUNT = 200


class NoLabelsError(InputError):
    """The file is readable, but is not a label table."""


class Row(NamedTuple):
    """The cells of a row, and where it is, such as "line 3"."""

    location: str
    cells: list[str]


class Columns(NamedTuple):
    """Column indices. Several `labels` are indicator columns, one for each class."""

    path: int
    labels: list[int]
    split: int | None
    is_label_named: bool
    """Whether the label column has a usual name, and was not merely the only one left."""


def normalize_column(name: str) -> str:
    """Return `name` in lowercase, without spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def score_header(cells: Sequence[str]) -> int:
    """Return how much `cells` resemble a header row, from 0 (not at all) to 4."""
    names = set(map(normalize_column, cells)) - {""}
    if {"path", "label"} <= names:
        return 4
    if len(names) < 2:
        return 0
    known_count = (not names.isdisjoint(PATH_COLUMNS)) + (not names.isdisjoint(LABEL_COLUMNS))
    if known_count:
        return 1 + known_count
    return int(all(re.fullmatch(r"[^\d.]*", cell) for cell in cells))


def parse_indicator(cell: str) -> bool | None:
    """Return whether `cell` marks its column's class as present, or None if it is not 0 or 1."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return _BOOLEAN_WORDS.get(cell.lower())
    return bool(number) if number in (0, 1) else None


def find_columns(
    table_name: str, header: Sequence[str], rows: Sequence[Row], is_image: Callable[[str], bool]
) -> Columns:
    """Identify the columns by their names and values.

    Parameters
    ----------
    is_image
        Returns whether a cell refers to an existing image.
    """
    names = [normalize_column(name) for name in header]
    for name in ("path", "label", "split"):
        if names.count(name) > 1:
            raise InputError(f"{table_name} has two columns called {name}.")

    def find_named(candidates: Sequence[str]) -> list[int]:
        return [names.index(name) for name in candidates if name in names]

    sample = rows[:: len(rows) // _SAMPLE_ROW_COUNT + 1]

    def count_images(index: int) -> int:
        return sum(is_image(row.cells[index]) for row in sample)

    path_indices, label_indices = find_named(PATH_COLUMNS), find_named(LABEL_COLUMNS)
    if not label_indices:
        suffixed = [index for index, name in enumerate(header) if _LABEL_SUFFIX.search(name)]
        label_indices = suffixed if len(suffixed) == 1 else []
    split_indices = find_named(_SPLIT_COLUMNS)
    reserved = {*path_indices, *split_indices, *find_named(_METADATA_COLUMNS)}
    free_indices = [index for index, name in enumerate(names) if name and index not in reserved]
    if "path" in names:
        path_index = names.index("path")
    else:
        # A row number in `id` can equal a file stem by chance, so it is the last resort.
        unnamed_indices = [index for index in free_indices if index not in label_indices]
        path_index = next(
            (index for index in path_indices + unnamed_indices if count_images(index)),
            path_indices[0] if path_indices else -1,
        )
    free_indices = [index for index in free_indices if index != path_index]

    def is_indicator(index: int) -> bool:
        # A few invalid cells are an error for the caller to report, not a reason to drop a class.
        invalid_count = sum(parse_indicator(row.cells[index]) is None for row in sample)
        return 4 * invalid_count <= len(sample)

    # A class may have the name of another column, such as `text` or `target`.
    other_indices = [index for index, name in enumerate(names) if name and index != path_index]
    indicators = [index for index in other_indices if names[index] != "unlabeled"]
    if not all(map(is_indicator, indicators)):
        indicators = list(filter(is_indicator, free_indices))
    indicators = [i for i in indicators if any(row.cells[i] for row in rows)]
    is_one_hot = len(indicators) > 1 and (
        not label_indices
        or ("label" not in names and set(other_indices) == set(indicators) and len(indicators) > 2)
    )
    labels = indicators if is_one_hot else label_indices[:1] or free_indices
    if not labels and len(other_indices) == 1 and names[other_indices[0]] == "id":
        # In identification tasks, an id that recurs is the class.
        ids = [row.cells[other_indices[0]] for row in rows]
        labels = other_indices if len(set(ids)) < len(ids) else []
    if path_index < 0 or not (is_one_hot or len(labels) == 1):
        raise NoLabelsError(
            f"{table_name} has no {'path' if path_index < 0 else 'label'} column. Its columns are "
            f"{', '.join(filter(None, header))[:300]}. Name two of them path and label."
        )
    split_index = next((index for index in split_indices if index not in labels), None)
    return Columns(path_index, labels, split_index, is_one_hot or bool(label_indices))
