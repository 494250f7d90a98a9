"""Directories that are built atomically, verified on reuse, and limited in total size."""

import atexit
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from glob import escape
from pathlib import Path

lazy import filelock

from vizbow.errors import InputError
from vizbow.limits import MAX_CACHED_DIRECTORY_BYTES
from vizbow.runtime.filesystem import (
    compute_checksum,
    count_bytes,
    evict_oldest,
    is_writable,
    remove_path,
    replace_atomically,
)
from vizbow.runtime.paths import get_cache_directory

# A directory used this recently may still be open in another process.
_IN_USE_SECONDS = 3600


def build_once(directory: Path, build: Callable[[Path], None], *, verify: bool = True) -> Path:
    """Return `directory`, after building it if it is missing or has changed since it was built.

    Parameters
    ----------
    directory
        If it exists without a checksum file, as in a workspace of version 1, it is used as it is:
        stored runs refer to the file names in it.
    build
        Fills an empty temporary directory, which is then renamed to `directory`.
    verify
        Whether to record a checksum. Without one, later changes to `directory` are kept.
    """

    def is_usable() -> bool:
        has_checksum = _get_checksum_path(directory).exists()
        return _is_intact(directory) if has_checksum else directory.is_dir()

    return directory if is_usable() else _build_directory(directory, build, is_usable, verify)


def get_or_build_directory(key: str, build: Callable[[Path], None]) -> Path:
    """Like `build_once`, in the cache, where a new directory evicts the least recently used.

    If the cache is unwritable, the directory is temporary and lasts until the process exits.
    """
    directory = _get_cache_directory() / key
    if _is_intact(directory):
        with suppress(OSError):
            os.utime(directory)
        return directory
    if not is_writable(directory.parent):
        return build_once(_create_temporary_directory() / key, build)
    _build_directory(directory, build, lambda: _is_intact(directory), verify=True)
    trim_directory(directory.parent, MAX_CACHED_DIRECTORY_BYTES)
    return directory


def count_cached_bytes() -> int:
    """Return the size of the unpacked archives and teaching sets."""
    return count_bytes(_get_cache_directory())


def clear_cached_directories() -> None:
    """Delete the unpacked archives and teaching sets that are not in use."""
    trim_directory(_get_cache_directory(), 0)


def trim_directory(parent: Path, limit: int) -> None:
    """Delete the oldest entries of `parent` that are not in use, until it fits in `limit` bytes."""
    with suppress(OSError):  # Another process is trimming too.
        for path in evict_oldest(parent, limit, _IN_USE_SECONDS):
            _get_checksum_path(path).unlink(missing_ok=True)
        for abandoned in parent.glob(".*.part*"):
            if time.time() - abandoned.stat().st_mtime > 24 * _IN_USE_SECONDS:
                shutil.rmtree(abandoned, ignore_errors=True)


def _build_directory(
    directory: Path, build: Callable[[Path], None], is_usable: Callable[[], bool], verify: bool
) -> Path:
    # The lock makes a fixed, short name safe. Windows allows only 260 characters in a path.
    staging_name = f".{directory.name}.part"
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(directory.with_name(f".{directory.name}.lock")):
            if is_usable():
                return directory
            for abandoned in directory.parent.glob(f"{escape(staging_name)}*"):
                shutil.rmtree(abandoned)
            with replace_atomically(directory, staging_name) as staging_directory:
                staging_directory.mkdir()
                build(staging_directory)
                remove_path(directory)
                if verify:
                    checksum = _compute_tree_checksum(staging_directory)
                    _get_checksum_path(directory).write_bytes(checksum)
    except OSError as error:
        raise InputError(f"The images cannot be stored: {error.strerror or error}.") from error
    return directory


def _is_intact(directory: Path) -> bool:
    try:
        expected = _get_checksum_path(directory).read_bytes()
        return directory.is_dir() and _compute_tree_checksum(directory) == expected
    except OSError:
        return False


def _compute_tree_checksum(directory: Path) -> bytes:
    """Return the CRC-32 of the relative path and the content of every file in `directory`."""
    checksum = 0
    for parent, subdirectories, file_names in directory.walk():
        subdirectories.sort()
        prefix = parent.relative_to(directory).as_posix()
        for name in sorted(file_names):
            checksum = zlib.crc32(os.fsencode(f"{prefix}/{name}\0"), checksum)
            with (parent / name).open("rb", buffering=0) as file:
                checksum = compute_checksum(file, checksum)
    return b"%08x" % checksum


def _get_checksum_path(directory: Path) -> Path:
    return directory.with_name(f".{directory.name}.crc")


def _get_cache_directory() -> Path:
    return get_cache_directory() / "collections"


@cache
def _create_temporary_directory() -> Path:
    try:
        directory = Path(tempfile.mkdtemp(prefix="vizbow-")).resolve()
    except OSError as error:
        raise InputError(
            "The images cannot be stored: neither the cache nor a temporary directory is writable. "
            "Set VIZBOW_HOME to a writable directory."
        ) from error
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory
