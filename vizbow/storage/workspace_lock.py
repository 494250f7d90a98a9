"""The lock that serialises changes to one workspace across threads and processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import filelock

from vizbow.errors import InputError

_TIMEOUT_SECONDS = 120


@contextmanager
def lock_workspace(root: Path) -> Iterator[None]:
    """Hold the reentrant lock of the workspace at `root`. An OSError becomes an InputError."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(root / ".lock", timeout=_TIMEOUT_SECONDS, is_singleton=True):
            yield
    except filelock.Timeout as error:
        raise InputError(
            f"Another task has locked the workspace for {_TIMEOUT_SECONDS} seconds. Try again."
        ) from error
    except OSError as error:
        raise InputError(f"The workspace could not be changed: {error.strerror}.") from error
