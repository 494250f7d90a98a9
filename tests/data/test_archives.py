import tarfile
import zipfile

import pytest

from tests.support.archives import read_png_files, write_archive
from vizbow.data.loader import open_collection
from vizbow.errors import InputError


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"])
def test_archive_equals_its_directory(suffix, clean_directory, tmp_path):
    files = {
        f"./photos/{name}": content
        for name, content in reversed(read_png_files(clean_directory).items())
    }
    files |= {"__MACOSX/photos/dog/._0.png": b"clutter", "photos/.DS_Store": b"clutter"}
    collection = open_collection(write_archive(tmp_path / f"pets{suffix}", files))
    assert (collection.digest, collection.skipped, collection.name) == (
        open_collection(clean_directory).digest,
        (),
        "pets",
    )


def test_zip_names_as_windows_and_macos_write_them(clean_directory, tmp_path):
    files = {
        name.replace("/", "\\").replace("é", "e??"): c
        for name, c in read_png_files(clean_directory).items()
    }
    archive = write_archive(tmp_path / "pets.zip", files)
    archive.write_bytes(archive.read_bytes().replace(b"cafe??", "cafe\u0301".encode()))
    assert open_collection(archive).digest == open_collection(clean_directory).digest


def test_a_changed_archive_is_unpacked_again(clean_directory, tmp_path, save_image):
    assert (
        len(
            open_collection(
                write_archive(tmp_path / "a.zip", read_png_files(clean_directory))
            ).items
        )
        == 12
    )
    save_image(clean_directory / "dog/new.png", 80)
    assert (
        len(
            open_collection(
                write_archive(tmp_path / "a.zip", read_png_files(clean_directory))
            ).items
        )
        == 13
    )


@pytest.mark.parametrize("suffix", [".zip", ".tar"])
@pytest.mark.parametrize(
    "name", ["../../../out.png", "a\\..\\..\\out.png", "{}/out.png", "C:\\out.png"]
)
def test_a_path_that_leads_outside_is_refused(name, suffix, clean_directory, tmp_path):
    archive = write_archive(
        tmp_path / f"a{suffix}", read_png_files(clean_directory) | {name.format(tmp_path): b"x"}
    )
    with pytest.raises(InputError, match="leads outside"):
        open_collection(archive, unpack_under=tmp_path / "unpacked")
    assert not list(tmp_path.rglob("out.png"))
    assert not list((tmp_path / "unpacked").glob("[!.]*"))


def test_only_internal_hard_links_are_extracted(clean_directory, tmp_path):
    links = {
        "dog/soft.png": (tarfile.SYMTYPE, str(clean_directory / "dog/0.png")),
        "dog/hard.png": (tarfile.LNKTYPE, str(clean_directory / "dog/0.png")),
        "dog/own.png": (tarfile.LNKTYPE, "dog/0.png"),
    }
    archive = write_archive(tmp_path / "a.tar", read_png_files(clean_directory) | links)
    items = open_collection(archive, unpack_under=tmp_path / "unpacked").items
    assert {item.name for item in items} == {*read_png_files(clean_directory), "dog/own.png"}
    assert all(item.path.resolve().is_relative_to(tmp_path / "unpacked") for item in items)


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"])
def test_archive_truncated_at_any_offset_is_refused(suffix, clean_directory, tmp_path):
    archive = write_archive(tmp_path / f"a{suffix}", read_png_files(clean_directory))
    content = archive.read_bytes()
    for length in range(0, len(content) // 2, 512):
        archive.write_bytes(content[:length])
        with pytest.raises(InputError, match="damaged or truncated"):
            open_collection(archive)


def test_an_archive_past_the_limit_is_refused(clean_directory, tmp_path):
    archive = write_archive(
        tmp_path / "a.zip", read_png_files(clean_directory) | {"dog/big.png": bytes(2 << 20)}
    )
    with pytest.raises(InputError, match="limit of 1 MB"):
        open_collection(archive, max_unpacked_bytes=1 << 20)


def test_an_implausible_compression_is_refused_from_the_index(clean_directory, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a/0.png", b"")
        archive.filelist[0].file_size = 900 << 20
    with pytest.raises(InputError, match="limit of 256 MB"):
        open_collection(tmp_path / "a.zip")
