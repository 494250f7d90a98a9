"""The tree of files under a directory, without the files that operating systems add."""

import filecmp
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from vizbow.data.collection import Skipped, normalise_name
from vizbow.data.formats.listing import OUTSIDE_REASON, check_file_count, is_inside
from vizbow.data.image_io import IMAGE_SUFFIXES

_SYSTEM_FILE_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "icon\r"})
_MAX_DEPTH = 100


class File(NamedTuple):
    """A file, with the components of its path relative to the root of the tree."""

    components: tuple[str, ...]
    path: Path

    @property
    def name(self) -> str:
        return "/".join(self.components)

    @property
    def stem(self) -> str:
        return self.components[-1].rpartition(".")[0] or self.components[-1]

    @property
    def is_image(self) -> bool:
        return has_image_suffix(self.components[-1])


@dataclass(eq=False)
class Directory:
    """A node of the tree. The cached properties require that it is no longer modified."""

    name: str
    path: Path
    files: list[File] = field(default_factory=list)
    subdirectories: list[Directory] = field(default_factory=list)

    @cached_property
    def has_direct_images(self) -> bool:
        return any(file.is_image for file in self.files)

    @cached_property
    def children(self) -> list[Directory]:
        """The subdirectories that contain an image at any depth."""
        return [child for child in self.subdirectories if child.has_direct_images or child.children]

    @cached_property
    def child_names(self) -> frozenset[str]:
        return frozenset(child.name for child in self.children)

    def iterate_directories(self) -> Iterator[Directory]:
        """Yield this directory and its descendants, depth first."""
        yield self
        for subdirectory in self.subdirectories:
            yield from subdirectory.iterate_directories()

    def iterate_files(self) -> Iterator[File]:
        """Yield the files of this directory and its descendants."""
        for directory in self.iterate_directories():
            yield from directory.files

    def iterate_images(self) -> Iterator[File]:
        """Yield the image files of this directory and its descendants."""
        return (file for file in self.iterate_files() if file.is_image)


def scan_tree(root: Path, confined_to: Path | None) -> tuple[Directory, list[Skipped]]:
    """List everything under `root`. Symbolic links are followed, except in a cycle.

    Returns
    -------
    tree : Directory
        Sorted by name at every level.
    skipped : list of Skipped
        Unreadable directories, and links that lead outside `confined_to`.
    """
    skipped = []
    file_counter = count(1)

    def scan(path: Path, components: tuple[str, ...], ancestors: set[Path]) -> Directory:
        directory = Directory(normalise_name(path.name), path)
        if len(components) > _MAX_DEPTH:
            skipped.append(Skipped("/".join(components), f"it is over {_MAX_DEPTH} levels deep"))
            return directory
        try:
            entries = _list_entries(path)
        except OSError as error:
            reason = f"the directory cannot be read: {error.strerror}"
            skipped.append(Skipped("/".join(components), reason))
            return directory
        for entry in entries:
            file = File((*components, normalise_name(entry.name)), Path(entry))
            if entry.is_symlink() and not is_inside(file.path, confined_to):
                skipped.append(Skipped(file.name, OUTSIDE_REASON))
            elif not _is_directory(entry):
                check_file_count(next(file_counter), root.name)
                directory.files.append(file)
            elif (target := file.path.resolve()) not in ancestors:
                subdirectory = scan(file.path, file.components, ancestors | {target})
                directory.subdirectories.append(subdirectory)
        return directory

    return scan(root, (), {root}), skipped


def is_system_file(name: str) -> bool:
    """Return whether a file or directory is hidden, or was added by an operating system."""
    return name.startswith(".") or name.lower() in _SYSTEM_FILE_NAMES


def have_same_content(first: Path, second: Path) -> bool:
    """Return whether two paths are readable regular files with the same bytes."""
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False


def has_image_suffix(name: str) -> bool:
    """Return whether `name` has the extension of an image file."""
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def find_only_subdirectory(directory: Path) -> Path | None:
    """Return the subdirectory of `directory`, if there is no other and no image beside it."""
    entries = [
        entry
        for entry in _list_entries(directory)
        if _is_directory(entry) or has_image_suffix(entry.name)
    ]
    if len(entries) == 1 and entries[0].is_dir(follow_symlinks=False):
        return Path(entries[0])
    return None


def has_subdirectories(directory: Path) -> bool:
    """Return whether `directory` has a subdirectory that is not hidden."""
    return any(map(_is_directory, _list_entries(directory)))


def _list_entries(directory: Path) -> list[os.DirEntry[str]]:
    with os.scandir(directory) as entries:
        return sorted((e for e in entries if not is_system_file(e.name)), key=lambda e: e.name)


def _is_directory(entry: os.DirEntry[str]) -> bool:
    # DirEntry.is_dir raises for a link to itself, and Path.is_dir does not.
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()
