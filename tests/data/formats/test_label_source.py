"""Label tables inside a directory, as other tools export them."""

import json
import random
import shutil
import zipfile
from contextlib import suppress

import pytest

from vizbow.data.formats.label_cells import parse_label_cells
from vizbow.data.loader import open_collection
from vizbow.errors import InputError

LABELS = {"a1": "cat", "a2": "dog", "a3": "cat", "a4": "dog"}


@pytest.fixture
def write_dataset(tmp_path, save_image):
    def write(images, tables):
        root = tmp_path / "data"
        for seed, name in enumerate(images):
            save_image(root / name, seed)
        for name, content in tables.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write


def format_rows(header, template, separator="\n"):
    rows = [
        template.replace("ID", name).replace("LABEL", label).replace("NUMBER", str(number))
        for number, (name, label) in enumerate(LABELS.items(), 1)
    ]
    return header + separator.join(rows)


def get_labels(collection):
    return {item.path.stem: item.label for item in collection.items}


TASK = {
    "id": 1,
    "data": {"image": "/data/upload/3/0a1b2c3d-ID.jpg"},
    "annotations": [
        {"was_cancelled": True, "result": []},
        {"result": [{"value": {"choices": ["LABEL"]}}]},
    ],
}
EXPORTS = {
    "train.csv": format_rows("image_id,label\n", "ID,LABEL"),
    "labels.csv": format_rows("id,breed\n", "ID,LABEL"),
    "trainLabels.csv": format_rows("study,level\n", "ID,LABEL"),
    "annotations/list.tsv": format_rows("subject\tclassname\timg\n", "p1\tLABEL\tID.jpg"),
    "urls.csv": format_rows("url,class\n", "https://example.org/x/ID.jpg?size=2,LABEL"),
    "windows.csv": format_rows("File Name,Category\n", "C:\\Users\\me\\ID.JPG,LABEL"),
    "export.csv": format_rows(
        "annotator,animal,id,image,lead_time\n", "1,LABEL,NUMBER,/data/local-files/?d=x%5CID.jpg,2"
    ).replace("%5C", "/"),
    "metadata.csv": format_rows("file_name,label\n", "train_images/ID.jpg,LABEL"),
    "metadata.jsonl": format_rows("", '{"file_name": "train_images/ID.jpg", "label": "LABEL"}'),
    "tasks.json": format_rows("[", json.dumps(TASK), ",") + "]",
    "minimal.json": format_rows("[", '{"image": "/data/upload/ID.jpg", "choice": "LABEL"}', ",")
    + "]",
    "identities.csv": format_rows("Image,Id\n", "ID.jpg,LABEL"),
    "entries.csv": format_rows("Image Index,Finding Labels,Patient ID\n", "ID.jpg,LABEL,NUMBER"),
    "taxonomy.json": format_rows(
        "[", json.dumps(TASK).replace('"choices": ["LABEL"]', '"taxonomy": [["pet", "LABEL"]]'), ","
    )
    + "]",
    "one_hot.csv": "image,cat,dog\na1,1.0,0.0\na2,0,1\na3,1,0\na4,0,1",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_export_is_used_in_a_directory_and_an_archive(name, write_dataset):
    images = [f"train_images/{stem}.jpg" for stem in LABELS] + ["test_images/b1.jpg"]
    tables = {name: EXPORTS[name], "sample_submission.csv": "image_id,label\nb1,cat\n"}
    root = write_dataset(images, tables | {"test.csv": "image_id\nb1\n"})
    collection = open_collection(root)
    assert get_labels(collection) == LABELS
    assert {item.part for item in collection.items} == {None}
    assert dict(collection.skipped) == {"test_images/b1.jpg": "it is in no label table"}
    assert open_collection(shutil.make_archive(root, "zip", root)).digest == collection.digest
    if "/" not in name:
        assert open_collection(root / name).digest == collection.digest
    with pytest.raises(InputError, match="placeholders"):
        open_collection(root / "sample_submission.csv")


def write_workbook(path, cells):
    namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    rows = "".join(
        f'<row><c r="{reference}" t="inlineStr"><is><t>{value}</t></is></c></row>'
        if isinstance(value, str)
        else f'<row><c r="{reference}"><v>{value}</v></c></row>'
        for reference, value in cells.items()
    )
    relationship = (
        f'<Relationships><Relationship Id="r" Type="{namespace}/{{}}" Target="{{}}"/>'
        "</Relationships>"
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", relationship.format("officeDocument", "xl/workbook.xml"))
        archive.writestr("xl/_rels/workbook.xml.rels", relationship.format("worksheet", "s.xml"))
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{namespace}"><sheets><sheet name="S" r:id="r"/></sheets>'
            "</workbook>",
        )
        archive.writestr("xl/s.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")


def test_workbook_with_numeric_cells(write_dataset):
    root = write_dataset(["images/007.jpg", "images/8.jpg"], {"~$labels.xlsx": "lock"})
    cells = {"A1": "Pets", "A3": "id", "B3": "label", "A4": 7, "B4": 10, "A5": 8, "B5": 2}
    write_workbook(root / "labels.xlsx", cells)
    assert get_labels(open_collection(root)) == {"007": "10", "8": "2"}
    write_workbook(root / "labels.xlsx", cells | {"XFD1048576": 1})
    with pytest.raises(InputError, match="limit"):
        open_collection(root)
    (root / "labels.xlsx").write_bytes((root / "labels.xlsx").read_bytes()[:300])
    with pytest.raises(InputError, match="Excel workbook"):
        open_collection(root)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("{}/_classes.csv", "filename, Unlabeled, cat, dog\n1.jpg, 0, 1, 0\n2.jpg, 0, 0, 1\n"),
        ("{}/metadata.csv", "file_name,label\n1.jpg,cat\n2.jpg,dog\n"),
        ("{}_labels.csv", "id,label\n1,cat\n2,dog\n"),
    ],
)
def test_one_table_for_each_split(name, text, write_dataset):
    parts = {"train": "train", "valid": "val", "test": "test"}
    images = [f"{split}/{number}.jpg" for split in parts for number in (1, 2)]
    root = write_dataset(images, {name.format(split): text for split in parts})
    assert {item.name: (item.part, item.label) for item in open_collection(root).items} == {
        f"{split}/{number}.jpg": (part, label)
        for split, part in parts.items()
        for number, label in ((1, "cat"), (2, "dog"))
    }


@pytest.mark.parametrize("name", ["credits.csv", "labels.csv"])
def test_two_rows_do_not_replace_class_directories(name, clean_directory, get_records):
    expected = get_records(open_collection(clean_directory))
    (clean_directory / name).write_text("path,label\ndog/0.png,Ann\ndog/1.png,Bo\n")
    collection = open_collection(clean_directory)
    assert get_records(collection) == expected
    assert "cover only 2 of the 12" in collection.notes[0]
    assert "leaves out 2 images" in open_collection(clean_directory / name).notes[0]


def test_a_complete_table_overrides_directories(write_dataset):
    images = ["north/a1.jpg", "north/a2.jpg", "south/a3.jpg", "south/a4.jpg"]
    root = write_dataset(images, {"train.csv": EXPORTS["train.csv"]})
    assert get_labels(open_collection(root)) == LABELS


def test_a_table_labels_the_test_images_beside_class_directories(write_dataset):
    images = ["train/cat/1.jpg", "train/dog/2.jpg", *(f"test/{stem}.jpg" for stem in LABELS)]
    collection = open_collection(write_dataset(images, {"test.csv": EXPORTS["train.csv"]}))
    assert get_labels(collection) == LABELS | {"1": "cat", "2": "dog"}
    assert [item.part for item in collection.items] == ["test"] * 4 + ["train"] * 2
    assert collection.skipped == ()


def test_withheld_test_labels_are_not_a_class(write_dataset):
    images = [*(f"train/{stem}.jpg" for stem in LABELS), "test/b1.jpg", "test/b2.jpg"]
    tables = {"train.csv": EXPORTS["train.csv"], "test.csv": "image_id,label\nb1,-1\nb2,-1\n"}
    assert get_labels(open_collection(write_dataset(images, tables))) == LABELS


def test_a_missing_file_is_not_replaced_by_its_namesake(write_dataset):
    table = "path,label\ncat/1.jpg,cat\ncat/2.jpg,cat\ndog/2.jpg,dog\n"
    root = write_dataset(["cat/1.jpg", "dog/2.jpg"], {"labels.csv": table})
    skipped = open_collection(root / "labels.csv").skipped
    assert dict(skipped) == {"cat/2.jpg": "there is no such file"}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"list.csv": "path,label\npart1/a1.jpg,café".encode("cp1252")}, "CSV UTF-8"),
        ({"a.csv": "id,x,y\n" + "a2,1,0\n" * 4 + "a2,0,n/a"}, "line 6: the column y contains"),
        ({"a.csv": "id,label\na2,1\npart1/a1,1.0\n"}, "1.0 differs only"),
        ({"a.csv": "id,kind,site\na2,cat,north\n"}, "columns are id, kind, site"),
        ({"labels.csv": "id,label\na1,cat\n"}, "line 2: a1 matches both"),
        ({"a.csv": "id,label\na2,cat\n", "b.csv": "id,label\na2,dog\n"}, "different labels"),
    ],
)
def test_an_unusable_table_in_a_directory_names_the_cause(tables, message, write_dataset):
    with pytest.raises(InputError, match=message):
        open_collection(write_dataset(["part1/a1.jpg", "part2/a1.jpg", "part2/a2.jpg"], tables))


@pytest.mark.parametrize(
    "cell",
    ["cat dog", "cat|dog", "cat; dog", '"cat, dog"', "\"['cat', 'dog']\""],
)
def test_several_labels_in_a_cell(cell, write_dataset):
    table = f"id,label\na1,cat\na2,dog\na3,{cell}\n"
    collection = open_collection(write_dataset(["a1.jpg", "a2.jpg", "a3.jpg"], {"a.csv": table}))
    assert [list(item.tags.values()) for item in collection.items] == [[1, -1], [-1, 1], [1, 1]]
    assert "a.csv, line 4" in collection.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["bear", "polar bear", "brown bear"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus"],
        [f"{plant} {state}" for plant in ("apple", "corn", "grape") for state in ("rust", "rot")],
    ],
)
def test_class_names_of_several_words_stay_whole(cells):
    assert parse_label_cells(cells) == {cell: (cell,) for cell in cells}


def test_mutated_workbook_gives_a_result_or_an_input_error(write_dataset):
    path = write_dataset(["1.jpg"], {}) / "labels.xlsx"
    write_workbook(path, {"A1": "id", "B1": "label", "A2": 1, "B2": "cat"})
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    generator, success_count = random.Random(0), 0
    for _ in range(100):
        name = generator.choice(list(members))
        index = generator.randrange(len(members[name]))
        fragment = generator.choice([b"", b"<", b'"', b"0", b"ZZZZ", b"9" * 12, b"\xff"])
        mutated = members[name][:index] + fragment + members[name][index + 1 :]
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in (members | {name: mutated}).items():
                archive.writestr(member, content)
        with suppress(InputError):
            success_count += len(open_collection(path).items)
    assert 0 < success_count < 100


def test_label_studio_upload_names_match_the_original_files(write_dataset):
    table = format_rows("image,choice\n", "/data/upload/1/0a1b2c3d-my_ID_1.jpg,LABEL")
    root = write_dataset([f"images/my {stem} (1).jpg" for stem in LABELS], {"export.csv": table})
    assert get_labels(open_collection(root)) == {f"my {k} (1)": v for k, v in LABELS.items()}


def test_identical_files_in_two_directories_are_not_ambiguous(write_dataset):
    tables = {"labels.csv": format_rows("id,label\n", "ID,LABEL")}
    root = write_dataset([f"part_1/{stem}.jpg" for stem in LABELS], tables)
    shutil.copytree(root / "part_1", root / "part_2")
    assert [item.label for item in open_collection(root).items] == list(LABELS.values())


def test_placeholder_in_the_test_rows_of_one_table_is_not_a_class(write_dataset):
    table = "path,label,split\na1,0,train\na2,1,train\na3,-1,test\na4,-1,test"
    root = write_dataset([f"{stem}.jpg" for stem in LABELS], {"metadata.csv": table})
    assert get_labels(open_collection(root)) == {"a1": "0", "a2": "1"}


def test_continuous_targets_are_refused(write_dataset):
    tables = {"train.csv": format_rows("id,target\n", "ID,NUMBER.25")}
    with pytest.raises(InputError, match="continuous values"):
        open_collection(write_dataset([f"{stem}.jpg" for stem in LABELS], tables))


def test_unused_column_beside_class_directories_is_noted(write_dataset):
    images = [f"train/{index // 2}/{stem}.jpg" for index, stem in enumerate(LABELS)]
    root = write_dataset(images, {"train.csv": format_rows("id,landmark_id\n", "ID,LABEL")})
    assert "landmark_id of train.csv was not used" in open_collection(root).notes[0]


@pytest.mark.parametrize("name", ["metadata.parquet", "labels.xls", "data.yaml"])
def test_unsupported_label_format_is_named(name, write_dataset):
    with pytest.raises(InputError, match=f"{name} is not supported"):
        open_collection(write_dataset([], {name: "x"}))
    notes = open_collection(write_dataset(["1.jpg"], {name: "x"})).notes
    assert f"{name} is not supported" in notes[-1]
