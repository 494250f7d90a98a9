"""The directory and the lock of the machine's job queue."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from vizbow.errors import InputError
from vizbow.runtime.paths import get_data_directory


def get_queue_directory() -> Path:
    """Return the directory of the tickets of waiting and running jobs."""
    return get_data_directory() / "queue"


@contextmanager
def lock_queue() -> Iterator[None]:
    """Hold the machine's reentrant queue lock."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(get_queue_directory() / "lock", is_singleton=True))
        except OSError as error:
            raise InputError(
                f"Background jobs need a writable data directory: {error.strerror}. "
                "Set VIZBOW_HOME to one, and start VizBoW again."
            ) from error
        yield
