"""Label tables: rows that give an image's labels, and optionally its part of the split."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vizbow.data.class_names import fold_class_name
from vizbow.data.collection import Part, Skipped, normalise_name
from vizbow.data.formats.file_tree import File, has_image_suffix, is_system_file, scan_tree
from vizbow.data.formats.image_locator import ImageLocator
from vizbow.data.formats.label_cells import parse_label_cells
from vizbow.data.formats.listing import OUTSIDE_REASON, Entry, Listing, is_inside
from vizbow.data.formats.masks import remove_masks
from vizbow.data.formats.names import Role, find_role, parse_split_name, resolve_part
from vizbow.data.formats.table_columns import (
    Columns,
    NoLabelsError,
    Row,
    find_columns,
    parse_indicator,
)
from vizbow.data.formats.table_rows import Table, read_table
from vizbow.data.formatting import format_count, format_examples
from vizbow.errors import InputError

PLACEHOLDER_LABELS = frozenset({("-1",), ("0",), ("?",), ("unknown",)})
"""What every test row contains when the test labels are withheld."""

_FRACTIONAL_NUMBER = re.compile(r"[-+]?[0-9]*\.0*[1-9][0-9]*([eE][-+]?[0-9]+)?")
_MAX_FRACTIONAL_CLASS_COUNT = 100
_MAX_TAG_COUNT = 50_000_000
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\n-\x1f]")


class Record(NamedTuple):
    """One row of a label table. `path` may not exist."""

    table_name: str
    location: str
    reference: str
    path: Path
    labels: tuple[str, ...]
    part: Part | None


@dataclass
class LabelTable:
    """The rows of one table, with their images located."""

    path: Path
    label_column: str
    """The label column's name, or empty for indicator columns."""
    is_label_named: bool
    """See `Columns.is_label_named`."""
    records: list[Record] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    labels_by_image: dict[Path, tuple[str, ...]] = field(default_factory=dict)
    """Only the images that exist and have a label."""


def list_table(path: Path, confined_to: Path | None) -> Listing:
    """List the images of the table at `path`, which are searched for under its directory."""

    def list_images() -> Iterator[File]:
        with suppress(InputError):  # Too many files to search: only exact paths resolve.
            tree, _ = remove_masks(scan_tree(path.parent, confined_to)[0])
            yield from tree.iterate_images()

    table = read_label_table(path, ImageLocator(list_images, confined_to), find_role([path.stem]))
    listing = list_label_tables([table], path.parent)
    listed_paths = {record.path for record in table.records}
    if unlisted := [
        normalise_name(sibling.name)
        for directory in sorted({image.parent for image in table.labels_by_image})
        for sibling in sorted(directory.iterdir())
        if sibling not in listed_paths
        and has_image_suffix(sibling.name)
        and not is_system_file(sibling.name)
    ]:
        listing.notes.append(
            f"{normalise_name(path.name)} leaves out {format_count(len(unlisted), 'image')} in the "
            f"directories that it lists: {format_examples(unlisted)}."
        )
    return listing


def is_submission(path: Path) -> bool:
    """Return whether `path` is a competition's answer template, whose labels are placeholders."""
    return "submission" in path.stem.lower() or path.stem.lower() in ("sample_sub", "sample_submit")


def read_label_table(path: Path, locator: ImageLocator, role: Role | None) -> LabelTable:
    """Read the table at `path` and locate its images. `role` is the split that its name implies.

    Raises
    ------
    NoLabelsError
        If the file is not a label table.
    InputError
        If the file is malformed or ambiguous.
    """
    name = normalise_name(path.name)
    if is_submission(path):
        raise NoLabelsError(f"{name} is a submission template, and its labels are placeholders.")
    table = read_table(path, locator.confined_to)

    def is_image(cell: str) -> bool:
        try:
            if not cell or _CONTROL_CHARACTER.search(cell):
                return False
            return bool(locator.find_image(_parse_reference(cell), path.parent, role))
        except InputError:
            return True

    columns = find_columns(name, table.columns, table.rows, is_image)
    label_column = table.columns[columns.labels[0]] if len(columns.labels) == 1 else ""
    result = LabelTable(path, normalise_name(label_column), columns.is_label_named)
    roles = _read_roles(name, table, columns.split)
    all_roles = set(filter(None, roles))
    label_sets = _remove_withheld_labels(_read_labels(name, table, columns), roles)
    for row, labels, row_role in zip(table.rows, label_sets, roles, strict=True):
        source = f"{name}, {row.location}"
        if any(_CONTROL_CHARACTER.search(row.cells[i]) for i in (columns.path, *columns.labels)):
            raise InputError(
                f"{source}: a path or label contains a line break or control character. "
                "Remove it, or close the quote before it."
            )
        if not (reference := _parse_reference(row.cells[columns.path])):
            result.skipped.append(Skipped(source, "the row has no path"))
            continue
        try:
            image = locator.find_image(reference, path.parent, row_role or role)
        except InputError as error:
            raise InputError(f"{source}: {error}.") from error
        if image is None and not is_inside(path.parent / reference, locator.confined_to):
            result.skipped.append(Skipped(reference, OUTSIDE_REASON))
            continue
        if image and labels:
            result.labels_by_image[image] = labels
        part = resolve_part(row_role, all_roles)
        image = image or path.parent / reference
        result.records.append(Record(name, row.location, reference, image, labels, part))
    return result


def list_label_tables(tables: Sequence[LabelTable], root: Path) -> Listing:
    """Combine the rows of `tables` into entries that are named relative to `root`."""
    for table in tables:
        _check_discrete_labels(table)
    records = [record for table in tables for record in table.records]
    listing = Listing(skipped=[skipped for table in tables for skipped in table.skipped])
    listing.layout = _describe_tables(tables, root)
    absent_tags = dict.fromkeys(_collect_classes(records), -1)
    multi_label_rows = [f"{r.table_name}, {r.location}" for r in records if len(r.labels) > 1]
    if multi_label_rows:
        if len(absent_tags) * len(records) > _MAX_TAG_COUNT:
            raise InputError(
                f"{multi_label_rows[0]} has several labels, and {len(records):,} images × "
                f"{len(absent_tags):,} classes exceeds the multi-label limit of {_MAX_TAG_COUNT:,}."
            )
        listing.notes.append(
            f"The collection is multi-label, with several labels in "
            f"{format_count(len(multi_label_rows), 'row')}: {format_examples(multi_label_rows)}. "
            "If such a cell names one class, join its words with underscores."
        )
    has_labels, has_parts = bool(absent_tags), any(record.part for record in records)
    # A row of zeros in multi-label indicator columns says that every class is absent.
    allows_no_label = bool(multi_label_rows) and not any(table.label_column for table in tables)
    labeled_paths = {record.path for record in records if record.labels}
    first_records: dict[Path, Record] = {}
    listed = set()
    for record in records:
        is_under_root = record.path.is_relative_to(root)
        relative_path = record.path.relative_to(root) if is_under_root else Path(record.reference)
        name = normalise_name(relative_path.as_posix())
        if has_labels and not record.labels and not allows_no_label:
            if record.path not in labeled_paths:
                listing.skipped.append(Skipped(name, "its label is empty"))
            continue
        first = first_records.setdefault(record.path, record)
        if set(first.labels) != set(record.labels):
            raise InputError(
                f"{record.table_name}, {record.location}: {name} has another label on "
                f"{_format_location(first, record)}. Keep one, or put several labels in one cell, "
                "separated by |."
            )
        if has_parts and not record.part:
            listing.skipped.append(Skipped(name, "its split is empty"))
        # A file that is listed in two parts stays, and is reported as a duplicate.
        elif (record.path, record.part) not in listed:
            listed.add((record.path, record.part))
            if multi_label_rows:
                tags = frozendict(absent_tags | dict.fromkeys(record.labels, 1))
                listing.entries.append(Entry(name, record.path, None, record.part, tags=tags))
            else:
                label = record.labels[0] if record.labels else None
                listing.entries.append(Entry(name, record.path, label, record.part))
    return listing


def _parse_reference(cell: str) -> str:
    return cell.encode(errors="backslashreplace").decode().replace("\\", "/")


def _read_labels(table_name: str, table: Table, columns: Columns) -> list[tuple[str, ...]]:
    def is_present(row: Row, index: int) -> bool:
        if (value := parse_indicator(row.cells[index])) is None:
            raise InputError(
                f"{table_name}, {row.location}: the column {table.columns[index]} contains "
                f"{row.cells[index][:60]!r}. Write 0 or 1."
            )
        return value

    if len(columns.labels) > 1:
        classes = {index: normalise_name(table.columns[index]) for index in columns.labels}
        return [
            tuple(name for index, name in classes.items() if is_present(row, index))
            for row in table.rows
        ]
    cells = [row.cells[columns.labels[0]] for row in table.rows]
    labels = parse_label_cells(cells)
    return [tuple(map(normalise_name, labels[cell])) for cell in cells]


def _remove_withheld_labels(
    label_sets: Sequence[tuple[str, ...]], roles: Sequence[Role | None]
) -> Sequence[tuple[str, ...]]:
    """Empty the labels of the test rows if all have one placeholder that no other row has."""
    rows = list(zip(label_sets, roles, strict=True))
    test_labels = {labels for labels, role in rows if role == "test"}
    other_labels = {labels for labels, role in rows if role != "test"}
    if len(test_labels) == 1 and other_labels and test_labels <= PLACEHOLDER_LABELS - other_labels:
        return [() if role == "test" else labels for labels, role in rows]
    return label_sets


def _check_discrete_labels(table: LabelTable) -> None:
    labels = [label for record in table.records for label in record.labels]
    fractional_labels = set(filter(_FRACTIONAL_NUMBER.fullmatch, labels))
    if len(fractional_labels) > min(len(labels) / 2, _MAX_FRACTIONAL_CLASS_COUNT):
        raise InputError(
            f"{normalise_name(table.path.name)}: the column {table.label_column} contains "
            f"continuous values, such as {min(fractional_labels)}, and not classes. Group them "
            "into classes, in a column named label."
        )


def _read_roles(table_name: str, table: Table, index: int | None) -> list[Role | None]:
    """Parse the split column. One with a vague name, such as `set`, may be about something else."""
    if index is None:
        return [None] * len(table.rows)
    names = {cell: parse_split_name(cell) for cell in {row.cells[index] for row in table.rows}}
    roles = {cell: name.role for cell, name in names.items() if name and not name.qualifier}
    for location, cells in table.rows:
        if cells[index] and cells[index] not in roles:
            if table.columns[index].lower() != "split":
                return [None] * len(table.rows)
            raise InputError(
                f"{table_name}, {location}: the split is {cells[index][:60]!r}. "
                "Write train, val or test."
            )
    return [roles.get(row.cells[index]) for row in table.rows]


def _collect_classes(records: Sequence[Record]) -> list[str]:
    """Return the sorted labels, and refuse two spellings of one, such as 1 and 1.0."""
    first_uses: dict[str, tuple[str, Record]] = {}
    for record in records:
        for label in record.labels:
            spelling, first = first_uses.setdefault(fold_class_name(label), (label, record))
            if spelling != label:
                raise InputError(
                    f"{record.table_name}, {record.location}: the label {label} differs only in "
                    f"letter case or form from {spelling} on {_format_location(first, record)}. "
                    "Spell them alike, or give the classes different names."
                )
    return sorted(label for label, _ in first_uses.values())


def _format_location(record: Record, context: Record) -> str:
    is_same_table = record.table_name == context.table_name
    return record.location + ("" if is_same_table else f" of {record.table_name}")


def _describe_tables(tables: Sequence[LabelTable], root: Path) -> str:
    names = [normalise_name(table.path.relative_to(root).as_posix()) for table in tables]
    columns = dict.fromkeys(
        f"column {table.label_column}" if table.label_column else "one column a class"
        for table in tables
    )
    noun = "label table" if len(tables) == 1 else "label tables"
    return f"{noun} {format_examples(names, ', ')} ({', '.join(columns)})"
