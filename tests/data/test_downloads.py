import hashlib
import io
import tarfile
import threading
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import scipy.io
from PIL import Image

from vizbow.data import downloads
from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.errors import InputError
from vizbow.runtime.progress import use_reporter


@pytest.fixture(scope="module")
def flowers_directory(tmp_path_factory):
    """`jpg/`, and apart from it splits in which fold f tests on files 20 f + 1 to 20 f + 20."""
    root = tmp_path_factory.mktemp("flowers")
    (root / "set/jpg").mkdir(parents=True)
    (root / "set/jpg/files.txt").touch()
    for number in range(1, 1361):
        image = Image.new("RGB", (1, 1), (number % 256, number // 256, 0))
        image.save(root / f"set/jpg/image_{number:04}.jpg", "PNG")
    splits = {}
    for fold in range(3):
        numbers = np.roll(np.arange(1, 1361, dtype=np.uint16).reshape(17, 80), -20 * fold, axis=1)
        for key, part in zip(("tst", "val", "trn"), np.hsplit(numbers, [20, 40]), strict=True):
            splits[f"{key}{fold + 1}"] = part.reshape(1, -1)
    scipy.io.savemat(root / "datasplits.mat", splits)
    return root


def test_flowers_without_its_splits_and_with_a_table(flowers_directory):
    collection = open_collection(flowers_directory / "set")
    labels = [item.label for item in collection.items]
    assert (labels[79], labels[80], labels[-1]) == ("daffodil", "snowdrop", "pansy")
    assert (set(Counter(labels).values()), collection.skipped, collection.fold_count) == (
        {80},
        (),
        1,
    )
    table = flowers_directory / "set/split.csv"
    table.write_text("path,label,split\njpg/image_0002.jpg,daffodil,val\n")
    assert [item.part for item in open_collection(flowers_directory / "set").items] == ["val"]
    table.unlink()


@pytest.fixture
def serve_files(tmp_path, monkeypatch):
    """Return a function that serves the files of a download on loopback."""
    directory = tmp_path / "served"
    directory.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve_files(name, contents):
        files = []
        for file, content in contents.items():
            (directory / file).write_bytes(content)
            url = f"http://127.0.0.1:{server.server_port}/{file}"
            files.append(downloads.RemoteFile(url, f"md5:{hashlib.md5(content).hexdigest()}"))
        local_download = downloads.DOWNLOADS[name]._replace(files=tuple(files))
        monkeypatch.setattr(downloads, "DOWNLOADS", {name: local_download})
        return directory

    yield serve_files
    server.shutdown()
    server.server_close()


def create_tar(directory, name):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        tar.add(directory, name)
    return content.getvalue()


def test_flowers_downloads_with_its_three_folds(flowers_directory, serve_files):
    splits = (flowers_directory / "datasplits.mat").read_bytes()
    archive = create_tar(flowers_directory / "set/jpg", "jpg")
    serve_files("flowers17", {"17flowers.tgz": archive, "datasplits.mat": splits})
    steps = []
    with use_reporter(lambda step, done, total: steps.append((step, done / total))):
        directory = downloads.download_dataset("flowers17")
    assert ("Downloading 17flowers.tgz", 1) in steps
    collection = open_collection(directory, fold=2)
    split = split_collection(collection)
    assert (collection.fold_count, [len(part) for part in split]) == (3, [680, 340, 340])
    tested = {item.name for item in split.test if item.label == "snowdrop"}
    assert tested == {f"jpg/image_{number:04}.jpg" for number in range(121, 141)}
    assert (collection.notes, len(open_collection(directory, fold=3).notes)) == ((), 1)


@pytest.fixture
def caltech_archive(clean_directory, save_image, serve_files):
    save_image(clean_directory / "BACKGROUND_Google/image_0001.jpg", 90)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        inner = create_tar(clean_directory, "101_ObjectCategories")
        archive.writestr("caltech-101/101_ObjectCategories.tar.gz", inner)
    return serve_files("caltech101", {"caltech-101.zip": content.getvalue()}) / "caltech-101.zip"


def test_caltech_downloads_once_and_without_its_background(caltech_archive):
    assert downloads.find_download("caltech101") is None
    directory = downloads.download_dataset("caltech101")
    assert open_collection(directory).classes == ("001", "café", "dog")
    caltech_archive.unlink()
    assert (
        downloads.download_dataset("caltech101")
        == downloads.find_download("caltech101")
        == directory
    )


def test_a_failed_or_cancelled_download_keeps_nothing(caltech_archive, tmp_path):
    def raise_interrupt(*progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), use_reporter(raise_interrupt):
        downloads.download_dataset("caltech101")
    caltech_archive.write_bytes(b"something else")
    with pytest.raises(InputError, match="checksum"):
        downloads.download_dataset("caltech101")
    caltech_archive.unlink()
    with pytest.raises(InputError, match="404"):
        downloads.download_dataset("caltech101")
    assert [p for p in (tmp_path / "home/downloads").iterdir() if p.suffix != ".lock"] == []
