"""Lists the members of zip and tar archives in one form, with their names decoded."""

import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from vizbow.data.file_names import PathParts
from vizbow.errors import InputError

_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DOS_SYSTEM, _DOS_DIRECTORY_ATTRIBUTE = 0, 0x10
# One or two GBK or Big5 characters are often valid UTF-8 too: GBK's "猫" is UTF-8's "è".
_SHORT_DOUBLE_BYTE_NAME = re.compile(rb"(^|[/\\])([\xc2-\xdf][\xa1-\xbf]){1,2}[/\\]")


class Member(NamedTuple):
    """One entry of an archive."""

    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a directory, a symbolic link or a device."""
    undecoded_name: bytes | None = None
    """The stored bytes, if their encoding is unknown. `name` is then only a placeholder."""

    @property
    def parts(self) -> PathParts:
        """The components of `name`, which either slash may separate."""
        return tuple(
            part.encode(errors="backslashreplace").decode()
            for part in re.split(r"[/\\]", self.name)
            if part not in ("", ".")
        )


def list_zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    """Yield the members of `archive`. Raise InputError if one is encrypted."""
    for info in archive.infolist():
        if info.flag_bits & _ENCRYPTED_FLAG:
            raise InputError("The archive has a password. Unpack it, and open the directory.")
        name, undecoded_name = _decode_zip_name(info)
        is_file = not (
            name.endswith(("/", "\\"))
            or (info.external_attr & _DOS_DIRECTORY_ATTRIBUTE and not info.file_size)
            or stat.S_ISLNK(info.external_attr >> 16)
        )
        open_member = partial(archive.open, info) if is_file else None
        yield Member(name, info.file_size, open_member, undecoded_name)


def list_tar_members(archive: tarfile.TarFile) -> Iterator[Member]:
    """Yield the members of `archive`. Raise tarfile.ReadError if it is truncated."""
    sizes: dict[str, int] = {}
    for info in archive:
        name, undecoded_name = _decode_utf8(info.name.encode(errors="surrogateescape"))
        is_hard_link = info.islnk() and info.linkname in sizes
        if is_hard_link or info.isfile():
            size = sizes[info.name] = sizes[info.linkname] if is_hard_link else info.size
            yield Member(name, size, partial(archive.extractfile, info), undecoded_name)
        else:
            yield Member(name, info.size, None)
    # tarfile mistakes a truncation between two members for the end, which is a block of zeros.
    # Reading past that block makes the decompressor verify its checksum.
    archive.fileobj.seek(archive.offset)
    if not archive.fileobj.read(1 << 20).startswith(bytes(tarfile.BLOCKSIZE)):
        raise tarfile.ReadError


def _decode_zip_name(info: zipfile.ZipInfo) -> tuple[str, bytes | None]:
    """Return `Member.name` and `Member.undecoded_name`."""
    if info.flag_bits & _UTF8_FLAG:
        return info.filename, None
    stored_name = info.orig_filename.encode("cp437")
    # zipfile applies a Unicode path extra field that starts with version 1 and this checksum.
    if struct.pack("<BL", 1, zlib.crc32(stored_name)) in info.extra:
        return info.filename, None
    # Many programs write UTF-8 without setting the flag.
    name, undecoded_name = _decode_utf8(stored_name.partition(b"\0")[0])
    is_ambiguous = undecoded_name or _SHORT_DOUBLE_BYTE_NAME.search(stored_name)
    if is_ambiguous and info.create_system == _DOS_SYSTEM:
        return info.filename, stored_name
    return name, undecoded_name


def _decode_utf8(stored_name: bytes) -> tuple[str, bytes | None]:
    try:
        return stored_name.decode(), None
    except UnicodeDecodeError:
        return stored_name.decode(errors="surrogateescape"), stored_name
