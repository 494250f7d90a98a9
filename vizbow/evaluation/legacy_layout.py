"""Labels a source as version 1 did, for stored runs on a layout that is now read differently."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from hashlib import file_digest
from itertools import dropwhile
from pathlib import Path

from vizbow.data.archives import is_archive
from vizbow.data.collection import Collection, Item, Part, normalise_name
from vizbow.data.formats.file_tree import is_system_file
from vizbow.data.formats.listing import Entry, check_file_count, is_inside, read_text
from vizbow.data.splits import select_fold
from vizbow.errors import InputError
from vizbow.evaluation.run import Run
from vizbow.runtime.parallel import map_parallel

_PARTS: frozendict[str, Part] = frozendict(
    train="train",
    training="train",
    val="val",
    valid="val",
    validation="val",
    test="test",
    testing="test",
)
"""Not `PART_NAMES`: a name added there must not change the split of a stored run."""
_DELIMITERS = ",;\t|"


def read_legacy_layout(run: Run, location: Path, collection: Collection) -> Collection:
    """Return `collection` with the items and classes that version 1 gave it.

    Parameters
    ----------
    run
        A single-label run of format version 1.
    location
        A directory, or a table with the columns path and label.
    collection
        The current reading of the source, whose decoded items are reused. It may have none.
    """
    known_items = {item.path: item for item in collection.items if item.box is None}
    if location.is_dir():
        entries = list(_iterate_directory_entries(run, location))
    else:
        # The opener's confinement is unknown here, so no new file outside the table's directory
        # is read.
        entries = [
            entry
            for entry in dict.fromkeys(_iterate_table_entries(location))
            if entry.path in known_items or is_inside(entry.path, location.parent)
        ]

    def read_item(entry: Entry) -> Item | None:
        try:
            item = known_items.get(entry.path) or Item.from_file(entry.path)
        except InputError:
            return None
        return replace(item, name=entry.name, label=entry.label, part=entry.part, tags=None)

    items = tuple(filter(None, map_parallel(read_item, entries, "Opening images")))
    legacy_collection = Collection(collection.source, collection.name, items, run.classes)
    return select_fold(legacy_collection, run.setup.fold)


def find_source_location(collection: Collection) -> Path | None:
    """Return the source of `collection`, or its unpacked archive. None for a built-in set."""
    source, image_path = Path(collection.source), collection.items[0].path
    if not source.is_absolute() or image_path is None:
        return None
    if source.is_dir() or not is_archive(source):
        return source
    with source.open("rb") as file:
        digest_prefix = file_digest(file, "sha256").hexdigest()[:8]
    return next((path for path in image_path.parents if digest_prefix in path.name), None)


def _iterate_directory_entries(run: Run, directory: Path) -> Iterator[Entry]:
    """The name of the first test image identifies the root and the depth of the classes."""
    example, files = run.test[0], _list_files(directory)
    example_parts = tuple(example.name.split("/"))
    depth = len(example_parts)
    roots = [parts[:-depth] for parts in files if parts[-depth:] == example_parts]
    if not roots:
        return
    root = min(roots, key=len)
    has_splits = example_parts[0] != run.classes[example.labels[0]]
    for full_parts, path in sorted(files.items()):
        parts = full_parts[len(root) :]
        if full_parts[: len(root)] != root or len(parts) <= 1 + has_splits:
            continue
        if not has_splits:
            yield Entry("/".join(parts), path, parts[0])
        elif part := _PARTS.get(parts[0].lower()):
            yield Entry("/".join(parts), path, parts[1], part)


def _list_files(directory: Path) -> dict[tuple[str, ...], Path]:
    files = {}
    for parent, directory_names, file_names in directory.walk():
        directory_names[:] = [name for name in directory_names if not is_system_file(name)]
        for path in (parent / name for name in file_names if not is_system_file(name)):
            files[tuple(map(normalise_name, path.relative_to(directory).parts))] = path
        check_file_count(len(files), directory.name)
    return files


def _iterate_table_entries(table: Path) -> Iterator[Entry]:
    """Each label cell is one class name, whatever separators it contains."""

    def is_title(cells: list[str]) -> bool:
        return not {"path", "label"} <= {cell.strip().lower() for cell in cells}

    lines = read_text(table, None).splitlines()
    for delimiter in _DELIMITERS:
        try:
            rows = list(
                dropwhile(is_title, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
            )
        except csv.Error:
            continue
        for cells in rows[1:]:
            row = {
                key.strip().lower(): cell.strip() for key, cell in zip(rows[0], cells, strict=False)
            }
            name, label = row.get("path", "").replace("\\", "/"), row.get("label")
            if name and label:
                part = _PARTS.get(row.get("split", "").lower())
                yield Entry(normalise_name(name), table.parent / name, normalise_name(label), part)
