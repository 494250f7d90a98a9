"""Uploaded files, in one directory for each upload, named by a digest of its contents."""

import hashlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from vizbow.data.archives import is_archive
from vizbow.data.file_names import PathParts, assign_paths, unescape_name
from vizbow.errors import InputError
from vizbow.runtime.filesystem import remove_path, replace_atomically

UPLOAD_PREFIX = "upload:"

_FILES_DIRECTORY = "Uploaded images"
_ID_LENGTH = 12
_ID_PATTERN = re.compile(f"[0-9a-f]{{{_ID_LENGTH}}}")


@dataclass(frozen=True)
class UploadStore:
    """The caller of a method that writes holds the workspace lock."""

    directory: Path

    def contains(self, upload_id: str) -> bool:
        """Return whether `upload_id` is well formed and names a stored upload."""
        return bool(_ID_PATTERN.fullmatch(upload_id)) and (self.directory / upload_id).is_dir()

    def list_ids(self) -> list[str]:
        """Return the id of each upload, the newest first."""
        modified_at = {}
        for path in self.directory.glob("*/"):
            with suppress(FileNotFoundError):  # Another session has just deleted it.
                modified_at[path.name] = path.stat().st_mtime
        return sorted(filter(self.contains, modified_at), key=lambda name: -modified_at[name])

    def get_title(self, upload_id: str) -> str:
        """Name an upload after its only entry or its entry count, and the start of its id."""
        names = [unescape_name(path.name) for path in self._list_entries(upload_id)]
        content = names[0][:40] if len(names) == 1 else f"{len(names):,} files"
        return f"{content} (upload {upload_id[:4]})"

    def get_source_path(self, upload_id: str) -> Path:
        """Return the upload's only file if that is an archive, and otherwise its directory."""
        entries = self._list_entries(upload_id)
        if len(entries) == 1 and is_archive(entries[0]) and entries[0].is_file():
            return entries[0]
        return self.directory / upload_id / _FILES_DIRECTORY

    def get_unpack_directory(self, upload_id: str) -> Path:
        """Inside the upload, so that it counts towards the quota and is deleted with it."""
        return self.directory / upload_id / "unpacked"

    def locate(self, source: str) -> tuple[str, Path] | None:
        """Return the id and the local path of `source`, if it is in an upload of this store.

        `source` is `upload:ID` or a path. A path under `uploads/ID` of any other workspace also
        matches: equal ids mean equal contents, so runs survive a move of their workspace.
        """
        if source.startswith(UPLOAD_PREFIX):
            upload_id = source.removeprefix(UPLOAD_PREFIX)
            return (
                (upload_id, self.get_source_path(upload_id)) if self.contains(upload_id) else None
            )
        parts = re.split(r"[/\\]", source)
        for index, upload_id in enumerate(parts[1:], 1):
            if parts[index - 1] == self.directory.name and self.contains(upload_id):
                if not any(inner_parts := parts[index + 1 :]):
                    return upload_id, self.get_source_path(upload_id)
                return upload_id, self.directory.joinpath(upload_id, *inner_parts)
        return None

    def write(self, upload_id: str, files: Mapping[PathParts, bytes]) -> None:
        """Store `files` atomically as a new upload."""
        with replace_atomically(self.directory / upload_id) as staging_directory:
            files_directory = staging_directory / _FILES_DIRECTORY
            files_directory.mkdir(parents=True)
            for parts, path in assign_paths(files, files_directory).items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files[parts])

    def erase(self, upload_id: str) -> None:
        """Delete an upload atomically, bypassing the trash."""
        remove_path(self.directory / upload_id)

    def remove_partial_uploads(self) -> None:
        """Delete the staging directories of processes that were killed in `write` or `erase`."""
        for path in self.directory.glob(".*/"):
            shutil.rmtree(path, ignore_errors=True)

    def remove_partial_unpacking(self) -> None:
        """Delete the staging directories of processes that were killed while unpacking."""
        for path in self.directory.glob("*/unpacked/.*/"):
            shutil.rmtree(path, ignore_errors=True)

    def _list_entries(self, upload_id: str) -> list[Path]:
        return list((self.directory / upload_id / _FILES_DIRECTORY).glob("*"))


def normalize_files(files: Iterable[tuple[str, bytes]]) -> dict[PathParts, bytes]:
    """Make each name a relative path. Repeats are numbered, as phones give photos one name."""
    normalized: dict[PathParts, bytes] = {}
    repeat_counts = Counter[PurePosixPath]()
    for name, content in files:
        parts = re.split(r"[/\\]", name.replace("\0", "_"))
        path = PurePosixPath(*[part for part in parts if part.strip(". ")] or ["image"])
        unique_path = path
        while unique_path.parts in normalized:
            repeat_counts[path] += 1
            unique_path = path.with_stem(f"{path.stem} ({repeat_counts[path] + 1})")
        normalized[unique_path.parts] = content
    if not normalized:
        raise InputError("No file was uploaded.")
    return normalized


def compute_upload_id(files: Mapping[PathParts, bytes]) -> str:
    """Return a digest of the names and contents of `files`, whatever their order."""
    digests = sorted(
        ("/".join(parts), hashlib.sha256(content).hexdigest()) for parts, content in files.items()
    )
    return hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:_ID_LENGTH]
