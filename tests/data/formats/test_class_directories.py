"""Split directories, class directories, masks and the summary of what was read."""

import shutil

import pytest

from vizbow.data.loader import open_collection
from vizbow.errors import InputError


def get_groups(collection):
    return {(item.part, item.label) for item in collection.items}


@pytest.mark.parametrize("unlabeled", [None, "seg_pred/seg_pred", "unlabeled", "to sort"])
@pytest.mark.parametrize(
    ("train", "held_out", "part"),
    [
        ("train_images", "test_images", "test"),
        ("seg_train/seg_train", "seg_test/seg_test", "test"),
        ("Training Set", "Test Set", "test"),
        ("TrainData", "testset", "test"),
        ("train2017", "val2017", "val"),
        ("images_train", "images_validation", "val"),
        ("imgs/train", "imgs/test1", "test"),
        ("train", "dev", "val"),
        ("1-train", "hold-out", "test"),
        ("cars_train/cars_train", "cars_test", "test"),
        ("train/images", "test/images", "test"),
        ("train/pets", "test/pets", "test"),
        ("trainval", "test", "test"),
    ],
)
def test_split_directories_are_not_classes(train, held_out, part, unlabeled, open_tree):
    directories = [f"{split}/{label}" for split in (train, held_out) for label in ("bus", "train")]
    collection = open_tree(*directories, *filter(None, [unlabeled]))
    assert get_groups(collection) == {(p, c) for p in ("train", part) for c in ("bus", "train")}
    assert (len(collection.items), len(collection.skipped)) == (8, 2 if unlabeled else 0)


@pytest.mark.parametrize(
    "unlabeled", ["test", "test1", "test/test", "test_images/images", "test/unknown", "unlabelled"]
)
@pytest.mark.parametrize("parent", ["", "train/", "train_images/train_images/"])
def test_unlabeled_images_beside_classes_are_left_out(parent, unlabeled, open_tree):
    collection = open_tree(f"{parent}cat", f"{parent}dog", unlabeled)
    assert (collection.classes, len(collection.skipped)) == (("cat", "dog"), 2)


@pytest.mark.parametrize(
    "directories",
    [
        ("bus", "train"),
        ("bus/city", "bus/school", "train/diesel", "train/steam"),
        ("cat", "test_tube", "train_station", "training_shoe"),
        ("test_tube", "train_station"),
        ("cat/a", "cat/b", "test_tube/a", "test_tube/b", "train_station/a", "train_station/b"),
        ("freight_train", "passenger_train"),
        ("expired", "invalid", "valid"),
        ("control", "test"),
        ("cat", "dog", "unknown"),
        ("mask", "no_mask"),
        ("face", "face_mask"),
        ("1", "2", "mask"),
    ],
    ids="+".join,
)
def test_classes_with_misleading_names_stay_classes(directories, open_tree):
    collection = open_tree(*directories)
    assert get_groups(collection) == {(None, name.split("/")[0]) for name in directories}
    assert collection.skipped == ()


@pytest.mark.parametrize(
    "directories",
    [
        ("cat/train", "cat/test", "dog/train", "dog/test"),
        ("cat_train", "cat_test", "dog_train", "dog_test"),
        ("cat", "dog", "test/cat", "test/dog"),
        ("entrainement/cat", "entrainement/dog", "test/cat", "test/dog"),
        ("Trainingsdaten/cat", "Trainingsdaten/dog", "Testdaten/cat", "Testdaten/dog"),
        ("train/cat", "train/dog", "test/cat", "test/dog", "train_augmented/cat"),
    ],
    ids="+".join,
)
def test_other_arrangements_give_the_split(directories, open_tree):
    expected = {(part, label) for part in ("train", "test") for label in ("cat", "dog")}
    collection = open_tree(*directories)
    assert (get_groups(collection), len(collection.items)) == (expected, 8)


@pytest.mark.parametrize(
    "directories", [("train", "test"), ("train_images", "test_images", "extra"), ("images", "test")]
)
def test_split_directories_without_classes_have_no_labels(directories, open_tree):
    collection = open_tree(*directories)
    assert (collection.classes, len(collection.items)) == ((), 2 * len(directories))
    assert "no class directories" in collection.notes[0]


def test_several_data_sets_are_refused(open_tree):
    with pytest.raises(InputError, match="several data sets"):
        open_tree(*(f"{v}/{s}/{c}" for v in "xy" for s in ("train", "test") for c in "ab"))


def test_file_names_give_labels_only_in_split_directories(tmp_path, save_image):
    names = ["train/cat.0", "train/cat.1", "train/big_dog_0", "train/big_dog (1)", "test1/1"]
    for seed, name in enumerate(names):
        save_image(tmp_path / f"{name}.jpg", seed)
    collection = open_collection(tmp_path)
    assert get_groups(collection) == {(None, "cat"), (None, "big_dog")}
    assert [skipped.path for skipped in collection.skipped] == ["test1/1.jpg"]
    assert "file names may contain labels" in open_collection(tmp_path / "train").notes[0]


def test_camera_file_names_are_not_labels(tmp_path, save_image):
    for seed, name in enumerate(["IMG_1", "IMG_2", "DSC_1", "DSC_2"]):
        save_image(tmp_path / f"train/{name}.jpg", seed)
    assert open_collection(tmp_path).classes == ()


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{c}/{n}.jpg", "{c}/{n}_mask.png"),
        ("{c}/{n}.jpg", "{c}/{n}_mask_1.png"),
        ("{c}/{n}.jpg", "{c}/masks/{n}.png"),
        ("{c}/images/{n}.jpg", "{c}/masks/{n}.png"),
        ("images/{c}/{n}.jpg", "masks/{c}/{n}.png"),
        ("{c}/{n}.jpg", "ground_truth/{c}/{n}_mask.png"),
        ("{c}/{c}/{n}.jpg", "{c}/{c} GT/{n}.png"),
    ],
)
def test_masks_are_left_out(image, mask, tmp_path, save_image):
    for seed, (label, number) in enumerate((c, n) for c in ("cat", "dog") for n in range(2)):
        save_image(tmp_path / image.format(c=label, n=number), seed)
        save_image(tmp_path / mask.format(c=label, n=number), 10 + seed)
    collection = open_collection(tmp_path)
    assert [item.label for item in collection.items] == ["cat", "cat", "dog", "dog"]
    (note,) = collection.notes
    assert "4 segmentation masks" in note


def test_merged_subdirectories_are_noted(open_tree):
    assert "a (abbey, alley)." in open_tree("a/abbey", "a/alley", "b/barn").notes[0]


@pytest.mark.parametrize(
    "locations", [("", "pets"), ("", "pets/pets"), ("pets", "data/pets")], ids="+".join
)
def test_second_copy_of_the_classes_is_left_out(locations, clean_directory, tmp_path):
    for location in locations:
        shutil.copytree(clean_directory, tmp_path / "download" / location)
    collection = open_collection(tmp_path / "download")
    assert collection.classes == ("001", "café", "dog")
    assert (len(collection.items), len(collection.skipped)) == (12, 12)


def test_batches_of_the_same_classes_are_pooled(open_tree):
    collection = open_tree("batch1/a", "batch1/b", "batch2/a", "batch2/b")
    assert sorted(item.label for item in collection.items) == list("aaaabbbb")


@pytest.mark.parametrize("versions", [("color", "grayscale"), ("Dataset", "Augmented Dataset")])
def test_several_versions_of_a_data_set_are_refused(versions, open_tree):
    with pytest.raises(InputError, match="several versions"):
        open_tree(*(f"{version}/{label}" for version in versions for label in "ab"))


def test_labels_in_the_file_names_of_a_single_directory_are_noted(tmp_path, save_image):
    for seed, name in enumerate(["obj1__0", "obj1__5", "obj2__0", "obj2__5"]):
        save_image(tmp_path / f"coil/{name}.png", seed)
    assert "may contain labels (obj1, obj2)" in open_collection(tmp_path).notes[0]
