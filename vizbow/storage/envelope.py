"""The JSON envelope of recipes, runs and models: a format name and a version around the fields."""

import json
from pathlib import Path
from typing import Any, Literal

from vizbow.errors import InputError

type DocumentKind = Literal["recipe", "run", "model", "encoder", "index"]

FORMAT_VERSIONS: frozendict[str, int] = frozendict(recipe=1, run=2, model=2, encoder=1, index=1)
"""Raising a version needs an entry in `_ADDED_FIELDS` and examples in `tests/stored`."""
MAX_DOCUMENT_BYTES: frozendict[str, int] = frozendict(
    recipe=1 << 20, run=500 << 20, model=100 << 20, encoder=1 << 20, index=200 << 20
)
"""For a model, an encoder or an index, the limit applies to its JSON header."""

# For each (kind, version), the fields that the next version added, with their migrated values.
_ADDED_FIELDS: frozendict[tuple[DocumentKind, int], dict[str, Any]] = frozendict(
    {("run", 1): {"legacy_pipeline": True}, ("model", 1): {"legacy_pipeline": True}}
)


def serialize_document(
    kind: DocumentKind, fields: dict[str, Any], indent: int | None = None
) -> bytes:
    """Serialize `fields` as a JSON document with its format name and current version."""
    document = {"format": f"vizbow-{kind}", "version": FORMAT_VERSIONS[kind]} | fields
    return json.dumps(document, indent=indent, ensure_ascii=False).encode() + b"\n"


def parse_document(kind: DocumentKind, content: bytes) -> dict[str, Any]:
    """Parse a document from `serialize_document`, and migrate its fields to the current version."""
    _check_size(kind, len(content))
    try:
        document = json.loads(content, object_pairs_hook=_reject_duplicate_keys)
        json.dumps(document, ensure_ascii=False).encode()  # Raises on an unpaired surrogate.
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a {kind} file: it is not valid JSON ({error}).") from None
    if not isinstance(document, dict) or document.pop("format", None) != f"vizbow-{kind}":
        raise InputError(f'This is not a {kind} file: it lacks "format": "vizbow-{kind}".')
    if type(version := document.pop("version", None)) is not int:
        raise InputError(f'This {kind} file needs a whole number as its "version", without quotes.')
    if not 1 <= version <= FORMAT_VERSIONS[kind]:
        raise InputError(
            f"This {kind} file has version {version}, and this VizBoW reads up to version "
            f"{FORMAT_VERSIONS[kind]}. A later one needs a newer VizBoW."
        )
    for earlier_version in range(version, FORMAT_VERSIONS[kind]):
        document |= _ADDED_FIELDS[kind, earlier_version]
    return document


def read_document(kind: DocumentKind, path: Path) -> bytes:
    """Read the file at `path`. One above the limit for `kind` is refused before it is read."""
    try:
        _check_size(kind, path.stat().st_size)
        with path.open("rb") as file:
            # A pipe reports size 0, so the read is bounded, and `parse_document` checks its length.
            return file.read(MAX_DOCUMENT_BYTES[kind] + 1)
    except OSError as error:
        raise InputError(f"The {kind} {path} cannot be read: {error.strerror}.") from None


def _check_size(kind: DocumentKind, byte_count: int) -> None:
    if byte_count > (limit := MAX_DOCUMENT_BYTES[kind]):
        raise InputError(f"This is not a {kind} file: it exceeds the limit of {limit >> 20} MB.")


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f'"{name}" is given twice')
        fields[name] = value
    return fields
