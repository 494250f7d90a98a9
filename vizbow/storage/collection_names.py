"""The names under which a workspace's collections are saved, in `collections.json`.

The file maps each name to a source. The former name of a renamed collection stays as an alias,
whose source is `saved:CURRENT_NAME`.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from vizbow.errors import InputError
from vizbow.runtime.atomic import read_file, write_file
from vizbow.storage.workspace_lock import lock_workspace

SAVED_PREFIX = "saved:"
MAX_NAME_LENGTH = 80

_ENTRY_LINE = re.compile(rb'^[ \t{]*(".*")[ \t,}\r]*$', re.MULTILINE)


@dataclass(frozen=True)
class CollectionNames:
    """Reads never fail. Writes hold the workspace lock, and first back up a damaged file."""

    root: Path

    @property
    def path(self) -> Path:
        return self.root / "collections.json"

    def get_sources(self) -> dict[str, str]:
        """Return the source of each current name, without the aliases."""
        entries = self._read_entries()
        return {
            name: source for name, source in entries.items() if not source.startswith(SAVED_PREFIX)
        }

    def resolve_alias(self, name: str) -> str:
        """Return the current name of the collection that is or was called `name`."""
        return _resolve_alias(self._read_entries(), name)

    def find_name(self, source: str) -> str | None:
        """Return the first current name of `source`, if it has one."""
        return next((name for name, saved in self.get_sources().items() if saved == source), None)

    def is_damaged(self) -> bool:
        """Return whether the file exists and cannot be read in full."""
        try:
            return not parse_entries(self._read_content())[1]
        except OSError:
            return True

    def add(self, name: str, source: str) -> str:
        """Save `source` as `name`, and return the name without surrounding spaces."""
        with self._edit_entries() as entries:
            name = _validate_name(entries, name, source)
            entries[name] = source
        return name

    def add_unique(self, preferred_name: str, source: str) -> str:
        """Return the name of `source`, saving it as `preferred_name` or a variant if necessary."""
        with self._edit_entries() as entries:
            name = self.find_name(source) or _find_unused_name(entries, preferred_name)
            entries[name] = source
        return name

    def rename(self, old_name: str, new_name: str) -> str:
        """Rename a collection, keep `old_name` as an alias, and return the new name."""
        with self._edit_entries() as entries:
            old_name = _resolve_alias(entries, old_name)
            if old_name not in entries:
                raise InputError(f'No collection is saved here under the name "{old_name}".')
            source = entries[old_name]
            new_name = _validate_name(entries, new_name, source)
            for name in _select_entries(entries, old_name):
                entries[name] = SAVED_PREFIX + new_name
            entries[new_name] = source
        return new_name

    def get_entries(self, *names: str) -> dict[str, str]:
        """Return the entries of `names` and of their aliases, for `remove` and `restore`."""
        entries = self._read_entries()
        return {name: entries[name] for name in _select_entries(entries, *names)}

    def remove(self, removed: Mapping[str, str]) -> None:
        """Delete the entries in `removed`."""
        with self._edit_entries() as entries:
            for name in removed:
                entries.pop(name, None)

    def restore(self, removed: Mapping[str, str]) -> None:
        """Add deleted entries again. A name that another collection now has gets a number."""
        with self._edit_entries() as entries:
            restored_names = {}
            for name, source in removed.items():
                if not source.startswith(SAVED_PREFIX):
                    is_available = entries.get(name, source) == source
                    restored_name = name if is_available else _find_unused_name(entries, name)
                    entries[restored_name] = source
                    restored_names[SAVED_PREFIX + name] = SAVED_PREFIX + restored_name
            for alias, target in removed.items():
                if target in restored_names:
                    entries.setdefault(alias, restored_names[target])

    def _read_content(self) -> bytes:
        try:
            return read_file(self.path)
        except FileNotFoundError:
            return b"{}"

    def _read_entries(self) -> dict[str, str]:
        try:
            return parse_entries(self._read_content())[0]
        except OSError:
            return {}

    @contextmanager
    def _edit_entries(self) -> Iterator[dict[str, str]]:
        with lock_workspace(self.root):
            content = self._read_content()
            entries, is_intact = parse_entries(content)
            yield entries
            if not is_intact:
                digest = hashlib.sha256(content).hexdigest()[:8]
                write_file(self.root / f"collections.damaged-{digest}.json", content)
            write_file(self.path, json.dumps(entries, indent=2).encode())


def parse_entries(content: bytes) -> tuple[dict[str, str], bool]:
    """Return the valid entries in any `content`, and whether they represent all of it."""
    try:
        document = json.loads(content, object_pairs_hook=tuple)
    except ValueError, RecursionError:
        document = None
    pairs = list(document) if isinstance(document, tuple) else []
    if document is None:
        # The file has one entry a line, so the lines outside the damage still parse.
        for line in _ENTRY_LINE.findall(content):
            with suppress(ValueError, RecursionError):
                pairs += json.loads(b"{" + line + b"}").items()
    entries = {name: source for name, source in pairs if _is_valid_entry(name, source)}
    return entries, isinstance(document, tuple) and len(entries) == len(pairs)


def _is_valid_entry(name: str, source: object) -> bool:
    if not isinstance(source, str) or not source or "\0" in source:
        return False
    # File names that are not UTF-8 give surrogates from U+DC80 to U+DCFF, and no others.
    return bool(name) and not (
        re.search("[\ud800-\udfff]", name) or re.search("[\ud800-\udc7f\udd00-\udfff]", source)
    )


def _resolve_alias(entries: Mapping[str, str], name: str) -> str:
    source = entries.get(name, "")
    return source.removeprefix(SAVED_PREFIX) if source.startswith(SAVED_PREFIX) else name


def _select_entries(entries: Mapping[str, str], *names: str) -> list[str]:
    return [name for name in entries if _resolve_alias(entries, name) in names]


def _validate_name(entries: Mapping[str, str], name: str, source: str) -> str:
    name = name.strip()
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A collection's name has 1 to {MAX_NAME_LENGTH} characters.")
    existing_source = entries.get(name, source)
    if existing_source != source and not existing_source.startswith(SAVED_PREFIX):
        raise InputError(f'Another collection is already called "{name}".')
    return name


def _find_unused_name(entries: Mapping[str, str], preferred_name: str) -> str:
    stem = preferred_name[: MAX_NAME_LENGTH - 10].strip() or "Images"
    candidates = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    return next(name for name in candidates if name not in entries)
