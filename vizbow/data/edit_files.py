"""Edit files, `ID.edits.json`: immutable states of a collection's edits, which open as sources.

`ID` is the digest of the content, so a run or a command that names the file always gets the same
labels.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from vizbow.data.class_names import sort_class_names
from vizbow.data.class_selection import (
    format_narrowed_name,
    join_source,
    narrow_listing,
    resolve_classes,
    split_source,
)
from vizbow.data.collection import Collection, Item, Skipped, compute_digest, drop_unlabelled
from vizbow.data.diagnostics import describe_classes
from vizbow.data.edits import Edits, match_edits, partition_items
from vizbow.data.formats.listing import Entry, Listing
from vizbow.data.formatting import format_count
from vizbow.data.image_notes import describe_duplicates
from vizbow.data.indexing import index_listing
from vizbow.data.splits import has_given_split
from vizbow.errors import InputError
from vizbow.runtime.atomic import read_file

EDIT_FILE_SUFFIX = ".edits.json"
ADDED_DIRECTORY = "added"
"""Beside the edit files. It holds the added images, each named by its digest."""
EXCLUDED_REASON = "it was excluded while labelling"

_ID_LENGTH = 16
_FILE_NAME = re.compile(rf"(?:^|[/\\])([0-9a-f]{{{_ID_LENGTH}}}{re.escape(EDIT_FILE_SUFFIX)})$")


@dataclass(frozen=True)
class _Document:
    format: Literal["vizbow-edits"]
    version: Literal[1]
    edits: Edits


_ADAPTER = TypeAdapter(_Document)


def serialize_edits(edits: Edits) -> tuple[str, bytes]:
    """Return the name and the content of the edit file of `edits`."""
    # Without a newline, converting line endings cannot change the digest.
    content = _ADAPTER.dump_json(_Document("vizbow-edits", 1, edits))
    return _compute_file_name(content), content


def read_edits(path: Path) -> Edits:
    """Read an edit file. Raise InputError if it is missing, modified or of a later version."""
    try:
        content = read_file(path)
    except OSError as error:
        raise InputError(f"The edit file {path.name} cannot be read: {error.strerror}.") from None
    if _compute_file_name(content) != path.name:
        raise InputError(f"{path.name} is damaged: its content does not have its name's digest.")
    try:
        return _ADAPTER.validate_json(content).edits
    except ValidationError:
        raise InputError(f"{path.name} is not of version 1, so it needs a newer VizBoW.") from None


def find_edit_file_name(source: str) -> str | None:
    """Return the file name in `source`, if it is an edit file, with or without a class list."""
    match = _FILE_NAME.search(split_source(source)[0])
    return match[1] if match else None


def resolve_base_source(edits: Edits, directory: Path) -> str:
    """Return the source of the unedited collection, for an edit file in `directory`."""
    is_relative = edits.source.startswith("../")
    return os.path.normpath(directory / edits.source) if is_relative else edits.source


def open_edit_file(
    path: Path, open_base: Callable[[str], Collection], class_names: Sequence[str] = ()
) -> Collection:
    """Open the collection that the edit file at `path` describes.

    Parameters
    ----------
    open_base
        Opens the source of the unedited collection.
    class_names
        If not empty, the edited classes to which the collection is narrowed.
    """
    edits = read_edits(path)
    original = open_base(resolve_base_source(edits, path.parent))
    base = append_added_images(original, edits, path.parent)
    included, excluded = partition_items(edits, base.items)
    if not included:
        raise InputError(f"Every image of “{base.name}” is excluded.")
    labels = (item.label for item in included if item.label is not None)
    collection = replace(
        base,
        source=str(path),
        name=f"{base.name} (edited)",
        items=tuple(included),
        classes=base.classes if base.multi_label else sort_class_names(labels),
        skipped=tuple(
            sorted([*base.skipped, *(Skipped(i.name, EXCLUDED_REASON) for i in excluded)])
        ),
        layout=f"{base.layout or 'as given'}, with edits",
        ungrouped_parts=(),
    )
    if class_names:
        collection = _narrow_collection(collection, class_names)
    stale_notes = set(_describe_items(original))
    notes = [note for note in base.notes if note not in stale_notes]
    notes += _describe_items(labelled := drop_unlabelled(collection))
    if count := len(collection.items) - len(labelled.items):
        notes.append(
            f"Left out of training and testing: {format_count(count, 'unlabelled image')}."
        )
    if count := len(edits.images) - len(match_edits(edits, base.items)):
        notes.append(f"Missing or changed since labelling: {format_count(count, 'image')}.")
    return replace(collection, notes=tuple(notes))


def append_added_images(collection: Collection, edits: Edits, directory: Path) -> Collection:
    """Return `collection` with the images of `edits.added`. In a given split, they train."""
    added_directory = directory / ADDED_DIRECTORY
    part: Literal["train"] | None = "train" if has_given_split(collection) else None
    names = {item.name for item in collection.items}
    entries = [
        Entry(
            f"added/{image.file_name}" if image.name in names else image.name,
            added_directory / Path(image.file_name).name,
            part=part,
        )
        for image in edits.added
    ]
    added_items: Sequence[Item] = ()
    if entries:
        with suppress(InputError):  # None is readable, which the note on missing images reports.
            added_items = index_listing(Listing(entries), str(added_directory), "", 0).items
    items = sorted([*collection.items, *added_items], key=lambda item: item.name)
    return replace(collection, items=tuple(items))


def _compute_file_name(content: bytes) -> str:
    return compute_digest(content)[:_ID_LENGTH] + EDIT_FILE_SUFFIX


def _describe_items(collection: Collection) -> list[str]:
    return [*describe_duplicates(collection), *describe_classes(collection.items)]


def _narrow_collection(collection: Collection, class_names: Sequence[str]) -> Collection:
    items = {item.name: item for item in collection.items}
    listing = Listing([Entry(name, Path(), i.label, tags=i.tags) for name, i in items.items()])
    classes = resolve_classes(listing, class_names)
    entries = narrow_listing(listing, classes).entries
    return replace(
        collection,
        source=join_source(collection.source, classes),
        name=format_narrowed_name(collection.name, classes),
        items=tuple(replace(items[e.name], label=e.label, tags=e.tags) for e in entries),
        classes=classes,
        source_classes=collection.classes,
    )
