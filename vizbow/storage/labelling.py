"""Edits a collection of a workspace. Each change applies to the latest revision, under the lock."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Literal

from vizbow.data.collection import Collection, Item, normalise_name
from vizbow.data.edit_files import ADDED_DIRECTORY, append_added_images, serialize_edits
from vizbow.data.edits import Editor, Edits, match_edits
from vizbow.data.image_io import IMAGE_SUFFIXES
from vizbow.errors import InputError
from vizbow.runtime.atomic import read_file
from vizbow.storage.edit_store import EditStore
from vizbow.storage.uploads import normalize_files
from vizbow.storage.workspace import Workspace
from vizbow.storage.workspace_lock import lock_workspace


@dataclass(frozen=True)
class Labelling:
    """The edits of `original`, an unedited collection that `workspace` has opened."""

    workspace: Workspace
    original: Collection

    @property
    def store(self) -> EditStore:
        return self.workspace.get_edit_store(self.original.source)

    def create_editor(self) -> Editor:
        """Return an editor of the current revision."""
        store = self.store
        edits = store.read_history().edits or Edits(self._format_base_source())
        return Editor(append_added_images(self.original, edits, store.directory), edits)

    def apply_edit(
        self,
        description: str,
        operation: Callable[[Editor], Editor],
        files: Mapping[str, bytes] = frozendict(),
    ) -> None:
        """Store the result of `operation` as one revision, with the added `files` that it uses."""
        with lock_workspace(self.workspace.root):
            editor = self.create_editor()
            if (edits := operation(editor).edits) == editor.edits:
                return
            files = {i.file_name: files[i.file_name] for i in edits.added if i.file_name in files}
            self.workspace.check_quota(sum(map(len, [serialize_edits(edits)[1], *files.values()])))
            self.store.append_revision(edits, description, files)

    def add_images(self, files: Iterable[tuple[str, bytes]], label: str | None) -> list[str]:
        """Add the (name, content) pairs to the class `label`, and return each file's error."""
        items, contents, errors = {}, {}, []
        with TemporaryDirectory() as directory:
            for parts, content in normalize_files(files).items():
                name, path = normalise_name(parts[-1]), Path(directory, "image")
                path.write_bytes(content)
                try:
                    item = replace(Item.from_file(path), name=name)
                except InputError as error:
                    errors.append(f"{name}: {error}")
                    continue
                suffix = PurePosixPath(name).suffix.lower()
                file_name = item.digest + (suffix if suffix in IMAGE_SUFFIXES else ".jpg")
                items[file_name], contents[file_name] = item, content
        if items:
            self.apply_edit("adding photos", lambda e: e.add_images(items, label), contents)
        return errors

    def step_history(self, step: Literal[-1, 1]) -> None:
        """Undo (-1) or redo (1) one revision."""
        with lock_workspace(self.workspace.root):
            self.store.step_history(step)

    def reset_edits(self) -> None:
        """Return to the unedited collection, as a revision that can be undone."""
        with lock_workspace(self.workspace.root):
            self.store.append_revision(None, "the reset")

    def find_related_store(self) -> EditStore | None:
        """Return another collection's edits, if most of the images that they label are here.

        This finds them after a directory is moved, or uploaded again with more files.
        """
        best_store, best_count, current_store = None, 0, self.store
        for store in self.workspace.list_edit_stores():
            if store != current_store and (edits := store.read_history().edits):
                count = len(match_edits(edits, self.original.items))
                if count > max(best_count, (len(edits.images) - len(edits.added)) / 2):
                    best_store, best_count = store, count
        return best_store

    def copy_edits(self, store: EditStore) -> None:
        """Make the current revision of `store` the next revision of this collection."""
        if (edits := store.read_history().edits) is None:
            return
        paths = [store.directory / ADDED_DIRECTORY / image.file_name for image in edits.added]
        files = {path.name: read_file(path) for path in paths if path.is_file()}
        edits = replace(edits, source=self._format_base_source())
        self.apply_edit("copying the labels", lambda editor: Editor(editor.base, edits), files)

    def _format_base_source(self) -> str:
        """An upload's path is relative, so that the edits survive a move of the workspace."""
        source = self.workspace.normalize_source(self.original.source)
        if location := self.workspace.upload_store.locate(source):
            return Path(os.path.relpath(location[1], self.store.directory)).as_posix()
        return source if Path(source).is_absolute() else f"built-in:{source}"
