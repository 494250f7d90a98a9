"""Checksummed cache files for the results of scanning. Losing one only costs time."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from vizbow.data.collection import compute_digest
from vizbow.runtime.directory_cache import trim_directory
from vizbow.runtime.paths import get_cache_directory

_VERSION = 3
"""Increase it when decoding, signatures or grouping change."""
_MAX_TOTAL_BYTES = 500 << 20


def read_index[Value](key: str, adapter: TypeAdapter[Value]) -> Value | None:
    """The value stored under `key`. None if it is missing, damaged or of another type."""
    with suppress(OSError, ValueError):
        checksum, _, content = _get_index_path(key).read_bytes().partition(b"\n")
        if checksum == compute_digest(content).encode():
            return adapter.validate_json(content)
    return None


def write_index[Value](key: str, adapter: TypeAdapter[Value], value: Value) -> None:
    """Store `value` under `key`, if the cache directory is writable."""
    content = adapter.dump_json(value)
    with suppress(OSError):
        path = _get_index_path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(compute_digest(content).encode() + b"\n" + content)
        trim_directory(path.parent, _MAX_TOTAL_BYTES)


def _get_index_path(key: str) -> Path:
    return get_cache_directory() / "indexes" / compute_digest(os.fsencode(f"{_VERSION} {key}"))
