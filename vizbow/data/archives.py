"""Unpacks zip and tar archives. Writes only regular files, and only inside the output directory."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from functools import partial
from hashlib import file_digest
from pathlib import Path

from vizbow.data.archive_members import Member, list_tar_members, list_zip_members
from vizbow.data.file_names import PathParts, assign_paths
from vizbow.data.formats.file_tree import is_system_file
from vizbow.data.formats.listing import check_file_count
from vizbow.errors import InputError
from vizbow.limits import (
    MAX_COMPRESSION,
    MAX_FILE_BYTES,
    MAX_UNCHECKED_ARCHIVE_BYTES,
    MAX_UNPACKED_BYTES,
)
from vizbow.runtime.directory_cache import build_once, get_or_build_directory
from vizbow.runtime.progress import report_progress

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")

_READ_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    EOFError,
    ValueError,
    OverflowError,
    NotImplementedError,
    OSError,
)
_ABSOLUTE_PATH = re.compile(r"([A-Za-z]:)?[/\\]")
# Short, because Windows limits a whole path to 260 characters.
_KEY_LENGTH = 16


class ArchiveTooLargeError(InputError):
    """The unpacked size of an archive exceeds `limit` bytes."""

    def __init__(self, archive_name: str, limit: int) -> None:
        super().__init__(f"{archive_name} unpacks to more than its limit of {limit >> 20:,} MB.")
        self.limit = limit


def is_archive(path: Path) -> bool:
    """Return whether `path` has the extension of a supported archive."""
    return path.name.lower().endswith(ARCHIVE_SUFFIXES)


def unpack_cached(
    archive: Path, under: Path | None = None, max_bytes: int = MAX_UNPACKED_BYTES
) -> Path:
    """Return a directory with the files of `archive`, unpacking it on first use.

    Parameters
    ----------
    archive
        A zip or tar file.
    under
        The parent of the directory, which is named by the archive's digest. By default the cache.
    max_bytes
        The limit on the total unpacked size.
    """
    with archive.open("rb") as file:
        digest = file_digest(file, "sha256").hexdigest()
    build = partial(unpack_archive, archive, max_bytes=max_bytes)
    if under is None:
        return get_or_build_directory(digest[:_KEY_LENGTH], build)
    # Stored runs depend on the names with which an earlier release unpacked an upload.
    if (legacy_directory := under / f"archive-{digest[:32]}").is_dir():
        return legacy_directory
    return build_once(under / digest[:_KEY_LENGTH], build)


def unpack_archive(
    archive: Path, output_directory: Path, max_bytes: int = MAX_UNPACKED_BYTES
) -> None:
    """Validate every member of `archive`, and then write its files into `output_directory`.

    Raises
    ------
    InputError
        If the archive is damaged, unpacks to more than `max_bytes`, has a path outside itself, or
        has a directory name in an unknown encoding.
    """
    max_bytes = min(
        max_bytes, max(MAX_UNCHECKED_ARCHIVE_BYTES, MAX_COMPRESSION * archive.stat().st_size)
    )
    with _open_members(archive) as members:
        files = _select_files(members, archive.name, max_bytes)
        _check_directory_encoding(files, archive.name)
        _write_files(files, output_directory)


def list_archive_notes(archive: Path) -> list[str]:
    """Return a note if `archive` is a zip file with names in an unknown encoding."""
    if archive.suffix.lower() != ".zip":
        return []  # Listing a tar file decompresses it. Its undecoded bytes appear as escapes.
    with _open_members(archive) as members:
        for member in members:
            if member.undecoded_name and member.open and not any(map(is_system_file, member.parts)):
                return [_describe_unknown_encoding(archive.name, member.undecoded_name)]
    return []


@contextmanager
def _open_members(archive: Path) -> Iterator[Iterator[Member]]:
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zip_file:
                yield list_zip_members(zip_file)
        else:
            with tarfile.open(archive, encoding="utf-8") as tar_file:
                yield list_tar_members(tar_file)
    except InputError:
        raise
    except _READ_ERRORS as error:
        if isinstance(error, OSError) and error.errno:  # Decompressors set no errno.
            raise InputError(f"{archive.name} cannot be unpacked: {error.strerror}.") from error
        raise InputError(
            f"{archive.name} is damaged or truncated, or not a kind of archive that can be read."
        ) from error


def _select_files(
    members: Iterable[Member], archive_name: str, max_bytes: int
) -> dict[PathParts, Member]:
    """Check the limits and paths of `members`, and return the files to write."""
    files, total_bytes = {}, 0
    for member_count, member in enumerate(members, 1):
        check_file_count(member_count, archive_name)
        total_bytes += member.size
        if total_bytes > max_bytes:
            raise ArchiveTooLargeError(archive_name, max_bytes)
        if member.size > MAX_FILE_BYTES:
            raise InputError(
                f"{archive_name} holds {member.name!a}, which is larger than the limit of "
                f"{MAX_FILE_BYTES >> 20:,} MB."
            )
        parts = member.parts
        if not member.open or not parts:
            continue
        if _ABSOLUTE_PATH.match(member.name) or ".." in parts:
            raise InputError(f"{archive_name} holds {member.name!a}, a path that leads outside it.")
        if not any(map(is_system_file, parts)):
            files[parts] = member
    return files


def _check_directory_encoding(files: dict[PathParts, Member], archive_name: str) -> None:
    """Refuse an unknown encoding in any directory name that may become a class name."""
    has_wrapper = len({parts[0] for parts in files}) == 1 and any(len(parts) > 2 for parts in files)
    for member in files.values():
        if member.undecoded_name:
            parts = re.split(rb"[/\\]", member.undecoded_name.removeprefix(b"./"))
            for directory_name in parts[int(has_wrapper) : -1]:
                if not directory_name.isascii():
                    raise InputError(_describe_unknown_encoding(archive_name, directory_name))


def _describe_unknown_encoding(archive_name: str, undecoded_name: bytes) -> str:
    western, cyrillic = (undecoded_name.decode(encoding) for encoding in ("cp850", "cp866"))
    return (
        f"{archive_name} stores names in a Windows code page or another legacy encoding, and does "
        f'not say which: "{western}" (cp850) could also be "{cyrillic}" (cp866). Unpack it on the '
        "computer that made it and open the directory, or create it again with UTF-8 names "
        "(in 7-Zip, with the parameter cu=on)."
    )


def _write_files(files: dict[PathParts, Member], output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for index, (parts, path) in enumerate(assign_paths(files, output_directory).items()):
        report_progress("Unpacking", index, len(files))
        path.parent.mkdir(parents=True, exist_ok=True)
        open_member = files[parts].open
        source = open_member and open_member()
        assert source is not None
        with source, path.open("wb") as file:
            shutil.copyfileobj(source, file)
