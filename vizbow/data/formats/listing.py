"""The files, labels and parts of a layout, before any image is decoded."""

import io
from dataclasses import dataclass, field
from pathlib import Path

from vizbow.data.collection import Box, Part, PrecisionKind, Skipped
from vizbow.data.image_io import open_file
from vizbow.errors import InputError
from vizbow.limits import MAX_FILES

PART_NAMES: frozendict[str, Part] = frozendict(
    train="train",
    training="train",
    val="val",
    valid="val",
    validation="val",
    test="test",
    testing="test",
)
OUTSIDE_REASON = "it is outside the directory that may be read"


@dataclass(frozen=True, slots=True)
class Entry:
    """An image that is not yet decoded. See `Item` for the fields."""

    name: str
    path: Path
    label: str | None = None
    part: Part | None = None
    box: Box | None = None
    tags: frozendict[str, int] | None = None


@dataclass
class Listing:
    """The result of reading a layout."""

    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    average_precision: PrecisionKind = "plain"
    fold_count: int = 1
    layout: str = ""
    """See `Collection.layout`."""


def is_inside(path: Path, directory: Path | None) -> bool:
    """Return whether `path` resolves to a location under the resolved `directory`."""
    return directory is None or path.resolve().is_relative_to(directory)


def check_file_count(file_count: int, source_name: str) -> None:
    """Raise InputError if `file_count` exceeds `MAX_FILES`."""
    if file_count > MAX_FILES:
        raise InputError(f"{source_name} has more files than the limit of {MAX_FILES:,}.")


def read_metadata_file(path: Path, confined_to: Path | None) -> bytes:
    """Read a file that describes the images, such as a list or an annotation."""
    try:
        if not is_inside(path, confined_to):
            raise InputError(OUTSIDE_REASON)
        with open_file(path) as file:
            return file.read()
    except InputError as error:
        raise InputError(f"{path.name}: {error}.") from error


def read_text(path: Path, confined_to: Path | None, format_name: str = "UTF-8") -> str:
    """Read UTF-8 text. `format_name` is what an error tells the user to save the file as."""
    content = io.BytesIO(read_metadata_file(path, confined_to))
    text = io.TextIOWrapper(content, "utf-8-sig", errors="replace").read()
    if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as {format_name}.")
    return text
