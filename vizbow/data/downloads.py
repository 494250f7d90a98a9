"""The public data sets that can be fetched from their authors."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

lazy import pooch
lazy import requests

from vizbow.data.archives import unpack_archive
from vizbow.errors import InputError
from vizbow.runtime.directory_cache import build_once
from vizbow.runtime.paths import get_data_directory
from vizbow.runtime.progress import report_progress

_CHUNK_BYTES = 1 << 18
_TIMEOUT_SECONDS = 30


class RemoteFile(NamedTuple):
    """A URL and the checksum of its content, as `algorithm:digest`."""

    url: str
    checksum: str


class Download(NamedTuple):
    """A public data set, and how to build its directory."""

    title: str
    description: str
    credit: str
    files: tuple[RemoteFile, ...]
    arrange: Callable[[Sequence[Path], Path], None]
    """Builds the output directory from the fetched files."""
    images: str = ""
    """The collection's path relative to that directory."""


def _arrange_flowers(files: Sequence[Path], directory: Path) -> None:
    archive, splits = files
    unpack_archive(archive, directory)
    splits.rename(directory / splits.name)


def _arrange_caltech(files: Sequence[Path], directory: Path) -> None:
    """Unpack the tar inside the zip, and move the background images out of the classes."""
    outer_directory = files[0].with_name("outer")
    unpack_archive(files[0], outer_directory)
    unpack_archive(next(outer_directory.rglob("101_ObjectCategories.tar.gz")), directory)
    class_directory = (directory / "101_ObjectCategories").rename(directory / "caltech101")
    (class_directory / "BACKGROUND_Google").rename(directory / "background")


_FLOWERS_URL = "https://www.robots.ox.ac.uk/~vgg/data/flowers/17"
DOWNLOADS = frozendict(
    flowers17=Download(
        "Flowers-17",
        "1,360 photos of 17 kinds of flower, with three official splits.",
        "Nilsback and Zisserman, University of Oxford",
        (
            RemoteFile(f"{_FLOWERS_URL}/17flowers.tgz", "md5:b59a65d8d1a99cd66944d474e1289eab"),
            RemoteFile(f"{_FLOWERS_URL}/datasplits.mat", "md5:4828cddfd0d803c5abbdebcb1e148a1e"),
        ),
        _arrange_flowers,
    ),
    caltech101=Download(
        "Caltech-101",
        "Pictures of 101 kinds of object.",
        "Fei-Fei, Fergus and Perona, Caltech",
        (
            RemoteFile(
                "https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip",
                "sha256:331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91",
            ),
        ),
        _arrange_caltech,
        "caltech101",
    ),
)


def find_download(name: str) -> Path | None:
    """Return the directory of the data set `name`, or None if it is not downloaded."""
    directory = _get_download_directory(name) / DOWNLOADS[name].images
    return directory if directory.is_dir() else None


def download_dataset(name: str, files: Sequence[RemoteFile] = ()) -> Path:
    """Download and verify the data set `name` once, and return its directory.

    `files` overrides the default URLs. A failed download leaves no files.
    """
    dataset = DOWNLOADS[name]

    def build_directory(directory: Path) -> None:
        # With this prefix, `build_once` deletes the directory if a killed download leaves it.
        with tempfile.TemporaryDirectory(
            dir=directory.parent, prefix=directory.name
        ) as temporary_directory:
            dataset.arrange(
                [_fetch_file(file, Path(temporary_directory)) for file in files or dataset.files],
                directory,
            )

    return build_once(_get_download_directory(name), build_directory, verify=False) / dataset.images


def _get_download_directory(name: str) -> Path:
    return get_data_directory() / "downloads" / name


def _fetch_file(file: RemoteFile, directory: Path) -> Path:
    name, host = file.url.rpartition("/")[2], urlsplit(file.url).hostname
    progress = _Progress(f"Downloading {name}")
    downloader = pooch.HTTPDownloader(progress, _CHUNK_BYTES, timeout=_TIMEOUT_SECONDS)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(file.url, file.checksum, name, directory, downloader=downloader))
    except requests.HTTPError as error:
        raise InputError(f"{host} did not send {name}: {error}.") from error
    except requests.RequestException as error:
        raise InputError(
            f"{name} could not be fetched from {host}. Check the connection, and try again."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{name} arrived with the wrong checksum, and was deleted. Try again."
        ) from error


@dataclass
class _Progress:
    """The progress bar that pooch expects. It forwards kilobytes to `report_progress`."""

    step: str
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        # Content-Length is optional.
        total = max(self.total or self.done + _CHUNK_BYTES, 1 << 10)
        report_progress(self.step, min(self.done, total) >> 10, total >> 10)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        report_progress(self.step, 1, 1)
