"""The error for a source that exists and may be read, but whose labels cannot be determined."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vizbow.errors import InputError


class LayoutError(InputError):
    """Carries the source's location, where a stored run can still find its own images."""

    source: Path
    location: Path
    """The source itself, or the directory into which it was unpacked."""


@contextmanager
def locate_layout_errors(source: Path, location: Path) -> Iterator[None]:
    """Convert an InputError inside the block to a `LayoutError` with the same message."""
    try:
        yield
    except InputError as error:
        located_error = LayoutError(str(error))
        located_error.source, located_error.location = source, location
        raise located_error from error
