"""Atomic writes of the user's files, and reads that tolerate a concurrent write."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vizbow.errors import InputError
from vizbow.runtime.filesystem import replace_atomically, retry_sharing_violation


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once it is complete. An OSError becomes an InputError."""
    try:
        with replace_atomically(path) as staging_path, staging_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"{path.name} could not be written: {error.strerror}.") from error


def write_file(path: Path, content: bytes) -> None:
    """Replace `path` with `content` atomically. Raises InputError."""
    with open_atomic(path) as file:
        file.write(content)


def read_file(path: Path) -> bytes:
    """Return the content of `path`, which another process may be replacing. Raises OSError."""
    return retry_sharing_violation(path.read_bytes, path)
