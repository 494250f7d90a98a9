"""Finds the file that a table's cell refers to: by path, file name, identifier or URL."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path
from urllib.parse import unquote

from vizbow.data.collection import normalise_name
from vizbow.data.formats.file_tree import File, have_same_content
from vizbow.data.formats.listing import is_inside
from vizbow.data.formats.names import Role, find_role
from vizbow.errors import InputError

_URL = re.compile(r"[a-z][a-z0-9]+://|/data/(upload|local-files)/", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
"""Label Studio adds this to the name of an uploaded file."""
_UPLOAD_REMOVED_CHARACTER = re.compile(r"[^-\w.]")
"""It also replaces spaces with underscores, and then removes these."""


class ImageLocator:
    """Resolves references to images.

    Parameters
    ----------
    list_images
        Returns the images to search. Called only if a reference is not an existing path.
    confined_to
        The directory outside which no file is examined.
    """

    def __init__(self, list_images: Callable[[], Iterable[File]], confined_to: Path | None) -> None:
        self.confined_to = confined_to
        self._list_images = list_images
        self._list_names = cache(_list_names)
        self._find_role = cache(find_role)

    def find_image(self, reference: str, directory: Path, role: Role | None) -> Path | None:
        """Return the file that `reference` means in a table in `directory`, if there is one.

        `role` is the split of the row, and decides between files of the same name.

        Raises
        ------
        InputError
            If several files match equally well.
        """
        path = self._match_case(directory / reference)
        if is_inside(path, self.confined_to) and path.is_file():
            return path
        return self.search_index(reference, directory, role)

    def search_index(self, reference: str, directory: Path, role: Role | None) -> Path | None:
        """Like `find_image`, among the listed images only."""
        if _URL.match(reference):
            reference = unquote(reference.split("?d=")[-1].partition("?")[0])
        *parents, name = _fold_name(reference).split("/")
        upload_name = _UPLOAD_PREFIX.sub("", name)
        number = name.removesuffix(".0").lstrip("0") or "0"
        for key in (name, upload_name, f"\0{upload_name}", number):
            if parents and parents[-1] in self._directory_names:
                # A missing cats/1.jpg is not dogs/1.jpg.
                key = f"{parents[-1]}/{key}"
            if name and (files := self._index.get(key)):
                return self._choose_file(reference, files, parents, directory, role)
        return None

    def _choose_file(
        self,
        reference: str,
        files: Sequence[File],
        parents: Sequence[str],
        directory: Path,
        role: Role | None,
    ) -> Path:
        def compute_rank(file: File) -> tuple[int, bool, bool, bool]:
            file_parents = [_fold_name(name) for name in file.components[-2::-1]]
            shared_count = sum(
                takewhile(bool, map(eq, file_parents, reversed(parents), strict=False))
            )
            file_role = self._find_role(file.components[:-1])
            is_nearby = file.path.is_relative_to(directory)
            return shared_count, is_nearby, file_role == (role or "train"), file_role is None

        if len(files) == 1:
            return files[0].path
        first, *others = sorted(files, key=compute_rank, reverse=True)
        for other in others:
            is_tied = compute_rank(first) == compute_rank(other)
            if is_tied and not have_same_content(first.path, other.path):
                raise InputError(
                    f"{normalise_name(reference)} matches both {first.name} and {other.name}. "
                    "Write the path with its directory and extension"
                )
        return first.path

    @cached_property
    def _index(self) -> dict[str, list[File]]:
        """Files by name, stem and number, each with and without the parent directory."""
        index = defaultdict(list)
        for file in self._list_images():
            stem = _fold_name(file.stem)
            number = (stem.lstrip("0") or "0") if stem.isdigit() else stem
            name = _fold_name(file.components[-1])
            upload_name = _UPLOAD_REMOVED_CHARACTER.sub("", name.replace(" ", "_"))
            # The NUL prefix keeps a sanitized name from competing with an exact one.
            for key in {name, stem, number, name if upload_name == name else f"\0{upload_name}"}:
                index[key].append(file)
                index[f"{_fold_name(file.path.parent.name)}/{key}"].append(file)
        return index

    @cached_property
    def _directory_names(self) -> set[str]:
        return {key.partition("/")[0] for key in self._index if "/" in key}

    def _match_case(self, path: Path) -> Path:
        """Resolve `path` as Windows and macOS do: ignoring case and Unicode normalization."""
        if os.path.lexists(path):
            return path
        resolved = Path(path.anchor)
        for name in path.parts[1:]:
            matches = self._list_names(resolved).get(_fold_name(name), [])
            resolved /= matches[0] if len(matches) == 1 else name
        return resolved


def _list_names(directory: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with suppress(OSError):
        for path in directory.iterdir():
            names.setdefault(_fold_name(path.name), []).append(path.name)
    return names


def _fold_name(name: str) -> str:
    return normalise_name(name).casefold()
