"""The edits of one collection: its edit files, its added images, and its undo history.

`history.json` lists the edit files in order, and repeats the current one's content. So either can
be rebuilt if the other is damaged.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from vizbow.data.collection import compute_digest
from vizbow.data.edit_files import ADDED_DIRECTORY, EDIT_FILE_SUFFIX, read_edits, serialize_edits
from vizbow.data.edits import Edits
from vizbow.errors import InputError
from vizbow.runtime.atomic import read_file, write_file


@dataclass(frozen=True)
class Revision:
    """One step of the history."""

    file_name: Annotated[str, Field(pattern=r"^([0-9a-f]+\.edits\.json)?$")] = ""
    """Empty for the unedited collection."""
    description: str = ""


@dataclass(frozen=True)
class History:
    """The revisions of a collection. Those after `index` can be redone."""

    format: Literal["vizbow-edit-history"]
    version: Literal[1]
    revisions: tuple[Revision, ...]
    index: int
    edits: Edits | None
    """The content of the current revision, or None if that is the unedited collection."""

    def __post_init__(self) -> None:
        if not 0 <= self.index < len(self.revisions):
            raise ValueError(f"index {self.index} is outside the {len(self.revisions)} revisions.")
        if self.current.file_name != (serialize_edits(self.edits)[0] if self.edits else ""):
            raise ValueError("edits is not the content of the current revision.")

    @property
    def current(self) -> Revision:
        return self.revisions[self.index]


_EMPTY_HISTORY = History("vizbow-edit-history", 1, (Revision(),), 0, None)
_ADAPTER = TypeAdapter(History)


@dataclass(frozen=True)
class EditStore:
    """Reads never fail. The caller of a method that writes holds the workspace lock."""

    directory: Path

    @property
    def history_path(self) -> Path:
        return self.directory / "history.json"

    def read_history(self) -> History:
        """Return the history. A damaged one is rebuilt from the edit files, oldest first."""
        return self._read_stored_history() or self._rebuild_history()

    def is_damaged(self) -> bool:
        """Return whether `history.json` exists and is invalid."""
        return self.history_path.exists() and self._read_stored_history() is None

    def get_current_path(self) -> Path | None:
        """Return the current edit file, restored if necessary, or None if there are no edits."""
        history = self.read_history()
        if history.edits is None:
            return None
        path = self.directory / history.current.file_name
        if not _is_intact(path, _get_file_stamp(path)):
            # Every writer of this name writes the same bytes, so this needs no lock.
            write_file(path, serialize_edits(history.edits)[1])
        return path

    def append_revision(
        self, edits: Edits | None, description: str, files: Mapping[str, bytes] = frozendict()
    ) -> None:
        """Make `edits` current, and store the added `files`. None restores the original."""
        history = self.read_history()
        if edits == history.edits:
            return
        (self.directory / ADDED_DIRECTORY).mkdir(parents=True, exist_ok=True)
        for file_name, content in files.items():
            write_file(self.directory / ADDED_DIRECTORY / file_name, content)
        file_name = ""
        if edits:
            file_name, content = serialize_edits(edits)
            write_file(self.directory / file_name, content)
        revisions = (*history.revisions[: history.index + 1], Revision(file_name, description))
        self._write_history(
            replace(history, revisions=revisions, index=len(revisions) - 1, edits=edits)
        )

    def step_history(self, step: Literal[-1, 1]) -> None:
        """Undo (-1) or redo (1) one revision, if there is one. Damaged revisions are skipped."""
        self.get_current_path()
        history = self.read_history()
        for index in range(history.index + step, len(history.revisions) if step > 0 else -1, step):
            file_name = history.revisions[index].file_name
            try:
                edits = read_edits(self.directory / file_name) if file_name else None
            except InputError:
                continue
            self._write_history(replace(history, index=index, edits=edits))
            return

    def _read_stored_history(self) -> History | None:
        stamp = _get_file_stamp(self.history_path)
        return _parse_history(self.history_path, stamp) if stamp else None

    def _rebuild_history(self) -> History:
        revisions, edits = [Revision()], None
        paths = self.directory.glob(f"*{EDIT_FILE_SUFFIX}")
        for path in sorted(paths, key=_get_file_stamp):
            with suppress(InputError):
                edits = read_edits(path)
                revisions.append(Revision(path.name, "a recovered edit"))
        index = len(revisions) - 1
        return replace(_EMPTY_HISTORY, revisions=tuple(revisions), index=index, edits=edits)

    def _write_history(self, history: History) -> None:
        if self.is_damaged():
            content = read_file(self.history_path)
            backup_name = f"history.damaged-{compute_digest(content)[:8]}.json"
            write_file(self.directory / backup_name, content)
        write_file(self.history_path, _ADAPTER.dump_json(history) + b"\n")


def _get_file_stamp(path: Path) -> tuple[int, ...]:
    """Return a key that changes with the file and sorts by its age, or () if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ino, status.st_size


# Pages ask for the current revision many times in each script run. `stamp` only keys the caches.
@lru_cache(64)
def _parse_history(path: Path, stamp: tuple[int, ...]) -> History | None:
    with suppress(OSError, ValueError):
        return _ADAPTER.validate_json(read_file(path))
    return None


@lru_cache(64)
def _is_intact(path: Path, stamp: tuple[int, ...]) -> bool:
    with suppress(InputError):
        return bool(read_edits(path))
    return False
