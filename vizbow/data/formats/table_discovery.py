"""Finds and reads the label tables in a directory tree."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from vizbow.data.formats.file_tree import (
    Directory,
    File,
)
from vizbow.data.formats.image_locator import ImageLocator
from vizbow.data.formats.label_table import (
    PLACEHOLDER_LABELS,
    LabelTable,
    is_submission,
    read_label_table,
)
from vizbow.data.formats.names import Role, find_role
from vizbow.data.formats.table_columns import NoLabelsError
from vizbow.data.formats.table_rows import TABLE_SUFFIXES
from vizbow.errors import InputError

_LABEL_TABLE_NAME = re.compile(r"label|^_classes|^train|^val|^test|^metadata", re.IGNORECASE)
_CREDITS_NAME = re.compile(r"credit|licen[cs]e|attribution|readme|sources", re.IGNORECASE)
_MAX_NOTE_COUNT = 3
_UNSUPPORTED_FORMATS = (
    (r".*\.(parquet|arrow|tfrec|tfrecords?)", "Export its images as files, and its labels as CSV"),
    (r".*\.(xls|ods|numbers)", "Save it as CSV or .xlsx"),
    (
        r".*coco.*\.json|instances_.*\.json|data\.yaml",
        "It describes object detection. Export the data for classification",
    ),
)
"""Patterns of file names, each with its remedy."""
_MAX_TABLES_PER_DIRECTORY = 20
"""More files of one type than this annotate one image each."""


def read_tables(
    tree: Directory, confined_to: Path | None, *, has_classes: bool
) -> tuple[list[LabelTable], list[str]]:
    """Return the tables that label images of `tree`, and notes on the files that do not."""
    locator = ImageLocator(tree.iterate_images, confined_to)
    tables, notes, errors = [], [], []
    for file in _iterate_table_files(tree):
        is_credits = is_credits_file(file.path)
        is_named_as_labels = _LABEL_TABLE_NAME.search(file.stem)
        role = get_table_role(file.path, tree)
        try:
            table = read_label_table(file.path, locator, role)
        except NoLabelsError as error:
            if not has_classes and not is_credits:
                notes.append(f"No labels were read from a table: {error}")
        except InputError as error:
            is_needed = not has_classes or "label" in file.stem.lower()
            if is_named_as_labels and is_needed and file.path.suffix.lower() != ".txt":
                raise
            if not has_classes and not is_credits and file.path.suffix.lower() != ".json":
                errors.append(error)
            elif not is_credits:
                notes.append(f"No labels were read from a table: {error}")
        else:
            label_sets = set(table.labels_by_image.values())
            is_repeating = len(label_sets) < len(table.labels_by_image)
            if (
                role == "test"
                and is_repeating
                and label_sets <= PLACEHOLDER_LABELS
                and len(label_sets) == 1
            ):
                continue
            if label_sets and (table.is_label_named or (is_repeating and not has_classes)):
                tables.append(table)
            elif label_sets and is_repeating and is_named_as_labels:
                notes.append(
                    f"The column {table.label_column} of {file.name} was not used, because the "
                    "images are in class directories. If it contains the classes, name it label."
                )
            elif table.records and not (label_sets or has_classes or is_credits):
                notes.append(
                    f"No labels were read from {file.name}: it labels no image that exists. "
                    f"Its first row refers to {table.records[0].reference[:100]!r}."
                )
    if errors and not tables:
        raise errors[0]
    if not tables and not has_classes:
        notes += describe_unsupported_labels(tree)
    named_tables = [
        table for table in tables if table.is_label_named and not is_credits_file(table.path)
    ]
    return named_tables or tables, list(dict.fromkeys(notes))[:_MAX_NOTE_COUNT]


def describe_unsupported_labels(tree: Directory) -> list[str]:
    """Return a note on the first file of `tree` that has labels in an unsupported format."""
    for pattern, remedy in _UNSUPPORTED_FORMATS:
        for file in tree.iterate_files():
            if re.fullmatch(pattern, file.path.name, re.IGNORECASE):
                return [f"The format of {file.name} is not supported. {remedy}."]
    return []


def get_table_role(path: Path, tree: Directory) -> Role | None:
    """Return the split that the name or the directories of `path` imply."""
    return find_role([*path.parent.relative_to(tree.path).parts, path.stem])


def is_credits_file(path: Path) -> bool:
    """Return whether the name of `path` indicates attributions and not labels."""
    return bool(_CREDITS_NAME.search(path.stem))


def _iterate_table_files(tree: Directory) -> Iterator[File]:
    for directory in tree.iterate_directories():
        files = [
            file
            for file in directory.files
            if file.components[-1].lower().endswith(TABLE_SUFFIXES)
            and not file.path.name.startswith("~$")  # Excel's lock file
            and not is_submission(file.path)
            and (file.path.suffix.lower() != ".txt" or _LABEL_TABLE_NAME.search(file.stem))
        ]
        counts = Counter(file.path.suffix for file in files)
        yield from (file for file in files if counts[file.path.suffix] <= _MAX_TABLES_PER_DIRECTORY)
