"""One person's uploads, named collections, runs and trash, under one quota."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vizbow.data.archives import ArchiveTooLargeError, is_archive, unpack_cached
from vizbow.data.class_selection import format_narrowed_name, join_source, split_source
from vizbow.data.collection import Collection
from vizbow.data.downloads import DOWNLOADS, find_download
from vizbow.data.edit_files import find_edit_file_name, open_edit_file
from vizbow.data.loader import BUILT_IN_DESCRIPTIONS, open_collection
from vizbow.errors import InputError
from vizbow.evaluation.run import Run, Setup
from vizbow.limits import MAX_UNPACKED_BYTES
from vizbow.runtime.atomic import write_file
from vizbow.runtime.filesystem import move_path
from vizbow.runtime.paths import get_data_directory
from vizbow.storage.collection_names import SAVED_PREFIX, CollectionNames
from vizbow.storage.edit_store import EditStore
from vizbow.storage.run_format import parse_run, serialize_run
from vizbow.storage.run_store import RunStore
from vizbow.storage.trash import Deletion, Trash
from vizbow.storage.uploads import UPLOAD_PREFIX, UploadStore, compute_upload_id, normalize_files
from vizbow.storage.workspace_lock import lock_workspace

_VISITOR_QUOTA_BYTES = 500_000_000


@dataclass(frozen=True)
class Workspace:
    """A directory of one person's work, which persists across sessions."""

    root: Path
    is_visitor: bool = False
    """A visitor has a quota, and cannot open the server's directories."""

    @classmethod
    def for_owner(cls) -> Workspace:
        """Return the workspace of whoever runs VizBoW, shared by the app and the command line."""
        return cls(get_data_directory())

    @classmethod
    def for_visitor(cls, secret: str) -> Workspace:
        """Return the workspace of the browser whose cookie holds `secret`."""
        parent = get_data_directory() / "visitors"
        digest = hashlib.sha256(secret.encode()).hexdigest()
        # An earlier release used 32 digits, which take too much of Windows' limit on paths.
        length = 32 if (parent / digest[:32]).is_dir() else 16
        return cls(parent / digest[:length], is_visitor=True)

    @property
    def names(self) -> CollectionNames:
        return CollectionNames(self.root)

    @property
    def upload_store(self) -> UploadStore:
        return UploadStore(self.root / "uploads")

    @property
    def run_store(self) -> RunStore:
        return RunStore(self.root / "runs")

    @property
    def trash(self) -> Trash:
        return Trash(self.root / "trash")

    @property
    def quota(self) -> int | None:
        """The limit in bytes on uploads and runs, and separately on the trash."""
        return _VISITOR_QUOTA_BYTES if self.is_visitor else None

    def open_collection(self, source: str, seed: int = 0, fold: int = 0) -> Collection:
        """Open a built-in set, `upload:ID`, `saved:NAME`, a downloaded set, or the owner's path."""
        source, classes = self._split_source(source)
        name, source = source.removeprefix(SAVED_PREFIX), self.resolve_name(source)
        if (built_in_name := source.removeprefix("built-in:")) in BUILT_IN_DESCRIPTIONS:
            return open_collection(join_source(f"built-in:{built_in_name}", classes), seed, fold)
        if path := self._locate_edit_file(source):
            return open_edit_file(
                path, lambda base: self.open_collection(base, seed, fold), classes
            )
        if location := self._locate_upload(source):
            return self._open_upload(*location, seed, fold, classes)
        if source.startswith(UPLOAD_PREFIX):
            raise InputError("This upload is not in your workspace.")
        if self.is_visitor and Path(source) not in map(find_download, DOWNLOADS):
            raise InputError("These images are not in your workspace. Upload them first.")
        if name != source and not Path(source).exists():
            raise InputError(
                f'"{name}" is no longer at {source}. Forget it, and then open it from its new '
                "location on the Images page."
            )
        return open_collection(join_source(source, classes), seed, fold)

    def resolve_name(self, source: str) -> str:
        """Return the source that `saved:NAME` stands for, and any other `source` unchanged."""
        if not source.startswith(SAVED_PREFIX):
            return source
        name = source.removeprefix(SAVED_PREFIX)
        if saved_source := self.get_saved_sources().get(self.names.resolve_alias(name)):
            return saved_source
        raise InputError(f'No collection is saved here under the name "{name}".')

    def normalize_source(self, source: str) -> str:
        """Return one form for all paths to an upload, to a directory or to a built-in set."""
        source, classes = self._split_source(source)
        if classes:
            return join_source(self._resolve_path(source).removeprefix("built-in:"), classes)
        if location := self._locate_upload(source):
            return UPLOAD_PREFIX + location[0]
        return self._resolve_path(source).removeprefix("built-in:")

    def get_edit_store(self, source: str) -> EditStore:
        """Return the edits of `source`. All names and paths of one collection share them."""
        key = os.fsencode(self.normalize_source(self.resolve_name(source)))
        return EditStore(self.root / "edits" / hashlib.sha256(key).hexdigest()[:12])

    def list_edit_stores(self) -> list[EditStore]:
        """Return the edit store of each collection that has one."""
        return [EditStore(path) for path in sorted((self.root / "edits").glob("*/"))]

    def resolve_edits(self, source: str) -> str:
        """Return the path of the current edit file of `source`, or `source` if it is unedited."""
        if not (self.root / "edits").is_dir():
            return source
        return str(self.get_edit_store(source).get_current_path() or source)

    def delete_edits(self, source: str, title: str) -> None:
        """Move the edit files, the history and the added images of `source` to the trash."""
        with lock_workspace(self.root):
            if (directory := self.get_edit_store(source).directory).is_dir():
                self._move_to_trash(Deletion(kind="edits", title=title, target_id=directory.name))

    def add_upload(self, files: Iterable[tuple[str, bytes]]) -> str:
        """Store the (relative name, content) pairs as one collection, and return its source."""
        contents = normalize_files(files)
        upload_id = compute_upload_id(contents)
        with lock_workspace(self.root):
            self.upload_store.remove_partial_uploads()
            if not self.upload_store.contains(upload_id):
                self.check_quota(sum(map(len, contents.values())))
                self.upload_store.write(upload_id, contents)
        return UPLOAD_PREFIX + upload_id

    def add_valid_upload(self, files: Iterable[tuple[str, bytes]]) -> str:
        """Like `add_upload`, but erase a new upload and raise InputError if it does not open."""
        existing_sources = self.list_uploads()
        source = self.add_upload(files)
        try:
            self.open_collection(source)
        except InputError:
            if source not in existing_sources:
                with lock_workspace(self.root):
                    self.upload_store.erase(source.removeprefix(UPLOAD_PREFIX))
            raise
        return source

    def list_uploads(self) -> list[str]:
        """Return the source of each upload, the newest first."""
        return [UPLOAD_PREFIX + upload_id for upload_id in self.upload_store.list_ids()]

    def get_upload_name(self, source: str) -> str:
        """Return the saved name of the upload `source`, or else a name from its contents."""
        upload_id = source.removeprefix(UPLOAD_PREFIX)
        return self.names.find_name(UPLOAD_PREFIX + upload_id) or self.upload_store.get_title(
            upload_id
        )

    def delete_upload(self, source: str) -> None:
        """Move the uploaded files, and the names that they are saved under, to the trash."""
        upload_id = source.removeprefix(UPLOAD_PREFIX)
        with lock_workspace(self.root):
            if self.upload_store.contains(upload_id):
                names = [
                    name for name, saved in self.get_saved_sources().items() if saved == source
                ]
                deletion = Deletion(
                    kind="upload",
                    title=self.get_upload_name(source),
                    target_id=upload_id,
                    names=self.names.get_entries(*names),
                )
                self._move_to_trash(deletion)

    def get_saved_sources(self) -> dict[str, str]:
        """Return the source that each current name stands for."""
        return self.names.get_sources()

    def save_collection(self, name: str, source: str) -> str:
        """Give `source` a name that links can use, and return `saved:NAME`."""
        return SAVED_PREFIX + self.names.add(name, self.resolve_name(source))

    def forget_collection(self, name: str) -> None:
        """Move `name` and its aliases to the trash. The images are not touched."""
        with lock_workspace(self.root):
            name = self.names.resolve_alias(name)
            if entries := self.names.get_entries(name):
                self._move_to_trash(Deletion(kind="name", title=name, names=entries))

    def list_runs(self) -> list[Run]:
        """Return the readable runs, the newest first."""
        return sorted(self.run_store.list_runs(), key=lambda run: run.created, reverse=True)

    def save_run(self, run: Run) -> Run:
        """Store a new, renamed or moved run, replacing one with the same `id`."""
        content, path = serialize_run(run), self.run_store.get_path(run.id)
        with lock_workspace(self.root):
            self.check_quota(len(content) - _measure_bytes(path))
            write_file(path, content)
        return run

    def add_run(self, run: Run) -> Run:
        """Store a new result. A repeat keeps the first one's name, and its uncached duration."""
        if earlier := self.run_store.find_run(run.id):
            run = run.model_copy(update={"name": earlier.name, "seconds": earlier.seconds})
        return self.save_run(run)

    def import_run(self, content: bytes) -> Run:
        """Store the run file `content`, unless a run with its `id` is already stored."""
        run = parse_run(content)
        return self.run_store.find_run(run.id) or self.save_run(run)

    def delete_run(self, run: Run) -> None:
        """Move `run` to the trash."""
        with lock_workspace(self.root):
            if self.run_store.get_path(run.id).exists():
                self._move_to_trash(Deletion(kind="run", title=run.name, target_id=run.id))

    def restore_deletion(self, deletion_id: str) -> Deletion:
        """Undo a deletion from `trash.list_deletions`, if the quota allows it, and return it."""
        with lock_workspace(self.root):
            if not (deletion := self.trash.list_deletions().get(deletion_id)):
                raise InputError("This is no longer in the trash.")
            content, target = self.trash.get_content_path(deletion_id), self._get_target(deletion)
            if deletion.kind == "edits" and target and target.is_dir():
                raise InputError("This collection has newer edits. Delete those first.")
            # An existing directory is the same upload, added again.
            if target and content.exists() and not target.is_dir():
                self.check_quota(_measure_bytes(content) - _measure_bytes(target))
                target.parent.mkdir(exist_ok=True)
                move_path(content, target)
            if deletion.names:
                self.names.restore(deletion.names)
            self.trash.discard(deletion_id)
        return deletion

    def redact_setup(self, setup: Setup) -> Setup:
        """Return `setup` as it may be shown or exported: without server paths, for a visitor."""
        if not self.is_visitor:
            return setup
        sources = {"source": setup.source, "vocabulary_from": setup.vocabulary_from}
        names = {field: source and Path(source).name for field, source in sources.items()}
        return setup.model_copy(update=names)

    @property
    def pending_results_directory(self) -> Path:
        """Holds uploaded outside results until a job has scored them."""
        return self.root / "pending-results"

    def count_used_bytes(self) -> int:
        """Return the size of the uploads, edits and runs. The trash does not count."""
        directories = self.upload_store.directory, self.root / "edits", self.run_store.directory
        return sum(map(_measure_bytes, (*directories, self.pending_results_directory)))

    def check_quota(self, added_bytes: int) -> None:
        """Raise InputError if `added_bytes` more would exceed the quota."""
        if self.quota is not None and added_bytes > max(self._reclaim_free_bytes(self.quota), 0):
            raise InputError(
                f"This would exceed your {self.quota // 10**6} MB on this server. "
                "Delete an upload or some runs first."
            )

    def _reclaim_free_bytes(self, quota: int) -> int:
        """Delete what killed processes left, and return the unused part of `quota`."""
        # Under a quota, staging directories exist only while their writer holds this lock.
        with lock_workspace(self.root):
            self.upload_store.remove_partial_uploads()
            self.upload_store.remove_partial_unpacking()
            return quota - self.count_used_bytes()

    def _get_target(self, deletion: Deletion) -> Path | None:
        if deletion.kind == "run":
            return self.run_store.get_path(deletion.target_id)
        if deletion.kind == "upload":
            return self.upload_store.directory / deletion.target_id
        if deletion.kind == "edits":
            return self.root / "edits" / deletion.target_id
        return None

    def _move_to_trash(self, deletion: Deletion) -> None:
        self.trash.add(deletion, self._get_target(deletion))
        if deletion.names:
            self.names.remove(deletion.names)
        if self.quota is not None:
            self.trash.trim(self.quota)

    def _split_source(self, source: str) -> tuple[str, tuple[str, ...]]:
        """Like `split_source`, but the name of a saved collection is never split."""
        is_name = source.startswith(SAVED_PREFIX) and (
            self.names.resolve_alias(source.removeprefix(SAVED_PREFIX)) in self.get_saved_sources()
        )
        return (source, ()) if is_name else split_source(source)

    def _resolve_path(self, source: str) -> str:
        with suppress(OSError, ValueError):  # An imported run may name any source.
            if Path(source).is_absolute():
                return os.path.realpath(source)
        return source

    def _locate_edit_file(self, source: str) -> Path | None:
        """Equal file names mean equal contents, so the directory in `source` is ignored."""
        file_name = find_edit_file_name(source)
        return next((self.root / "edits").glob(f"*/{file_name}"), None) if file_name else None

    def _locate_upload(self, source: str) -> tuple[str, Path] | None:
        store = self.upload_store
        return store.locate(source) or store.locate(self._resolve_path(source))

    def _open_upload(
        self, upload_id: str, path: Path, seed: int, fold: int, classes: tuple[str, ...]
    ) -> Collection:
        store = self.upload_store
        collection = open_collection(
            join_source(str(path), classes),
            seed,
            fold,
            confined_to=store.directory / upload_id,
            unpack_under=store.get_unpack_directory(upload_id),
            max_unpacked_bytes=self._unpack_within_quota(upload_id, path),
        )
        name = format_narrowed_name(self.get_upload_name(upload_id), classes and collection.classes)
        return replace(collection, name=name)

    def _unpack_within_quota(self, upload_id: str, path: Path) -> int:
        """Unpack a visitor's archive under the lock, and return the limit on its unpacked size."""
        if self.quota is None:
            return MAX_UNPACKED_BYTES
        store = self.upload_store
        unpack_directory = store.get_unpack_directory(upload_id)
        with lock_workspace(self.root):
            free_bytes = max(self._reclaim_free_bytes(self.quota), 0)
            max_bytes = free_bytes + _measure_bytes(unpack_directory)
            is_confined = path.resolve().is_relative_to((store.directory / upload_id).resolve())
            try:
                if is_confined and is_archive(path) and path.is_file():
                    unpack_cached(path, unpack_directory, max_bytes)
            except ArchiveTooLargeError as error:
                if error.limit < max_bytes:
                    raise
                raise InputError(
                    f"{path.name} unpacks to more than the {max_bytes / 1e6:,.1f} MB that remain "
                    f"of your {self.quota // 10**6} MB quota. Delete an upload or some runs first."
                ) from error
        return max_bytes


def _measure_bytes(path: Path) -> int:
    """Return the size of the file `path`, or of all files under the directory `path`."""
    total_bytes = 0
    for file in (path, *path.rglob("*")):
        with suppress(FileNotFoundError):  # Another process has just moved it.
            total_bytes += file.stat().st_size if file.is_file() else 0
    return total_bytes
