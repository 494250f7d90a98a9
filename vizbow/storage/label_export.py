"""Exports a collection's labels as a label table that `open_collection` reads back."""

import csv
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from vizbow.data.collection import Collection, Item, drop_unlabelled
from vizbow.data.formats.label_cells import parse_label_cells
from vizbow.data.splits import has_given_split
from vizbow.errors import InputError
from vizbow.evaluation.tables import FORMULA_PREFIXES

TABLE_FILE_NAME = "labels.csv"
ARCHIVE_FILE_NAME = "labelled-images.zip"


def can_export_labels(collection: Collection) -> bool:
    """Return whether a label table can express `collection`: whole files with one label each."""
    has_boxes = any(item.box for item in collection.items)
    return bool(collection.classes) and not collection.multi_label and not has_boxes


def render_label_table(collection: Collection, *, absolute_paths: bool) -> bytes:
    """Return the CSV of the labelled images, by absolute path or else by relative name."""
    items = _list_exported_items(collection)
    paths = [str(item.path) if absolute_paths else item.name for item in items]
    return _render_rows(collection, items, paths)


def render_label_archive(collection: Collection) -> bytes:
    """Return a ZIP archive of the labelled images and their table."""
    items, buffer = _list_exported_items(collection), io.BytesIO()
    # One flat directory, because class directories would contradict the edited labels.
    paths = [
        f"images/{index:05}-{PurePosixPath(item.name).name}" for index, item in enumerate(items, 1)
    ]
    with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
        archive.writestr(TABLE_FILE_NAME, _render_rows(collection, items, paths))
        for item, path in zip(items, paths, strict=True):
            archive.write(item.path or Path(), path)
    return buffer.getvalue()


def _list_exported_items(collection: Collection) -> Sequence[Item]:
    if not can_export_labels(collection):
        raise InputError("A label table needs whole images with one class each.")
    return drop_unlabelled(collection).items


def _render_rows(collection: Collection, items: Sequence[Item], paths: Sequence[str]) -> bytes:
    cells = _format_label_cells(collection.classes)
    column_count = 3 if has_given_split(collection) else 2
    rows = [("path", "label", "split")] + [
        ("./" * path.startswith(FORMULA_PREFIXES) + path, cells[item.label or ""], item.part or "")
        for item, path in zip(items, paths, strict=True)
    ]
    buffer = io.StringIO()
    csv.writer(buffer).writerows(row[:column_count] for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


def _format_label_cells(classes: Sequence[str]) -> dict[str, str]:
    """Write JSON lists if any plain name would be read as several labels, none, or a formula."""
    is_plain = parse_label_cells(classes) == {name: (name,) for name in classes} and not any(
        name.startswith(FORMULA_PREFIXES) for name in classes
    )
    return {name: name if is_plain else json.dumps([name], ensure_ascii=False) for name in classes}
