"""The size-limited disk cache of computed results. A fault in it only costs a recomputation."""

import io
import os
import pickle
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import diskcache

from vizbow.errors import InputError
from vizbow.runtime.filesystem import append_checksum, verify_checksum
from vizbow.runtime.paths import get_cache_directory

# These SQLite errors say nothing about the integrity of the database.
_TRANSIENT_ERROR_CODES = frozenset(
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "PERM", "NOMEM", "PROTOCOL")
)


_MISSING: Any = object()


@dataclass(frozen=True)
class DiskCache:
    """Pickled results with checksums. The least recently used are evicted at the size limit."""

    location: Path | None = None
    """The directory, or None for `results` in the user's cache directory."""

    @property
    def directory(self) -> Path:
        return self.location or get_cache_directory() / "results"

    def load_or_compute[Result](self, key: str, compute: Callable[[], Result]) -> Result:
        """Return the stored result for `key`, or store and return `compute()`."""
        result = self._load_result(key)
        if result is _MISSING:
            result = compute()
            self._save_result(key, result)
        return result

    def clear(self) -> None:
        """Delete every result. This does not read the database, so it works on a full disk."""
        with suppress(Exception):  # Windows cannot delete an open file.
            _get_database(self.directory, get_size_limit()).close()
        _open_database.cache_clear()
        shutil.rmtree(self.directory, ignore_errors=True)

    def _load_result(self, key: str) -> Any:
        file, limit = None, get_size_limit()
        with self._recover_from_errors():
            file = _get_database(self.directory, limit).get(key, read=True)
        # A result pickled by another version of a library can raise any exception.
        with suppress(Exception):
            if file is not None:
                with file:
                    if verify_checksum(file, key):
                        return pickle.load(file)
        return _MISSING

    def _save_result(self, key: str, result: object) -> None:
        # Given the object itself, diskcache would write its pickle line by line.
        buffer, limit = io.BytesIO(), get_size_limit()
        pickle.dump(result, buffer)
        is_within_limit = buffer.tell() < limit
        append_checksum(buffer, key)
        with self._recover_from_errors():
            database = _get_database(self.directory, limit)
            if is_within_limit:
                database.set(key, buffer, read=True)
            # `set` evicts at most ten entries, whatever their size.
            if database.volume() > limit:
                database.cull()

    @contextmanager
    def _recover_from_errors(self) -> Iterator[None]:
        """Suppress errors of the cache, and delete the cache if its database is corrupt."""
        try:
            yield
        except OSError, MemoryError, diskcache.Timeout:
            pass
        except Exception as error:  # diskcache trusts its rows, so corruption can raise any type.
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _TRANSIENT_ERROR_CODES:
                self.clear()


def get_size_limit() -> int:
    """Return the maximum size of the cached results in bytes, from VIZBOW_CACHE_GB."""
    text = os.environ.get("VIZBOW_CACHE_GB") or "5"
    try:
        # SQLite stores the limit as a 64-bit integer.
        return min(max(int(float(text) * 1e9), 0), 1 << 62)
    except ValueError, OverflowError:
        raise InputError(f"VIZBOW_CACHE_GB is {text!r}, but must be a number, such as 5.") from None


def _get_database(directory: Path, limit: int) -> diskcache.Cache:
    """The inode tells when another process has deleted the database, which must be reopened."""
    path = directory / diskcache.core.DBNAME
    if not path.exists():
        _open_database.cache_clear()
        directory.mkdir(parents=True, exist_ok=True)
        path.touch()
    return _open_database(directory, limit, path.stat().st_ino)


@lru_cache(4)
def _open_database(directory: Path, limit: int, inode: int) -> diskcache.Cache:
    database = diskcache.Cache(
        directory, timeout=5, size_limit=limit, eviction_policy="least-recently-used"
    )
    if not len(database):
        # Files that a lost database referred to would never be counted or evicted.
        for subdirectory in directory.glob("*/"):
            shutil.rmtree(subdirectory, ignore_errors=True)
    return database
