"""A NumPy archive of plain arrays with a JSON header. It contains no pickle."""

import hashlib
import math
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from vizbow.errors import InputError
from vizbow.limits import MAX_HISTOGRAM_BYTES
from vizbow.vocabulary.stored_arrays import StoredArrays


def write_archive(file: BinaryIO, header: bytes, arrays: StoredArrays) -> None:
    """Write `arrays`, and `header` as the uint8 array of that name."""
    members: dict[str, Any] = {"header": np.frombuffer(header, np.uint8), **arrays}
    np.savez(file, allow_pickle=False, **members)


def read_archive(source: Path | BinaryIO, kind: str = "model") -> tuple[StoredArrays, str]:
    """Return the arrays in C order, and a digest of their content. Raises InputError."""
    digest, arrays = hashlib.sha256(), {}
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            if "header.npy" not in archive.namelist():
                raise zipfile.BadZipFile
            if (size := sum(member.file_size for member in members)) > MAX_HISTOGRAM_BYTES:
                raise InputError(
                    f"The {kind}'s uncompressed size, {size:,} bytes, exceeds the limit of "
                    f"{MAX_HISTOGRAM_BYTES:,} bytes."
                )
            for member in members:
                arrays[member.filename.removesuffix(".npy")] = _read_array(archive, member)
                digest.update(f"{member.filename} {member.file_size} {member.CRC}\n".encode())
    except InputError, MemoryError:
        raise
    except Exception as error:  # zipfile, each decompressor and NumPy's parser have their own.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"The {kind} could not be read: {error.strerror}.") from None
        raise InputError(f"This is not a VizBoW {kind} file, or it is damaged.") from None
    return arrays, digest.hexdigest()


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    """Check the declared shape first: NumPy allocates it, and the CRC covers only a full read."""
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"shape {shape} does not match the size of {member.filename}")
        file.seek(0)
        return np.asarray(np.lib.format.read_array(file), order="C")
