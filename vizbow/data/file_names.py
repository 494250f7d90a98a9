"""Reversible escaping of file names that a file system forbids or cannot tell apart.

As in Cygwin and WSL, a forbidden ASCII character is stored as the private-use character U+F000
plus its code. U+F000 itself stands for no character: as a prefix, it separates `CON` from the
device and `Cat` from `cat`, and leaves the extension intact.
"""

import ntpath
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

type PathParts = tuple[str, ...]

_ESCAPE_OFFSET = 0xF000
_PREFIX = chr(_ESCAPE_OFFSET)
_FORBIDDEN_CODES = (*range(1, 32), *b'<>:"|?*\\')
_FORBIDDEN_LAST_CODES = tuple(b". ")
_ESCAPES = {code: _ESCAPE_OFFSET + code for code in _FORBIDDEN_CODES}
_UNESCAPES: dict[int, int | None] = {
    _ESCAPE_OFFSET + code: code for code in (*_FORBIDDEN_CODES, *_FORBIDDEN_LAST_CODES)
} | {_ESCAPE_OFFSET: None}


class NamingRules(NamedTuple):
    """The restrictions of one file system."""

    has_windows_restrictions: bool
    is_case_insensitive: bool


def probe_naming_rules(directory: Path) -> NamingRules:
    """Find the naming rules of the writable `directory` by creating temporary files in it."""
    with tempfile.TemporaryDirectory(prefix=".", dir=directory) as probe_directory:
        Path(probe_directory, "a").touch()
        is_case_insensitive = Path(probe_directory, "A").exists()
        try:
            Path(probe_directory, "?").touch()
        except OSError:
            return NamingRules(True, is_case_insensitive)
        return NamingRules(False, is_case_insensitive)


def assign_paths(paths: Iterable[PathParts], output_directory: Path) -> dict[PathParts, Path]:
    """Choose where to store each file, escaping only what the file system requires.

    Parameters
    ----------
    paths
        Relative paths, as components without "/", "." or "..".
    output_directory
        An existing, writable directory.

    Returns
    -------
    dict
        A distinct path under `output_directory` for each distinct entry of `paths`.
        `unescape_name` recovers each original component.
    """
    rules = probe_naming_rules(output_directory)
    assigned: dict[PathParts, Path] = {(): output_directory}
    spelling_counts = Counter[tuple[PathParts, str]]()
    output_paths = {}
    for parts in paths:
        for depth, name in enumerate(parts):
            parent = parts[:depth]
            if (*parent, name) in assigned:
                continue
            stored_name = _escape_for_windows(name) if rules.has_windows_restrictions else name
            if rules.is_case_insensitive:
                key = parent, unicodedata.normalize("NFC", unescape_name(name).upper().casefold())
                stored_name = _PREFIX * spelling_counts[key] + stored_name
                spelling_counts[key] += 1
            assigned[*parent, name] = assigned[parent] / stored_name
        output_paths[parts] = assigned[parts]
    return output_paths


def unescape_name(stored_name: str) -> str:
    """Return the original of a file name or relative path that `assign_paths` chose."""
    return stored_name if stored_name.isascii() else stored_name.translate(_UNESCAPES)


def _escape_for_windows(name: str) -> str:
    name = name.translate(_ESCAPES)
    if ord(name[-1]) in _FORBIDDEN_LAST_CODES:
        name = name[:-1] + chr(_ESCAPE_OFFSET + ord(name[-1]))
    return _PREFIX + name if ntpath.isreserved(name) else name
