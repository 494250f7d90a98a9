import json

import numpy as np
import pytest

from vizbow.data.class_selection import join_source, narrow_listing, split_source
from vizbow.data.formats.listing import Entry, Listing
from vizbow.data.loader import open_collection
from vizbow.errors import InputError
from vizbow.evaluation.experiment import prepare_experiment, reopen_experiment
from vizbow.evaluation.snippets import build_evaluate_arguments
from vizbow.storage.workspace import Workspace


def test_source_round_trips_any_class_names():
    rng = np.random.default_rng(0)
    for _ in range(200):
        classes = {"a" + "".join(rng.choice(list("b,:%2C/ é"), 4)) for _ in range(3)}
        base, parsed = split_source(join_source("C:/my::photos", sorted(classes)))
        assert (base, set(parsed)) == ("C:/my::photos", classes)


def test_narrowed_collection_reopens_from_its_source(photos):
    collection = open_collection(f"{photos}::tools, fish")
    assert (collection.classes, len(collection.items)) == (("fish", "tools"), 12)
    assert collection.source_classes == ("fish", "monuments", "tools")
    assert collection.name == "photos (fish, tools)"
    assert open_collection(collection.source) == collection


def test_unknown_class_is_named(photos):
    with pytest.raises(InputError, match=r'no class "cats"\. Its classes are fish, monuments'):
        open_collection(f"{photos}::fish,cats")


def test_existing_path_and_saved_name_are_not_split(photos, tmp_path):
    directory = photos.rename(photos.with_name("photos::fish"))
    assert len(open_collection(str(directory)).classes) == 3
    workspace = Workspace(tmp_path / "workspace")
    workspace.names.add("mine::fish", str(directory))
    assert len(workspace.open_collection("saved:mine::fish").classes) == 3
    assert workspace.open_collection("saved:mine::fish::tools").classes == ("tools",)


def test_visitor_reopens_a_narrowed_upload(photos, tmp_path):
    workspace = Workspace(tmp_path / "workspace", is_visitor=True)
    files = [(str(path.relative_to(photos)), path.read_bytes()) for path in photos.glob("*/*")]
    collection = workspace.open_collection(f"{workspace.add_upload(files)}::fish,tools")
    assert collection.classes == ("fish", "tools")
    assert workspace.open_collection(collection.source) == collection


def test_multi_label_listing_keeps_its_negative_images(tmp_path):
    entries = [Entry("a", tmp_path, tags=frozendict(cat=-1, dog=1))]
    assert [entry.tags for entry in narrow_listing(Listing(entries), ["cat"]).entries] == [
        {"cat": -1}
    ]


def test_run_and_exported_command_keep_the_classes(photos, vizbow, tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    options = "--preset", "bow", "--set", "words=8", "--set", "max_side=64", "--json"
    assert json.loads(vizbow("evaluate", photos, "--classes", "tools,fish", *options).stdout)
    (run,) = Workspace(tmp_path / "home").run_store.list_runs()
    assert run.classes == ("fish", "tools")
    assert f"{photos}::fish,tools" in build_evaluate_arguments(run.setup)
    assert reopen_experiment(run).split.train == prepare_experiment(run.setup).split.train
    assert vizbow("evaluate", photos, "--classes", "").exit_code == 2
