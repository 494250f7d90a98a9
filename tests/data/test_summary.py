from vizbow.data.collection import Collection, Item
from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.data.summary import summarize_collection


def test_summary_of_a_given_split(open_tree):
    collection = open_tree("train/10", "train/2", "test/2", "pred")
    summary = summarize_collection(collection, split_collection(collection), seed=0)
    assert summary.layout == "6 images, class directories and split directories"
    assert summary.classes == "2 (4), 10 (2)"
    assert summary.split == "4 training, 2 test; given by the data"
    (left_out,) = summary.left_out
    assert left_out.startswith("2 files")
    (note,) = summary.notes
    assert "no test image" in note
    assert note.endswith(": 10.")


def test_summary_names_untested_classes_of_a_drawn_split(tmp_path, save_image):
    seeds = {"a/0": 0, "a/1": 1, "copies/0": 2, "copies/1": 2, "single/0": 3}
    for name, seed in seeds.items():
        save_image(tmp_path / f"{name}.png", seed)
    collection = open_collection(tmp_path)
    summary = summarize_collection(collection, split_collection(collection, 7), seed=7)
    assert summary.split == "4 training, 1 test; drawn with seed 7"
    untested = [note.rpartition(": ")[2] for note in summary.notes if "no test image" in note]
    assert untested == ["copies; single."]


def test_summary_names_a_class_that_grouping_leaves_untrained():
    fingerprints = {"a": "012345", "b": "0", "c": "1", "d": "2", "e": "3", "f": "4", "g": "5"}
    items = tuple(
        Item(label + value, label + value, (1, 1), label, fingerprint=value)
        for label, values in fingerprints.items()
        for value in values
    )
    collection = Collection("", "", items, tuple(fingerprints))
    split = split_collection(collection)
    untrained = sorted(set(fingerprints) - {item.label for item in split.train})
    assert len(untrained) == 3
    expected = f"These classes have no training images: {'; '.join(untrained)}."
    assert expected in summarize_collection(collection, split, seed=0).notes
