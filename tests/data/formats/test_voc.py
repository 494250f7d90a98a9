import numpy as np
import pytest

from vizbow.data.collection import create_label_matrix
from vizbow.data.loader import open_collection
from vizbow.errors import InputError


def write_voc(root, save_image, images, lists):
    format_box = (
        "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>".format
    )
    head = f"<part>{format_box(1, 1, 2, 2)}</part>"
    objects = f"<object>{head}{format_box(3, 5, 12, 24)}</object>"
    objects += f"<object>{format_box(41, 1, 60, 9.0)}</object>"
    files = {f"Annotations/{image}.xml": f"<annotation>{objects}</annotation>" for image in images}
    for name, text in (files | {f"ImageSets/{n}.txt": text for n, text in lists.items()}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for seed, image in enumerate(images):
        save_image(root / f"JPEGImages/{image}.jpg", seed)


def test_voc_main_is_multi_label(tmp_path, save_image):
    lists = {
        "Main/train": "000001\n000002\n",
        "Main/cat_train": "000001  1\n000002 -1\n",
        "Main/dog_train": "000001  1\r\n000002  0\r\n\r\n",
        "Main/cat_trainval": "000001  1\n000002 -1\n",
        "Main/cat_test": "000003 -1\n000004  1\n",
        "Main/dog_test": "000003  1\n000004  1\n",
    }
    write_voc(tmp_path / "VOCdevkit/VOC2007", save_image, ["000001", "000002", "000003"], lists)
    collection = open_collection(tmp_path)
    assert (collection.multi_label, collection.average_precision) == (True, "voc2007")
    assert [item.part for item in collection.items] == ["train", "train", "test"]
    assert create_label_matrix(collection.items, collection.classes).tolist() == [
        [1, 1],
        [-1, 0],
        [-1, 1],
    ]
    assert dict(collection.skipped) == {"JPEGImages/000004.jpg": "there is no such file"}


def test_voc_action_samples_are_boxes(tmp_path, save_image, create_pixels):
    lists = {
        "Main/cat_train": "2010_1 1\n",
        "Action/reading_train": "2010_1 1 1\n2010_1 2 -1\n2010_1 3 1\n",
        "Action/running_train": "2010_1 1 -1\n2010_1 2 1\n2010_1 3 -1\n",
        "Action/reading_test": "2010_2 1 0\n",
    }
    write_voc(tmp_path, save_image, ["2010_1", "2010_2"], lists)
    assert open_collection(tmp_path).classes == ("cat",)
    collection = open_collection(tmp_path / "ImageSets/Action")
    assert (collection.multi_label, collection.average_precision) == (False, "voc2010")
    reader, runner = collection.items
    assert (reader.label, runner.label, runner.size) == ("reading", "running", (8, 9))
    assert np.array_equal(reader.read(), create_pixels(0)[4:24, 2:12])
    assert reader.digest != runner.digest
    assert "no box for object 3" in collection.skipped[0].reason

    (tmp_path / "ImageSets/Action/running_train.txt").write_text("2010_1 1 1\n2010_1 2 1\n")
    assert open_collection(tmp_path / "ImageSets/Action").multi_label
    (tmp_path / "ImageSets/Action/running_train.txt").write_text("2010_1 1 1\n2010_1 1\n")
    with pytest.raises(InputError, match=r"running_train\.txt, line 2"):
        open_collection(tmp_path / "ImageSets/Action")


def test_voc_without_lists_is_labelled_from_its_annotations(tmp_path, save_image):
    write_voc(tmp_path, save_image, ["a", "b", "c"], {})
    format_object = "<object><name>{}</name><difficult>{}</difficult></object>".format
    objects_by_image = {
        "a": format_object("cat", 0) + format_object("cat", 1) + format_object("dog", 1),
        "b": format_object("dog", 0),
    }
    for image, text in (objects_by_image | {"c": "<"}).items():
        (tmp_path / f"Annotations/{image}.xml").write_text(f"<annotation>{text}</annotation>")
    collection = open_collection(tmp_path)
    assert create_label_matrix(collection.items, ["cat", "dog"]).tolist() == [[1, 0], [-1, 1]]
    assert "c.xml is damaged" in collection.skipped[0].reason


@pytest.mark.parametrize(
    ("directory", "latest_image", "expected"),
    [
        ("VOC2008", "2008_000002", "voc2007"),
        ("copy", "2009_000002", "voc2007"),
        ("copy", "2010_000002", "voc2010"),
        ("VOC2010", "2009_000002", "voc2010"),
    ],
)
def test_voc_uses_11_point_precision_up_to_2009(
    directory, latest_image, expected, tmp_path, save_image
):
    lists = {"Main/cat_train": f"2008_000001 1\n{latest_image} -1\n"}
    write_voc(tmp_path / directory, save_image, ["2008_000001", latest_image], lists)
    assert open_collection(tmp_path).average_precision == expected


def test_vocdevkit_opens_one_year_and_refuses_two(tmp_path, save_image):
    (tmp_path / "VOCdevkit/VOCcode").mkdir(parents=True)
    write_voc(tmp_path / "VOCdevkit/VOC2007", save_image, ["1"], {"Main/cat_train": "1 1\n"})
    assert open_collection(tmp_path).classes == ("cat",)
    write_voc(tmp_path / "VOCdevkit/VOC2012", save_image, ["2"], {"Main/cat_train": "2 1\n"})
    with pytest.raises(InputError, match=r"VOC2007.*VOC2012.*Open one"):
        open_collection(tmp_path)
