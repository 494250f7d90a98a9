"""Converts a listing to a collection: decodes each file, and caches the results."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict, TypeAdapter

from vizbow.data.class_names import sort_class_names
from vizbow.data.collection import Collection, Item, Skipped, compute_box_digest
from vizbow.data.diagnostics import describe_classes
from vizbow.data.formats.listing import Entry, Listing
from vizbow.data.image_notes import describe_duplicates, describe_ignored_pages
from vizbow.data.index_files import read_index, write_index
from vizbow.data.splits import select_fold
from vizbow.data.tiff import has_ignored_pages
from vizbow.errors import InputError
from vizbow.runtime.parallel import map_parallel

# A file younger than one tick of its file system's clock could change and keep its key.
_TICK_NANOSECONDS = 50 * 10**6
_WHOLE_SECONDS_TICK_NANOSECONDS = 2 * 10**9


class _FileInfo(NamedTuple):
    digest: str
    fingerprint: str
    width: int
    height: int
    signature: bytes
    has_ignored_pages: bool


_INDEX_ADAPTER = TypeAdapter(
    dict[str, _FileInfo], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


def index_listing(listing: Listing, source: str, name: str, fold: int) -> Collection:
    """Create the collection of the readable images in `listing`, and record the others."""
    infos = _inspect_files([entry.path for entry in listing.entries], source)
    items, skipped, name_counts = [], list(listing.skipped), Counter[str]()
    for entry in sorted(listing.entries, key=lambda entry: (entry.name, entry.path)):
        name_counts[entry.name] += 1
        unique_name = (
            entry.name
            if name_counts[entry.name] == 1
            else f"{entry.name} ({name_counts[entry.name]})"
        )
        info = infos[entry.path]
        item = info if isinstance(info, str) else _create_item(unique_name, entry, info)
        if isinstance(item, str):
            skipped.append(Skipped(entry.name, item))
        else:
            items.append(item)
    skipped.sort()
    if not items:
        example = f" For example, {skipped[0].path}: {skipped[0].reason}." if skipped else ""
        raise InputError(f"No image in “{name}” can be read.{example}")
    classes = {item.label for item in items if item.label is not None}
    collection = Collection(
        source,
        name,
        tuple(items),
        sort_class_names(classes.union(*(item.tags for item in items if item.tags))),
        tuple(skipped),
        tuple(listing.notes),
        multi_label=any(item.tags is not None for item in items),
        average_precision=listing.average_precision,
        fold_count=listing.fold_count,
        layout=listing.layout,
    )
    collection = select_fold(collection, fold)
    multi_page_paths = {
        path
        for path, info in infos.items()
        if isinstance(info, _FileInfo) and info.has_ignored_pages
    }
    notes = (
        *collection.notes,
        *describe_duplicates(collection),
        *describe_ignored_pages([item.name for item in items if item.path in multi_page_paths]),
        *describe_classes(collection.items),
    )
    return replace(collection, notes=notes)


def _create_item(name: str, entry: Entry, info: _FileInfo) -> Item | str:
    """Return the item, or the reason to skip it."""
    box, size = entry.box, (info.width, info.height)
    if box:
        box = max(box[0], 0), max(box[1], 0), min(box[2], size[0]), min(box[3], size[1])
        size = box[2] - box[0], box[3] - box[1]
        if min(size) < 1:
            return "its box is outside the image"
    digest = compute_box_digest(info.digest, box)
    return Item(
        name,
        digest,
        size,
        entry.label,
        entry.part,
        entry.path,
        box,
        entry.tags,
        info.fingerprint,
        signature=info.signature,
    )


def _inspect_files(paths: Sequence[Path], source: str) -> dict[Path, _FileInfo | str]:
    """Map each path to its information or its error message. Unchanged files are cached."""
    cached_infos = read_index(source, _INDEX_ADAPTER) or {}
    file_keys = {path: _compute_file_key(path) for path in paths}
    infos: dict[Path, _FileInfo | str] = {
        path: cached_infos[file_key]
        for path, file_key in file_keys.items()
        if file_key in cached_infos
    }
    changed_paths = [path for path in file_keys if path not in infos]
    infos.update(
        zip(
            changed_paths, map_parallel(_inspect_file, changed_paths, "Opening images"), strict=True
        )
    )
    current_infos = {
        file_key: info
        for path, file_key in file_keys.items()
        if file_key and isinstance(info := infos[path], _FileInfo)
    }
    if current_infos.keys() != cached_infos.keys():
        write_index(source, _INDEX_ADAPTER, current_infos)
    return infos


def _compute_file_key(path: Path) -> str | None:
    """Return a key that changes with the file. ctime detects a restored mtime."""
    try:
        status = path.stat()
    except OSError:
        return None
    change_time = max(status.st_mtime_ns, status.st_ctime_ns)
    tick = _TICK_NANOSECONDS if change_time % 10**9 else _WHOLE_SECONDS_TICK_NANOSECONDS
    if time.time_ns() - change_time < tick:
        return None
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _inspect_file(path: Path) -> _FileInfo | str:
    try:
        item = Item.from_file(path)
    except InputError as error:
        return str(error)
    return _FileInfo(
        item.digest, item.fingerprint, *item.size, item.signature, has_ignored_pages(path)
    )
