"""Deleted runs, uploads and collection names, which can be restored until they expire."""

import json
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field

from vizbow.evaluation.record import Record
from vizbow.runtime.atomic import read_file, write_file
from vizbow.runtime.filesystem import count_bytes, move_path

RETENTION = timedelta(days=7)

type DeletionKind = Literal["run", "upload", "name", "edits"]


class Deletion(Record):
    """What one deletion removed."""

    kind: DeletionKind
    title: str
    target_id: str = Field(default="", pattern=r"^[0-9a-f]*$")
    """The id of the run, of the upload, or of the directory of the edits."""
    names: dict[str, str] = Field(default_factory=dict)
    """The entries that were removed from `collections.json`."""
    deleted_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class Trash:
    """One subdirectory for each deletion, with `deletion.json` and the deleted `content`."""

    directory: Path

    def add(self, deletion: Deletion, content: Path | None = None) -> None:
        """Record `deletion`, and move the file or directory `content` into the trash."""
        deletion_id = secrets.token_hex(4)
        record = deletion.model_dump(mode="json")
        write_file(self.directory / deletion_id / "deletion.json", json.dumps(record).encode())
        if content:
            try:
                move_path(content, self.get_content_path(deletion_id))
            except OSError:
                self.discard(deletion_id)
                raise

    def get_content_path(self, deletion_id: str) -> Path:
        """Return the path that holds the content of the deletion `deletion_id`."""
        return self.directory / deletion_id / "content"

    def list_deletions(self) -> dict[str, Deletion]:
        """Erase the expired deletions, and return the others by id, the newest first."""
        deletions, oldest_allowed = {}, datetime.now(UTC) - RETENTION
        for path in self.directory.glob("*/"):
            with suppress(OSError):  # Another process has just restored or erased it.
                deletion = _read_deletion(path / "deletion.json")
                modified_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
                if (deletion.deleted_at if deletion else modified_at) < oldest_allowed:
                    self.discard(path.name)
                elif deletion:
                    deletions[path.name] = deletion
        return dict(sorted(deletions.items(), key=lambda pair: pair[1].deleted_at, reverse=True))

    def trim(self, max_bytes: int) -> None:
        """Erase the oldest deletions until the rest take `max_bytes`. The newest always stays."""
        total_bytes = 0
        for index, deletion_id in enumerate(self.list_deletions()):
            total_bytes += count_bytes(self.directory / deletion_id)
            if index and total_bytes > max_bytes:
                self.discard(deletion_id)

    def discard(self, deletion_id: str) -> None:
        """Erase one deletion. Its record goes first, so partial content is never restored."""
        (self.directory / deletion_id / "deletion.json").unlink(missing_ok=True)
        shutil.rmtree(self.directory / deletion_id, ignore_errors=True)


def _read_deletion(path: Path) -> Deletion | None:
    try:
        return Deletion.model_validate(json.loads(read_file(path)))
    except OSError, ValueError, RecursionError:
        return None
