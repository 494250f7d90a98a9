"""File operations that tolerate other processes, and checksums for cached files."""

import io
import os
import secrets
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_RETRY_DELAYS_SECONDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_CHUNK_BYTES = 1 << 20
# The CRC-32 of any message followed by its own little-endian CRC-32.
_CRC_RESIDUE = 0x2144DF1C


def retry_sharing_violation[Result](operation: Callable[[], Result], path: Path) -> Result:
    """Call `operation`, which reads or renames `path`, and retry a PermissionError for a second.

    Windows raises it while another process has the file open or is replacing it.
    """
    for delay in _RETRY_DELAYS_SECONDS:
        try:
            return operation()
        except PermissionError:
            if os.name != "nt" and not os.access(path, os.R_OK):
                raise
        time.sleep(delay)
    return operation()


def move_path(source: Path, target: Path) -> None:
    """Rename a file or directory atomically. An existing file at `target` is replaced."""
    retry_sharing_violation(lambda: source.replace(target), source)


@contextmanager
def replace_atomically(target: Path, staging_name: str | None = None) -> Iterator[Path]:
    """Yield a path at which to create a file or directory, then rename it to `target`.

    If the block raises, `target` is unchanged and the staging path is deleted. `staging_name`
    defaults to a random hidden name. Raises OSError.
    """
    staging_path = target.parent / (staging_name or f".{secrets.token_hex(4)}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield staging_path
        move_path(staging_path, target)
    except BaseException:
        shutil.rmtree(staging_path, ignore_errors=True)
        with suppress(OSError):
            staging_path.unlink()
        raise


def is_writable(directory: Path) -> bool:
    """Create `directory` if necessary, and return whether a file can be created in it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return False
    return True


def remove_path(path: Path) -> None:
    """Delete a file or directory. A directory is renamed first, so it never appears incomplete."""
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    renamed = path.with_name(f".{path.name}.part0")
    shutil.rmtree(renamed, ignore_errors=True)
    move_path(path, renamed)
    shutil.rmtree(renamed, ignore_errors=True)


def count_bytes(path: Path) -> int:
    """Return the size of a file, or of a directory tree. Inaccessible files count as 0."""
    total = 0
    for file in (path, *path.rglob("*")):
        with suppress(OSError):
            total += file.stat().st_size
    return total


def evict_oldest(directory: Path, max_bytes: int, min_age_seconds: float = 0) -> list[Path]:
    """Delete entries of `directory`, oldest mtime first, until the rest fit in `max_bytes`.

    Hidden entries and those younger than `min_age_seconds` stay. Returns the deleted paths.
    """
    mtimes = {}
    for path in directory.glob("[!.]*"):
        with suppress(OSError):  # Another process is evicting too.
            mtimes[path] = path.stat().st_mtime
    total, evicted = 0, []
    for path in sorted(mtimes, key=mtimes.__getitem__, reverse=True):
        total += count_bytes(path)
        if total > max_bytes and abs(time.time() - mtimes[path]) >= min_age_seconds:
            with suppress(OSError):
                remove_path(path)
                evicted.append(path)
    return evicted


def compute_checksum(file: BinaryIO, initial: int = 0) -> int:
    """Return the CRC-32 of the rest of `file`, continuing from `initial`."""
    while chunk := file.read(_CHUNK_BYTES):
        initial = zlib.crc32(chunk, initial)
    return initial


def append_checksum(buffer: io.BytesIO, key: str) -> None:
    """Append the 4-byte checksum of `key` and the content of `buffer`, and rewind it."""
    buffer.seek(0)
    buffer.write(compute_checksum(buffer, zlib.crc32(key.encode())).to_bytes(4, "little"))
    buffer.seek(0)


def verify_checksum(file: BinaryIO, key: str) -> bool:
    """Return whether `file` is unchanged since `append_checksum` with `key`, and rewind it."""
    is_valid = compute_checksum(file, zlib.crc32(key.encode())) == _CRC_RESIDUE
    file.seek(0)
    return is_valid


def read_cache_file(path: Path) -> bytes | None:
    """Return the content given to `write_cache_file`, or None if it is missing or corrupt."""
    try:
        content = retry_sharing_violation(path.read_bytes, path)
    except OSError:
        return None
    return content[:-4] if verify_checksum(io.BytesIO(content), path.name) else None


def write_cache_file(path: Path, content: bytes) -> bool:
    """Write `content` and its checksum atomically. Return False if `path` cannot be written."""
    buffer = io.BytesIO(content)
    append_checksum(buffer, path.name)
    try:
        # The name is not hidden, so `evict_oldest` deletes what a killed process leaves.
        with replace_atomically(path, f"{secrets.token_hex(4)}.part") as staging_path:
            staging_path.write_bytes(buffer.getvalue())
    except OSError:
        return False
    return True
