import hashlib
import ntpath
import random
import struct
import tarfile
import unicodedata
import zipfile
import zlib

import pytest

from tests.support.archives import read_png_files, write_archive
from vizbow.data import file_names
from vizbow.data.archives import list_archive_notes, unpack_archive, unpack_cached
from vizbow.data.file_names import NamingRules, assign_paths, unescape_name
from vizbow.data.loader import open_collection
from vizbow.errors import InputError


@pytest.fixture
def windows_rules(monkeypatch):
    monkeypatch.setattr(file_names, "probe_naming_rules", lambda _: NamingRules(True, True))


def write_legacy_zip(path, name, encoding, has_unicode_field=False):
    """Write one member without the UTF-8 flag, as Windows does."""
    stored_name = name.encode(encoding)
    info = zipfile.ZipInfo("#" * len(stored_name))
    info.create_system = 0
    if has_unicode_field:
        field = struct.pack("<BL", 1, zlib.crc32(stored_name)) + name.encode()
        info.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(info, b"content")
    path.write_bytes(path.read_bytes().replace(info.filename.encode(), stored_name))
    return path


def read_files(directory):
    return {
        unescape_name(path.relative_to(directory).as_posix()): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and not path.name.startswith(".")
    }


@pytest.mark.parametrize("top_directory", ["photos", "4:3", "a:b"])
def test_a_powershell_zip_equals_the_clean_directory(top_directory, clean_directory, tmp_path):
    files = {"": b"", "dog/": b"", "empty/": b""} | read_png_files(clean_directory)
    files = {f"{top_directory}/{name}".replace("/", "\\"): data for name, data in files.items()}
    assert (
        open_collection(write_archive(tmp_path / "a.zip", files)).digest
        == open_collection(clean_directory).digest
    )


@pytest.mark.parametrize(
    ("name", "encoding"), [("café", "cp437"), ("кошка", "cp866"), ("表", "cp932"), ("猫", "gbk")]
)
def test_a_code_page_needs_the_unicode_field(name, encoding, tmp_path):
    name += "/1.png"
    with pytest.raises(InputError, match=r"code page.*UTF-8"):
        unpack_cached(write_legacy_zip(tmp_path / "a.zip", name, encoding), tmp_path)
    for arguments in ((encoding, True), ("utf-8",)):
        archive = write_legacy_zip(tmp_path / "a.zip", name, *arguments)
        assert read_files(unpack_cached(archive, tmp_path)) == {name: b"content"}
        assert list_archive_notes(archive) == []


def test_a_tar_directory_in_a_code_page_is_refused(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT, encoding="cp1252") as tar:
        tar.addfile(tarfile.TarInfo("café/1.png"))
    with pytest.raises(InputError, match="code page"):
        unpack_cached(tmp_path / "a.tar", tmp_path)


@pytest.mark.parametrize("name", ["dog/café.png", "für mich/dog/1.png"])
def test_a_code_page_outside_class_names_gives_a_note(name, tmp_path):
    archive = write_legacy_zip(tmp_path / "a.zip", name, "cp437")
    assert read_files(unpack_cached(archive, tmp_path)) == {name: b"content"}
    assert "code page" in list_archive_notes(archive)[0]


def test_an_upload_unpacked_by_the_first_release_keeps_its_names(tmp_path):
    archive = write_legacy_zip(tmp_path / "a.zip", "café/1.png", "cp437")
    directory = tmp_path / f"archive-{hashlib.sha256(archive.read_bytes()).hexdigest()[:32]}"
    (directory / "café").mkdir(parents=True)
    (directory / "café" / "1.png").write_bytes(b"content")
    assert read_files(unpack_cached(archive, tmp_path)) == {"café/1.png": b"content"}


def test_random_names_are_valid_distinct_and_recoverable_on_windows(windows_rules, tmp_path):
    generator = random.Random(0)
    fragments = ["a", "A", "é", "É", "e\u0301", "CON", "nul", "COM1", ".png", " ", *':*?"<>|\t.']

    def generate_name():
        return "".join(generator.choices(fragments, k=generator.randint(1, 3)))

    paths = {(generate_name(), generate_name()) for _ in range(2000)}
    paths = sorted(parts for parts in paths if all(part.strip(".") for part in parts))
    stored = [path.relative_to(tmp_path) for path in assign_paths(paths, tmp_path).values()]
    assert [tuple(map(unescape_name, path.parts)) for path in stored] == paths
    assert not any(ntpath.isreserved(part) for path in stored for part in path.parts)
    folded = [unicodedata.normalize("NFC", path.as_posix()).casefold() for path in stored]
    assert len(set(folded)) == len(paths)
    assert len({name.split("/")[0] for name in folded}) == len({parts[0] for parts in paths})


def test_names_are_not_escaped_where_the_file_system_accepts_them(tmp_path, monkeypatch):
    monkeypatch.setattr(file_names, "probe_naming_rules", lambda _: NamingRules(False, False))
    paths = [("CON", "a?"), ("con", "a.")]
    assert assign_paths(paths, tmp_path) == {parts: tmp_path.joinpath(*parts) for parts in paths}


def test_classes_keep_their_names_on_windows(windows_rules, clean_directory, tmp_path):
    classes = ["4:3", "CON", "Cat", "cat", "etc.", "what?"]
    contents = read_png_files(clean_directory).values()
    files = {f"{name}/a*.png": data for name, data in zip(classes, contents, strict=False)}
    collection = open_collection(
        write_archive(tmp_path / "a.zip", files), unpack_under=tmp_path / "out"
    )
    assert not any(ntpath.isreserved(item.path.parent.name) for item in collection.items)
    assert {item.name for item in collection.items} == set(files)
    assert set(collection.classes) == set(classes)


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tar.xz"])
def test_a_mutated_archive_unpacks_or_raises_input_error(suffix, tmp_path):
    files = {"a/é.png": b"first" * 20, "b/2.png": b"second" * 20}
    archive = write_archive(tmp_path / f"a{suffix}", files)
    content, generator, refusal_count = archive.read_bytes().rstrip(b"\0"), random.Random(0), 0
    padding = archive.read_bytes()[len(content) :]
    for index in range(150):
        mutated = bytearray(content)
        for _ in range(generator.randint(1, 3)):
            mutated[generator.randrange(len(mutated))] = generator.randrange(256)
        archive.write_bytes(mutated + padding)
        try:
            unpack_archive(archive, tmp_path / "out" / str(index))
        except InputError:
            refusal_count += 1
        else:
            if suffix != ".tar":  # A plain tar file has no checksum of its contents.
                assert set(read_files(tmp_path / "out" / str(index)).values()) <= {*files.values()}
    assert refusal_count > 30
    assert {path.name for path in tmp_path.iterdir()} <= {archive.name, "out"}
