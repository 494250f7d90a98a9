"""Narrowing a source to some of its classes, which is written `SOURCE::CLASS,CLASS`.

The selection is part of the source string, so setups, jobs, runs and commands all carry it.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote, unquote

from vizbow.data.class_names import sort_class_names
from vizbow.data.collection import normalise_name
from vizbow.data.formats.listing import Entry, Listing
from vizbow.errors import InputError

_SEPARATOR = "::"
_RESERVED_CHARACTER = re.compile(r"[%,:/\\]")
_MAX_NAMED_CLASSES = 12


def format_class_list(classes: Sequence[str]) -> str:
    """Join `classes` with commas. A comma, colon, slash or % in a name is percent-encoded."""
    return ",".join(_RESERVED_CHARACTER.sub(lambda m: quote(m[0], ""), name) for name in classes)


def parse_class_list(text: str) -> tuple[str, ...]:
    """Invert `format_class_list`, and sort the distinct names."""
    names = {normalise_name(unquote(name)) for name in text.split(",") if name.strip()}
    return sort_class_names(names)


def join_source(source: str, classes: Sequence[str]) -> str:
    """Return `source` narrowed to `classes`, or unchanged if there are none."""
    return f"{source}{_SEPARATOR}{format_class_list(classes)}" if classes else source


def split_source(source: str) -> tuple[str, tuple[str, ...]]:
    """Invert `join_source`. The name of an existing file or directory is never split."""
    base, separator, text = source.rpartition(_SEPARATOR)
    if not separator or os.path.exists(os.path.expanduser(source)):  # noqa: PTH110, PTH111
        return source, ()
    return base, parse_class_list(text)


def format_narrowed_name(name: str, classes: Sequence[str]) -> str:
    """Return the title of the collection `name` when it is narrowed to `classes`."""
    return f"{name} ({_summarize_classes(classes)})" if classes else name


def list_classes(listing: Listing) -> tuple[str, ...]:
    """Return the sorted classes of `listing`."""
    labels = {entry.label for entry in listing.entries if entry.label is not None}
    return sort_class_names(labels.union(*(entry.tags for entry in listing.entries if entry.tags)))


def resolve_classes(listing: Listing, names: Sequence[str]) -> tuple[str, ...]:
    """Return the classes that `names` denote. Spaces after the commas are optional.

    Raises
    ------
    InputError
        If a name is not a class of `listing`.
    """
    available = list_classes(listing)
    classes = {name if name in available else name.strip() for name in names}
    if unknown := sorted(classes.difference(available)):
        available_text = (
            f"Its classes are {_summarize_classes(available)}" if available else "It has none"
        )
        raise InputError(f'The collection has no class "{unknown[0]}". {available_text}.')
    return sort_class_names(classes)


def narrow_listing(listing: Listing, classes: Sequence[str]) -> Listing:
    """Keep the images of `classes`. A multi-label set keeps all images, and loses other tags."""

    def narrow_tags(entry: Entry) -> Entry:
        if entry.tags is None:
            return entry
        tags = frozendict({name: tag for name, tag in entry.tags.items() if name in classes})
        return replace(entry, tags=tags, label=entry.label if entry.label in classes else None)

    entries = (e for e in listing.entries if e.tags is not None or e.label in classes)
    return replace(listing, entries=list(map(narrow_tags, entries)))


def _summarize_classes(classes: Sequence[str]) -> str:
    hidden_count = len(classes) - _MAX_NAMED_CLASSES
    return ", ".join(classes[:_MAX_NAMED_CLASSES]) + f" and {hidden_count} more" * (
        hidden_count > 0
    )
