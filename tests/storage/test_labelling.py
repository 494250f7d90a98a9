"""Edits of a collection: their history, their files, their runs and their export."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from vizbow.data.edit_files import read_edits, serialize_edits
from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.errors import InputError
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment, reopen_experiment
from vizbow.evaluation.run import Setup
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.runtime.paths import SAMPLE_DIRECTORY
from vizbow.storage.label_export import render_label_archive, render_label_table
from vizbow.storage.labelling import Labelling
from vizbow.storage.workspace import Workspace

STORED = Path(__file__).parents[1] / "stored" / "edits-1"
EXTRA_PHOTO = SAMPLE_DIRECTORY / "energy" / "dam1.webp"


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def labelling(workspace, photos):
    return start_labelling(workspace, str(photos))


def start_labelling(workspace, source):
    return Labelling(workspace, workspace.open_collection(source))


def open_edited(labelling):
    workspace = labelling.workspace
    return workspace.open_collection(workspace.resolve_edits(labelling.original.source))


def get_labels(collection):
    return {item.name: item.label for item in collection.items}


def relabel_images(labelling, items, label):
    labelling.apply_edit("relabel", lambda editor: editor.relabel_images(items, label))


def exclude_images(labelling, items):
    labelling.apply_edit("exclude", lambda editor: editor.set_excluded(items, excluded=True))


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_random_edits_match_a_dictionary_and_undo_and_redo_exactly(labelling, photos):
    rng, original_files = random.Random(0), read_tree(photos)
    states = [get_labels(labelling.original)]
    while len(states) < 16:
        labels, label = dict(states[-1]), rng.choice(["fish", "a", "b"])
        item = rng.choice([item for item in labelling.original.items if item.name in labels])
        match rng.randrange(3):
            case 0:
                relabel_images(labelling, [item], label)
                labels[item.name] = label
            case 1:
                exclude_images(labelling, [item])
                del labels[item.name]
            case _:
                old = labels[item.name]
                labelling.apply_edit("rename", lambda e, a=old, b=label: e.rename_class(a, b))
                labels = {name: label if value == old else value for name, value in labels.items()}
        assert get_labels(open_edited(labelling)) == labels
        states += [labels] * (labelling.store.read_history().index == len(states))
    labelling.reset_edits()
    assert open_edited(labelling) == labelling.original
    for step, expected_states in ((-1, states[::-1]), (1, states[1:])):
        for expected in expected_states:
            labelling.step_history(step)
            assert get_labels(open_edited(labelling)) == expected
    assert read_tree(photos) == original_files


def test_unlabelled_images_stay_in_the_collection_and_out_of_the_split(labelling):
    labelling.apply_edit("remove", lambda editor: editor.remove_class("tools"))
    collection = open_edited(labelling)
    assert (len(collection.items), collection.classes) == (18, ("fish", "monuments"))
    assert {item.label for part in split_collection(collection) for item in part} == {
        "fish",
        "monuments",
    }
    narrowed = labelling.workspace.open_collection(f"{collection.source}::fish")
    assert list(get_labels(narrowed).values()) == ["fish"] * 6


def test_class_names_are_validated_and_spelled_once(labelling):
    items = labelling.original.items
    relabel_images(labelling, items[:1], "  TOOLS ")
    assert open_edited(labelling).items[0].label == "tools"
    labelling.apply_edit("rename", lambda editor: editor.rename_class("tools", "Tools"))
    assert open_edited(labelling).classes == ("Tools", "fish", "monuments")
    for name in (" ", "x" * 81, "a\0"):
        with pytest.raises(InputError, match="class name"):
            relabel_images(labelling, items[:1], name)
    with pytest.raises(InputError, match="at least one image"):
        exclude_images(labelling, items)


def test_edits_survive_renames_and_new_files(workspace, photos, labelling):
    item = labelling.original.items[0]
    workspace.save_collection("before", str(photos))
    relabel_images(start_labelling(workspace, "saved:before"), [item], "other")
    workspace.names.rename("before", "after")
    item.path.rename(photos / "tools" / "moved.webp")
    shutil.copy(EXTRA_PHOTO, photos / "fish")
    labels = get_labels(workspace.open_collection(workspace.resolve_edits("saved:after")))
    assert (labels["tools/moved.webp"], labels["fish/dam1.webp"]) == ("other", "fish")

    moved = start_labelling(workspace, str(photos.rename(photos.with_name("moved"))))
    moved.copy_edits(moved.find_related_store())
    assert get_labels(open_edited(moved)) == labels
    assert start_labelling(workspace, str(EXTRA_PHOTO)).find_related_store() is None


def test_excluding_one_of_two_identical_files_never_excludes_the_other(workspace, photos):
    copy = Path(shutil.copy(photos / "fish" / "fish1.webp", photos / "fish" / "copy.webp"))
    labelling = start_labelling(workspace, str(photos))
    exclude_images(labelling, [item for item in labelling.original.items if item.path == copy])
    labels = get_labels(open_edited(labelling))
    assert "fish/fish1.webp" in labels
    assert "fish/copy.webp" not in labels
    copy.unlink()
    assert get_labels(open_edited(labelling)) == labels


def test_concurrent_edits_are_all_kept(workspace, labelling):
    def relabel_in_new_tab(item):
        relabel_images(Labelling(workspace, labelling.original), [item], "other")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(relabel_in_new_tab, labelling.original.items[:8], timeout=60))
    assert list(get_labels(open_edited(labelling)).values()).count("other") == 8


@pytest.mark.parametrize("damaged_file", ["history", "current"])
def test_a_damaged_file_loses_no_edit(labelling, damaged_file):
    relabel_images(labelling, labelling.original.items[:2], "other")
    expected, store = open_edited(labelling), labelling.store
    path = store.history_path if damaged_file == "history" else Path(expected.source)
    path.write_bytes(truncated := path.read_bytes()[:90])
    assert store.is_damaged() == (damaged_file == "history")
    assert open_edited(labelling) == expected
    labelling.step_history(-1)
    assert open_edited(labelling) == labelling.original
    labelling.step_history(1)
    assert open_edited(labelling) == expected
    backups = [path.read_bytes() for path in store.directory.glob("history.damaged-*")]
    assert backups == [truncated] * (damaged_file == "history")


def test_a_visitors_edits_are_private_and_count_towards_the_quota(tmp_path, photos):
    first, second = (Workspace(tmp_path / name, is_visitor=True) for name in "ab")
    labelling = start_labelling(first, "samples")
    labelling.add_images([("mine.webp", (photos / "fish" / "fish1.webp").read_bytes() + b"0")], "a")
    source = open_edited(labelling).source
    assert first.count_used_bytes() > (photos / "fish" / "fish1.webp").stat().st_size
    assert second.resolve_edits("built-in:samples") == "built-in:samples"
    with pytest.raises(InputError, match="not in your workspace"):
        second.open_collection(source)

    first.delete_edits("samples", "samples")
    assert (first.count_used_bytes(), first.resolve_edits("samples")) == (0, "samples")
    first.restore_deletion(*first.trash.list_deletions())
    assert first.resolve_edits("samples") == source


def test_added_photos_are_stored_once_and_bad_files_are_reported(labelling):
    content = EXTRA_PHOTO.read_bytes()
    errors = labelling.add_images([("../a.webp", content), ("b.jpg", b"text")], "dams")
    assert [error.partition(":")[0] for error in errors] == ["b.jpg"]
    labelling.add_images([("again.webp", content), ("a.webp", content + b"0")], "fish")
    added = [item for item in open_edited(labelling).items if item.name.startswith("added/")]
    assert [item.label for item in added] == ["fish", "fish"]
    assert sorted(item.path.read_bytes() for item in added) == [content, content + b"0"]


def test_run_and_exports_repeat_the_result_after_later_edits(workspace, photos, tmp_path, vizbow):
    files = [(path.name, path.read_bytes()) for path in sorted(photos.glob("*/*"))]
    labelling = start_labelling(workspace, workspace.add_upload(files))
    relabel_images(labelling, labelling.original.items[:7], "first")
    relabel_images(labelling, labelling.original.items[7:16], "second")
    exclude_images(labelling, labelling.original.items[:1])
    labelling.add_images([("dam.webp", EXTRA_PHOTO.read_bytes())], "second")
    collection = open_edited(labelling)
    recipe = apply_overrides(get_preset("bow"), {"words": 8, "max_side": 64})
    experiment = prepare_experiment(
        Setup(source=collection.source, recipe=recipe), workspace.open_collection
    )
    run = evaluate_experiment(experiment)
    (tmp_path / "labels.csv").write_bytes(render_label_table(collection, absolute_paths=True))
    (tmp_path / "labels.zip").write_bytes(render_label_archive(collection))
    labelling.apply_edit("merge", lambda editor: editor.rename_class("first", "second"))

    assert reopen_experiment(run, workspace.open_collection).split == experiment.split
    for source in (collection.source, tmp_path / "labels.csv", tmp_path / "labels.zip"):
        options = ["--preset", "bow", "--set", "words=8", "--set", "max_side=64"]
        result = vizbow("evaluate", source, *options, "--json")
        assert result.exit_code == 0, result.output
        repeated_run = Workspace.for_owner().run_store.find_run(json.loads(result.stdout)["run"])
        assert [(image.digest, image.labels, image.scores) for image in repeated_run.test] == [
            (image.digest, image.labels, image.scores) for image in run.test
        ]

    moved = Workspace(workspace.root.rename(tmp_path / "moved"))
    assert reopen_experiment(run, moved.open_collection).split.test[0].path.exists()


@pytest.mark.parametrize(
    "names", [("red", "car", "red car"), ("NA", "a|b", "a, b"), ("=1+1", '"é"', "001")]
)
def test_csv_reads_back_with_any_class_names(labelling, photos, names):
    for old, new in zip(labelling.original.classes, names, strict=True):
        labelling.apply_edit("rename", lambda e, a=old, b=new: e.rename_class(a, b))
    collection = open_edited(labelling)
    (photos / "labels.csv").write_bytes(render_label_table(collection, absolute_paths=False))
    assert get_labels(open_collection(photos / "labels.csv")) == get_labels(collection)
    assert ",=" not in (photos / "labels.csv").read_text()


def test_stored_edits_open_with_their_history(tmp_path):
    workspace = Workspace(shutil.copytree(STORED, tmp_path / "workspace"))
    labelling = start_labelling(workspace, "samples")
    collection = open_edited(labelling)
    labels = get_labels(collection)
    assert collection.classes == ("energy", "fish", "landmarks", "tools")
    assert (labels["added/grey.png"], "fish/fish1.webp" in labels) == ("tools", False)
    assert open_collection(collection.source) == collection
    assert not labelling.store.is_damaged()
    path = Path(collection.source)
    assert serialize_edits(read_edits(path)) == (path.name, path.read_bytes())
    labelling.step_history(-1)
    assert "added/grey.png" not in get_labels(open_edited(labelling))
