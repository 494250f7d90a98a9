import errno
import hashlib
import io
import shutil
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest

from vizbow.data.loader import open_collection
from vizbow.errors import InputError
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment, reopen_experiment
from vizbow.evaluation.run import Setup
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.storage.run_format import parse_run, serialize_run
from vizbow.storage.workspace import Workspace


@pytest.fixture
def visitor(tmp_path):
    return Workspace(tmp_path / "visitor", is_visitor=True)


@pytest.fixture
def run(photos):
    recipe = apply_overrides(get_preset("bow"), {"words": 24})
    return evaluate_experiment(prepare_experiment(Setup(source=str(photos), recipe=recipe)))


def read_uploads(directory):
    return [
        (str(path.relative_to(directory.parent)), path.read_bytes())
        for path in directory.glob("*/*")
    ]


def test_upload_is_accessible_only_in_its_workspace(visitor, photos, tmp_path):
    upload = visitor.add_upload(read_uploads(photos))
    saved = visitor.save_collection("Week 3", upload)
    collection = Workspace(visitor.root, is_visitor=True).open_collection(saved)
    assert (collection.classes, len(collection.items)) == (("fish", "monuments", "tools"), 18)
    other = Workspace(tmp_path / "other", is_visitor=True)
    for source in (upload, saved, collection.source, str(photos), "upload:../../visitor"):
        with pytest.raises(InputError):
            other.open_collection(source)


def test_uploaded_names_are_confined_and_duplicates_are_kept(visitor, photos, tmp_path):
    contents = [content for _, content in read_uploads(photos)]
    names = ["image.webp", "IMAGE.webp", "../../../../image.webp", "/image.webp", "..\\image.webp"]
    collection = visitor.open_collection(visitor.add_upload(zip(names, contents, strict=False)))
    assert len(collection.items) == len(names)
    assert {path.name for path in tmp_path.iterdir()} == {"visitor", "photos"}


def test_quota_refuses_an_upload_until_another_is_deleted(visitor, monkeypatch):
    monkeypatch.setattr("vizbow.storage.workspace._VISITOR_QUOTA_BYTES", 1500)
    first = visitor.add_upload([("a.png", bytes(1000))])
    with pytest.raises(InputError, match="Delete an upload"):
        visitor.add_upload([("b.png", bytes(1000))])
    visitor.delete_upload(first)
    assert [visitor.add_upload([("b.png", bytes(1000))])] == visitor.list_uploads()


def test_run_keeps_its_name_when_it_is_repeated_and_can_be_deleted(visitor, run):
    visitor.save_run(run.model_copy(update={"name": "Mine"}))
    visitor.add_run(run)
    assert [stored.name for stored in visitor.list_runs()] == ["Mine"]
    visitor.delete_run(run)
    assert visitor.list_runs() == []


def test_full_disk_leaves_the_stored_run_intact(visitor, run, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    visitor.save_run(run)
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        visitor.save_run(run.model_copy(update={"name": "New"}))
    assert [path.read_bytes() for path in (visitor.root / "runs").iterdir()] == [serialize_run(run)]


def test_inconsistent_run_file_is_refused(run):
    with pytest.raises(InputError, match="does not fit the classes"):
        parse_run(serialize_run(run).replace(b', "tools"]', b"]"))


@pytest.mark.parametrize("directory", ["", "holiday/"])
def test_uploaded_csv_gives_the_labels(visitor, photos, directory):
    first, second, *_ = (content for _, content in read_uploads(photos))
    files = {"a.webp": first, "b.webp": second, "notes.csv": b"file,author\n"}
    files["labels.csv"] = b"Path;Label\na.webp;cat\nb.webp;dog\n"
    upload = visitor.add_upload((directory + name, content) for name, content in files.items())
    assert [item.label for item in visitor.open_collection(upload).items] == ["cat", "dog"]


def test_deleting_an_uploaded_archive_leaves_no_image_after_expiry(visitor, photos, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(visitor.root))
    archive = Path(shutil.make_archive(photos.parent / "mine", "zip", photos))
    upload = visitor.add_upload([(archive.name, archive.read_bytes())])
    visitor.save_collection("Mine", upload)
    collection = visitor.open_collection(upload)
    assert (collection.name, len(collection.items)) == ("Mine", 18)
    visitor.delete_upload(upload)
    monkeypatch.setattr("vizbow.storage.trash.RETENTION", timedelta(0))
    assert visitor.trash.list_deletions() == {}
    assert not list(visitor.root.rglob("*.webp"))


def test_import_keeps_the_existing_run_and_a_visitor_setup_has_no_path(visitor, run):
    visitor.save_run(run.model_copy(update={"name": "Mine"}))
    assert visitor.import_run(serialize_run(run)).name == visitor.list_runs()[0].name == "Mine"
    assert visitor.redact_setup(run.setup).source == "photos"


def encode_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return buffer.getvalue()


def restore_newest(workspace):
    return workspace.restore_deletion(next(iter(Workspace(workspace.root).trash.list_deletions())))


def test_every_kind_of_deletion_is_restored(visitor, run, photos):
    upload = visitor.add_upload(read_uploads(photos))
    visitor.save_collection("Old", upload)
    visitor.names.rename("Old", "New")
    visitor.save_run(run)
    digest = visitor.open_collection(upload).digest
    visitor.delete_run(run)
    visitor.delete_upload(upload)
    assert (visitor.list_runs(), visitor.list_uploads(), visitor.get_saved_sources()) == (
        [],
        [],
        {},
    )
    assert visitor.count_used_bytes() == 0
    assert [restore_newest(visitor).kind for _ in range(2)] == ["upload", "run"]
    visitor.forget_collection("Old")
    assert visitor.get_saved_sources() == {}
    restore_newest(visitor)
    assert [serialize_run(stored) for stored in visitor.list_runs()] == [serialize_run(run)]
    assert (visitor.open_collection("saved:Old").digest, visitor.get_saved_sources()) == (
        digest,
        {"New": upload},
    )
    assert visitor.trash.list_deletions() == {}


def test_restored_name_does_not_replace_a_newer_one(visitor):
    visitor.save_collection("Mine", "/first")
    visitor.forget_collection("Mine")
    visitor.save_collection("Mine", "/second")
    restore_newest(visitor)
    assert visitor.get_saved_sources() == {"Mine": "/second", "Mine 2": "/first"}


def test_restoring_obeys_the_quota_and_the_trash_is_bounded(visitor, monkeypatch):
    monkeypatch.setattr("vizbow.storage.workspace._VISITOR_QUOTA_BYTES", 150_000)
    visitor.delete_upload(visitor.add_upload([("a.png", bytes(100_000))]))
    second = visitor.add_upload([("b.png", bytes(100_000))])
    with pytest.raises(InputError, match="Delete an upload"):
        restore_newest(visitor)
    assert len(visitor.trash.list_deletions()) == 1
    visitor.delete_upload(second)
    assert [path.name for path in visitor.root.rglob("*.png")] == ["b.png"]


@pytest.mark.parametrize("staging_path", [".killed/a", "{}/unpacked/.killed"])
def test_read_uploads_a_killed_process_do_not_use_the_quota(staging_path, visitor, monkeypatch):
    monkeypatch.setattr("vizbow.storage.workspace._VISITOR_QUOTA_BYTES", 1500)
    upload_id = visitor.add_upload([("a.png", b"a")]).removeprefix("upload:")
    staging_directory = visitor.root / "uploads" / staging_path.format(upload_id)
    staging_directory.mkdir(parents=True)
    (staging_directory / "partial.png").write_bytes(bytes(1400))
    visitor.add_upload([("b.png", bytes(1000))])
    assert visitor.count_used_bytes() == 1001


def test_archive_unpacks_only_to_the_remaining_quota(visitor, photos, monkeypatch):
    monkeypatch.setattr("vizbow.storage.workspace._VISITOR_QUOTA_BYTES", 3_000_000)
    archive = [("a.zip", encode_zip([read_uploads(photos)[0], ("padding", bytes(2_000_000))]))]
    other = visitor.add_upload([("other.png", bytes(1_500_000))])
    with pytest.raises(InputError, match="remain of your 3 MB"):
        visitor.add_valid_upload(archive)
    assert (visitor.list_uploads(), visitor.count_used_bytes()) == ([other], 1_500_000)
    visitor.delete_upload(other)
    source = visitor.add_valid_upload(archive)
    assert len(visitor.open_collection(source).items) == 1


def test_failed_repeat_of_an_upload_keeps_the_first(visitor):
    source = visitor.add_upload([("a.zip", b"PK")])
    with pytest.raises(InputError, match="damaged"):
        visitor.add_valid_upload([("a.zip", b"PK")])
    assert visitor.list_uploads() == [source]


def test_runs_reopen_after_their_workspace_moves(visitor, photos, tmp_path):
    upload = visitor.add_upload(read_uploads(photos))
    setup = Setup(source=upload, recipe=apply_overrides(get_preset("bow"), {"words": 24}))
    run = evaluate_experiment(prepare_experiment(setup, visitor.open_collection))
    moved = Workspace(visitor.root.rename(tmp_path / "moved"), is_visitor=True)
    windows_source = f"C:\\old\\uploads\\{upload.removeprefix('upload:')}\\Uploaded images"
    for source in (None, windows_source):
        items = reopen_experiment(run, moved.open_collection, source).split.test
        assert all(item.path.is_relative_to(moved.root) for item in items)
    with pytest.raises(InputError, match="outside"):
        moved.open_collection(f"{run.setup.source}/../../../../photos")


def test_uploaded_class_names_are_kept_exactly(visitor, photos):
    classes = ["4:3", "CON", "Cat", "cat", "etc.", "what?"]
    files = [
        (f"{name}/a.webp", pair[1])
        for name, pair in zip(classes, read_uploads(photos), strict=False)
    ]
    collection = visitor.open_collection(visitor.add_upload(files))
    assert {item.name for item in collection.items} == {name for name, _ in files}
    assert set(collection.classes) == set(classes)
    assert open_collection(collection.source).digest == collection.digest


def test_visitor_keeps_a_workspace_with_the_longer_name(tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    root = tmp_path / "visitors" / hashlib.sha256(b"secret").hexdigest()[:32]
    root.mkdir(parents=True)
    assert Workspace.for_visitor("secret").root == root
    assert len(Workspace.for_visitor("other").root.name) == 16
