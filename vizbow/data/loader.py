"""Opens a collection: a built-in set, a directory, an archive, a table or an image."""

import csv
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vizbow.data.archives import ARCHIVE_SUFFIXES, is_archive, list_archive_notes, unpack_cached
from vizbow.data.class_selection import (
    format_narrowed_name,
    join_source,
    list_classes,
    narrow_listing,
    resolve_classes,
    split_source,
)
from vizbow.data.collection import Collection, Item, normalise_name
from vizbow.data.edit_files import find_edit_file_name, open_edit_file
from vizbow.data.formats.class_directories import list_class_directories
from vizbow.data.formats.directory import list_directory
from vizbow.data.formats.file_tree import scan_tree
from vizbow.data.formats.label_table import list_table
from vizbow.data.formats.listing import Entry, Listing, is_inside
from vizbow.data.formats.table_rows import TABLE_SUFFIXES
from vizbow.data.indexing import index_listing
from vizbow.data.layout_error import locate_layout_errors
from vizbow.data.synthetic.datasets import TEACHING_DESCRIPTIONS, get_teaching_directory
from vizbow.errors import InputError
from vizbow.limits import MAX_UNPACKED_BYTES
from vizbow.runtime.paths import SAMPLE_DIRECTORY

BUILT_IN_DESCRIPTIONS = frozendict(
    samples="Public-domain photos of energy, fish, monuments and tools.",
    **TEACHING_DESCRIPTIONS,
)

_BUILT_IN_PREFIX = "built-in:"


class Credit(NamedTuple):
    """The attribution of a sample photo."""

    author: str
    licence: str
    source: str


def open_collection(
    source: str | Path,
    seed: int = 0,
    fold: int = 0,
    *,
    confined_to: Path | None = None,
    unpack_under: Path | None = None,
    max_unpacked_bytes: int = MAX_UNPACKED_BYTES,
) -> Collection:
    """Find the images and labels of `source`, and check that each image can be decoded.

    Parameters
    ----------
    source
        A path or a built-in name. An existing path takes precedence over the built-in set of the
        same name, which `built-in:NAME` always opens. `SOURCE::CLASS,CLASS` opens only those
        classes.
    seed
        Generates a teaching set.
    fold
        The index of a predefined split. A larger index draws a split of the same sizes.
    confined_to
        The directory outside which only built-in sets are read. An archive is always confined to
        its own files.
    unpack_under
        The parent directory for an unpacked archive. By default the cache.
    max_unpacked_bytes
        The limit on the unpacked size of an archive.
    """
    if fold < 0:
        raise InputError(f"fold must be at least 0, not {fold}.")
    source, classes = split_source(source) if isinstance(source, str) else (source, ())
    name = source.removeprefix(_BUILT_IN_PREFIX) if isinstance(source, str) else None
    is_shadowed = name in BUILT_IN_DESCRIPTIONS and confined_to is None and Path(name).exists()
    if name in BUILT_IN_DESCRIPTIONS and (name != source or not is_shadowed):
        directory = SAMPLE_DIRECTORY if name == "samples" else get_teaching_directory(name, seed)
        listing = list_class_directories(scan_tree(directory, None)[0])
        return _index_classes(listing, str(source) if is_shadowed else name, name, fold, classes)

    confined_to = confined_to and confined_to.resolve()
    try:
        path = _resolve_source(source, confined_to)
        if confined_to is None and find_edit_file_name(path.name):
            return open_edit_file(path, lambda base: open_collection(base, seed, fold), classes)
        if path.is_dir():
            with locate_layout_errors(path, path):
                listing = list_directory(path, fold, confined_to)
        elif is_archive(path) and path.is_file():
            directory = unpack_cached(path, unpack_under, max_unpacked_bytes).resolve()
            with locate_layout_errors(path, directory):
                listing = list_directory(directory, fold, directory)
            listing.notes += list_archive_notes(path)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            with locate_layout_errors(path, path):
                listing = list_table(path, confined_to)
        else:
            listing = Listing([Entry(normalise_name(path.name), path)], layout="a single file")
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}.") from error
    if is_shadowed:
        listing.notes.append(
            f"This is {path}. For the built-in set, write {_BUILT_IN_PREFIX}{name}."
        )
    return _index_classes(listing, str(path), _get_title(path), fold, classes)


def get_credit(item: Item) -> Credit | None:
    """Return the attribution of a sample photo, or None for any other image."""
    return _load_credits().get(item.path) if item.path else None


def _index_classes(
    listing: Listing, source: str, name: str, fold: int, class_names: Sequence[str]
) -> Collection:
    """Index `listing`, without decoding the images outside a non-empty `class_names`."""
    if not class_names:
        return index_listing(listing, source, name, fold)
    classes = resolve_classes(listing, class_names)
    source, name = join_source(source, classes), format_narrowed_name(name, classes)
    collection = index_listing(narrow_listing(listing, classes), source, name, fold)
    return replace(collection, source_classes=list_classes(listing))


def _resolve_source(source: str | Path, confined_to: Path | None) -> Path:
    if str(source).strip() and "\0" not in str(source):
        # Unlike Path.expanduser, this leaves the name of an unknown user as it is.
        path = Path(os.path.expanduser(source)).resolve()  # noqa: PTH111
        if not is_inside(path, confined_to):
            raise InputError(f"{source} is outside the directory that may be read.")
        if path.exists():
            return path
    raise InputError(
        f"There is no file or directory {str(source)!r}. "
        f"The built-in sets are {', '.join(BUILT_IN_DESCRIPTIONS)}."
    )


def _get_title(path: Path) -> str:
    if path.parent.name == "ImageSets":
        return normalise_name(f"{path.parent.parent.name} {path.name}")
    name = normalise_name(path.name)
    suffix = next((end for end in ARCHIVE_SUFFIXES if name.lower().endswith(end)), "")
    return name[: len(name) - len(suffix)] or name


@cache
def _load_credits() -> dict[Path, Credit]:
    with (SAMPLE_DIRECTORY / "CREDITS.csv").open(encoding="utf-8", newline="") as file:
        return {SAMPLE_DIRECTORY / row.pop("file"): Credit(**row) for row in csv.DictReader(file)}
