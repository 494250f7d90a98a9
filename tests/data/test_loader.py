import os
import shutil
import unicodedata

import pytest
from PIL import Image

from vizbow.data import indexing
from vizbow.data.collection import Item
from vizbow.data.formats import listing
from vizbow.data.loader import get_credit, open_collection
from vizbow.errors import InputError


def test_samples_have_credits(clean_directory):
    samples = open_collection("samples")
    assert samples.classes == ("energy", "fish", "monuments", "tools")
    assert (len(samples.items), samples.skipped, samples.source) == (121, (), "samples")
    assert all(get_credit(item).licence for item in samples.items)
    assert get_credit(open_collection(clean_directory).items[0]) is None


def test_system_files_wrappers_and_nfd_names_do_not_change_the_digest(
    clean_directory, tmp_path, get_records
):
    inner = shutil.copytree(clean_directory, tmp_path / "outer" / "inner")
    (inner / "café").rename(inner / unicodedata.normalize("NFD", "café"))
    for name in (".DS_Store", "dog/._0.png", "dog/Thumbs.db", "__MACOSX/dog/0.png", "README.txt"):
        (inner / name).parent.mkdir(parents=True, exist_ok=True)
        (inner / name).write_text("clutter")
    (inner / "dog" / "ring").symlink_to(inner)
    collection = open_collection(tmp_path / "outer")
    assert collection.classes == ("001", "café", "dog")
    assert (get_records(collection), collection.skipped) == (
        get_records(open_collection(clean_directory)),
        (),
    )
    assert collection.digest == open_collection(clean_directory).digest


def test_unreadable_files_are_skipped_with_reasons(clean_directory, save_image):
    (clean_directory / "dog/cut.png").write_bytes(
        (clean_directory / "dog/0.png").read_bytes()[:200]
    )
    (clean_directory / "dog/page.jpg").write_text("<html>")
    os.mkfifo(clean_directory / "dog/pipe.png")
    save_image(clean_directory / "loose.png", 50)
    save_image(clean_directory / "dog/really a png.JPG", 51)
    collection = open_collection(clean_directory)
    assert len(collection.items) == 13
    reasons = dict(collection.skipped)
    assert list(reasons) == ["dog/cut.png", "dog/page.jpg", "dog/pipe.png", "loose.png"]
    assert "truncated" in reasons["dog/cut.png"]
    assert "class directory" in reasons["loose.png"]


def test_flat_directory_and_single_file_are_unlabelled(clean_directory):
    assert [item.label for item in open_collection(clean_directory / "dog").items] == [None] * 4
    single = open_collection(clean_directory / "dog/0.png")
    assert (single.classes, [item.name for item in single.items]) == ((), ["0.png"])


def test_split_directories_assign_parts(tmp_path, save_image):
    for seed, name in enumerate(["Train/a/0.png", "valid/a/0.png", "test/b/0.png", "test/1.png"]):
        save_image(tmp_path / name, seed)
    collection = open_collection(tmp_path)
    assert [(i.part, i.label) for i in collection.items] == [
        ("train", "a"),
        ("test", "b"),
        ("val", "a"),
    ]
    assert [skipped.path for skipped in collection.skipped] == ["test/1.png"]
    assert collection.notes[0] == "These classes have no training images: b."


def test_a_class_may_be_called_train(tmp_path, save_image):
    for seed, name in enumerate(["train/0.png", "train/steam/1.png", "bus/0.png"]):
        save_image(tmp_path / name, seed)
    assert open_collection(tmp_path).classes == ("bus", "train")


def test_a_copy_across_a_given_split_is_reported_even_in_another_format(tmp_path, save_image):
    save_image(tmp_path / "test/a/other.png", 1)
    Image.open(save_image(tmp_path / "train/a/0.png", 0)).save(tmp_path / "test/a/copy.bmp")
    (note,) = open_collection(tmp_path).notes
    assert "test/a/copy.bmp = train/a/0.png" in note


def test_only_changed_files_are_opened_again(clean_directory, create_pixels, monkeypatch):
    monkeypatch.setattr(indexing, "_TICK_NANOSECONDS", 0)
    path = clean_directory / "dog/a.bmp"
    Image.fromarray(create_pixels(70)).save(path)
    before, status = open_collection(clean_directory), path.stat()
    Image.fromarray(create_pixels(71)).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    opened, from_file = [], Item.from_file
    monkeypatch.setattr(Item, "from_file", lambda path: opened.append(path) or from_file(path))
    after = open_collection(clean_directory)
    assert opened == [path]
    assert after.digest != before.digest
    assert (after.items[-1].read() == create_pixels(71)).all()
    with pytest.raises(InputError, match="has changed"):
        before.items[-1].read()


def test_local_directory_shadows_built_in_set(clean_directory, monkeypatch):
    monkeypatch.chdir(clean_directory.rename(clean_directory.with_name("samples")).parent)
    local, built_in = open_collection("samples"), open_collection("built-in:samples")
    assert len(local.items) == 12
    assert "built-in:samples" in local.notes[0]
    assert len(open_collection(built_in.source).items) == 121


def test_confinement_holds_for_paths_and_links(clean_directory, tmp_path, save_image):
    private = save_image(tmp_path / "private/a/0.png", 99)
    (clean_directory / "dog/link.png").symlink_to(private)
    (clean_directory / "linked").symlink_to(private.parent)
    assert len(open_collection(clean_directory).items) == 14
    confined = open_collection(clean_directory, confined_to=clean_directory)
    assert (len(confined.items), list(dict(confined.skipped))) == (12, ["dog/link.png", "linked"])
    for path in (clean_directory / "../private", tmp_path / "missing", clean_directory / "linked"):
        with pytest.raises(InputError, match="outside"):
            open_collection(path, confined_to=clean_directory)


def test_missing_or_empty_source_raises_input_error(tmp_path):
    for source in (tmp_path / "missing", "", "a\0b", "x" * 5000):
        with pytest.raises(InputError, match="no file or directory"):
            open_collection(source)
    with pytest.raises(InputError, match="No image"):
        open_collection(tmp_path)


def test_too_many_files_are_refused(clean_directory, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FILES", 11)
    with pytest.raises(InputError, match="limit of 11"):
        open_collection(clean_directory)


def test_small_class_gets_a_note(clean_directory, save_image):
    assert open_collection(clean_directory).notes == ()
    save_image(clean_directory / "rare" / "0.png", 99)
    _, note = open_collection(clean_directory).notes
    assert "fewer images than others: rare (1)." in note
