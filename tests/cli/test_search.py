import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.support.posters import POSTER_PATH, SAMPLES
from vizbow import ImageIndex, InputError
from vizbow.retrieval import indexing
from vizbow.storage.index_format import load_index


def copy_photos(directory, *numbers):
    directory.mkdir(exist_ok=True)
    for number in numbers:
        photo = Image.open(SAMPLES / "energy" / f"solar{number}.webp")
        photo.resize((160, 120)).save(directory / f"{number}.png")
    return directory


def list_paths(index_path):
    return sorted(ImageIndex.load(index_path).paths)


def test_queries_keep_their_order_and_upright_coordinates(vizbow, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo_path, index_path = tmp_path / "100% é.jpg", tmp_path / "one.index"
    Image.open(POSTER_PATH).rotate(90, expand=True).save(photo_path, exif=exif, quality=95)
    Image.new("L", (300, 300)).save(blank_path := tmp_path / "blank.png")
    assert vizbow("index", photo_path, "--out", index_path).exit_code == 0
    queries = [tmp_path / "missing.jpg", photo_path, blank_path, POSTER_PATH]
    result = vizbow("search", index_path, *queries, "--box", "60, 40, 260, 160", "--json")
    records = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [record["path"] for record in records] == list(map(str, queries))
    assert "no such file" in records[0]["error"] and "no keypoints" in records[2]["error"]
    for record in records[1::2]:
        [match] = record["results"]
        assert match["path"] == str(photo_path)
        expected = [[60, 40], [260, 40], [260, 160], [60, 160]]
        np.testing.assert_allclose(match["corners"], expected, atol=1.5)
    index = ImageIndex.load(index_path)
    assert index.search(Image.open(POSTER_PATH), (60, 40, 260, 160)) == records[3]["results"]
    assert vizbow("search", index_path, POSTER_PATH).stdout.split("\t")[1] == str(photo_path)
    for box in "1,2,3", "5,5,1,9", "a,b,c,d", "0,0,inf,9", "":
        assert vizbow("search", index_path, POSTER_PATH, "--box", box).exit_code == 2


def test_update_reads_only_new_and_changed_images(vizbow, tmp_path, monkeypatch):
    first, index_path = copy_photos(tmp_path / "first", 1, 2, 3, 4, 5), tmp_path / "photos.index"
    vizbow("index", first, "--out", index_path)
    read_names, extract = [], indexing.extract_features
    monkeypatch.setattr(
        indexing, "extract_features", lambda item: read_names.append(item.name) or extract(item)
    )
    monkeypatch.setattr("vizbow.retrieval.updating.FULL_TRAINING_COUNT", 0)
    (first / "1.png").unlink()
    (first / "2.png").rename(first / "renamed.png")
    Image.open(POSTER_PATH).save(first / "3.png")
    copy_photos(first, 6)
    assert "1 added, 1 refreshed, 1 removed" in vizbow("index", first, "--out", index_path).stderr
    assert sorted(read_names) == ["3.png", "6.png"]
    assert list_paths(index_path) == sorted(map(str, first.iterdir()))
    assert ImageIndex.load(index_path).search(POSTER_PATH)[0]["path"] == str(first / "3.png")

    moved = first.rename(tmp_path / "moved")
    assert "0 added, 0 refreshed, 0 removed" in vizbow("index", moved, "--out", index_path).stderr
    assert list_paths(index_path) == sorted(map(str, moved.iterdir())) and len(read_names) == 2


@pytest.mark.parametrize("is_offline", [False, True])
def test_other_images_stay_and_a_small_vocabulary_grows(vizbow, tmp_path, is_offline):
    first, second = copy_photos(tmp_path / "first", 1), copy_photos(tmp_path / "second", 2, 3, 4)
    expected = sorted(map(str, [*first.iterdir(), *second.iterdir()]))
    vizbow("index", first, "--out", index_path := tmp_path / "photos.index")
    word_count = load_index(index_path).vocabulary.word_count
    query = Image.open(first / "1.png").copy()
    if is_offline:
        shutil.rmtree(first)
    result = vizbow("index", second, "--out", index_path)
    assert list_paths(index_path) == expected
    assert ("lowers accuracy" in result.stderr) == is_offline
    assert (load_index(index_path).vocabulary.word_count == word_count) == is_offline
    assert ImageIndex.load(index_path).search(query)[0]["path"] == expected[0]


def test_archive_members_are_named_by_the_archive(tmp_path):
    archive = shutil.make_archive(tmp_path / "photos", "zip", copy_photos(tmp_path / "photos", 1))
    assert ImageIndex().add(archive).add(archive).paths == [str(tmp_path / "photos.zip" / "1.png")]


def test_other_files_are_never_replaced(vizbow, tmp_path):
    photos = copy_photos(tmp_path / "photos", 1)
    np.savez(archive_path := tmp_path / "model.npz", header=np.zeros(3, np.uint8))
    for path in archive_path, photos / "1.png":
        content = path.read_bytes()
        assert vizbow("index", photos, "--out", path).exit_code == 2
        assert vizbow("search", path, POSTER_PATH).exit_code == 2
        with pytest.raises(InputError, match="not an index"):
            ImageIndex().add(photos).save(path)
        assert path.read_bytes() == content
