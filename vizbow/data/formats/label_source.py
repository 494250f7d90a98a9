"""Chooses between the label tables and the class directories of a tree."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vizbow.data.collection import Skipped, normalise_name
from vizbow.data.formats.file_tree import (
    Directory,
)
from vizbow.data.formats.label_table import (
    LabelTable,
    list_label_tables,
)
from vizbow.data.formats.listing import Listing
from vizbow.data.formats.names import is_generic_name
from vizbow.data.formats.table_discovery import is_credits_file, read_tables
from vizbow.data.formats.table_splits import assign_parts, find_directory_parts, select_tables
from vizbow.data.formatting import format_examples
from vizbow.errors import InputError

_SHARD_NAME = re.compile(r"(images?|imgs?|part)[-_ ]?[0-9]+$", re.IGNORECASE)


def list_by_tables(
    tree: Directory, by_directory: Listing, confined_to: Path | None
) -> Listing | None:
    """Return the listing that the tables give, or None if `by_directory` stands.

    In that case, `by_directory` gains the reason as a note, or the images that only tables label.
    """
    classes = {entry.label for entry in by_directory.entries if entry.label}
    has_classes = len(classes) > 1 and not all(
        is_generic_name(name) or _SHARD_NAME.search(name) for name in classes
    )
    tables, notes = read_tables(tree, confined_to, has_classes=has_classes)
    if tables and has_classes and _add_held_out_images(tables, tree, by_directory):
        return None
    is_optional = has_classes or all(is_credits_file(table.path) for table in tables)
    if tables and is_optional and (reason := _find_reason_to_ignore(tables, by_directory)):
        names = format_examples([normalise_name(table.path.name) for table in tables], ", ")
        by_directory.notes.append(f"The labels in {names} were not used: {reason}.")
        return None
    if not tables:
        if notes and len(classes) > 1 and all(map(_SHARD_NAME.search, classes)):
            raise InputError(notes[0])
        by_directory.notes += notes
        return None

    tables = select_tables(assign_parts(tables, tree))
    root = Path(os.path.commonpath([table.path.parent for table in tables]))
    if not all(image.is_relative_to(root) for table in tables for image in table.labels_by_image):
        root = tree.path
    listing = list_label_tables(tables, root)
    if has_classes and _is_redundant(listing, by_directory):
        return None
    listed_paths = {record.path for table in tables for record in table.records}
    listing.skipped += [
        Skipped(file.name, "it is in no label table")
        for file in tree.iterate_images()
        if file.path not in listed_paths
    ]
    return listing


def _find_reason_to_ignore(tables: Sequence[LabelTable], by_directory: Listing) -> str | None:
    """Return why the class directories are better labels than `tables`, if they are."""
    labels = {path: names for table in tables for path, names in table.labels_by_image.items()}
    covered_count = sum(entry.path in labels for entry in by_directory.entries)
    if 2 * len(labels) < len(by_directory.entries):
        return (
            f"they cover only {covered_count:,} of the {len(by_directory.entries):,} files. "
            "Open the table itself to use it"
        )
    if all(is_credits_file(table.path) for table in tables):
        return "the file lists credits. Open the table itself to use it"
    if len(set(labels.values())) == len(labels):
        return "every image has a different one"
    return None


def _is_redundant(by_table: Listing, by_directory: Listing) -> bool:
    """Return whether the table only repeats labels and parts that the directories give."""
    entries = {entry.path: entry for entry in by_directory.entries}
    return all(
        (other := entries.get(entry.path)) is not None
        and entry.label == other.label
        and entry.part in (None, other.part)
        for entry in by_table.entries
        if entry.path.exists()
    )


def _add_held_out_images(tables: Sequence[LabelTable], tree: Directory, listing: Listing) -> bool:
    """Add the images of `tables` if they are held out from the class directories of `listing`.

    Return whether they were added.
    """
    labels = {path: names for table in tables for path, names in table.labels_by_image.items()}
    parts = find_directory_parts(tree)
    if (
        any(entry.path in labels for entry in listing.entries)
        or any(parts.get(path) not in ("val", "test") for path in labels)
        or not set(labels.values()) <= {(entry.label,) for entry in listing.entries}
    ):
        return False
    by_table = list_label_tables(tables, tree.path)
    added = [replace(e, part=parts[e.path]) for e in by_table.entries if e.path in labels]
    added_names = {entry.name for entry in added}
    listing.entries = [replace(e, part=e.part or "train") for e in listing.entries] + added
    listing.skipped = [skipped for skipped in listing.skipped if skipped.path not in added_names]
    listing.layout = f"class directories and {by_table.layout}"
    return True
