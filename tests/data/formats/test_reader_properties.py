"""Mutated input gives a listing or an InputError, and never another exception."""

import io
import random
from contextlib import suppress

import numpy as np
import pytest
import scipy.io

from vizbow.data.formats.directory import list_directory
from vizbow.data.formats.label_table import list_table
from vizbow.errors import InputError

FRAGMENTS = [
    *(bytes([byte]) for byte in b'\0\xff\n\r",;|[]{}<>/\\ -0'),
    *(
        b"9" * 5000,
        b"../",
        b"null",
        b"[[]]",
        b"\\ud800",
        b"\\u0000",
        b"1e999",
        b"label",
        b"[" * 999,
    ),
]
BOX = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
ANNOTATION = f"<annotation><object><name>cat</name>{BOX}</object></annotation>"
DATASETS = {
    "csv": {"labels.csv": "path,label,split\nJPEGImages/1.jpg,a b,train\n2,b,test\n"},
    "one-hot": {"_classes.csv": "filename,a,b\n1.jpg,1,0\n2.jpg,1,1\n"},
    "jsonl": {"metadata.jsonl": '{"file_name": "1.jpg", "label": "a"}\n{"id": 2, "label": [1]}'},
    "json": {
        "tasks.json": '[{"data": {"image": "/data/upload/1.jpg"}, '
        '"annotations": [{"result": [{"value": {"choices": ["a"]}}]}]}]'
    },
    "voc main": {"ImageSets/Main/a_train.txt": "1 1\n2 -1\n"},
    "voc action": {"ImageSets/Action/a_train.txt": "1 1 1\n", "Annotations/1.xml": ANNOTATION},
    "voc annotations": {"Annotations/1.xml": ANNOTATION},
}


def mutate_bytes(content, generator):
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(content) + 1)
        end = start + generator.choice([0, 0, 1, 3, 10, len(content)])
        content = content[:start] + generator.choice([b"", *FRAGMENTS]) + content[end:]
    return content


def count_successes(root, files, iteration_count):
    generator, success_count = random.Random(0), 0
    for _ in range(iteration_count):
        mutated_name = generator.choice(list(files))
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            mutated = mutate_bytes(content, generator) if name == mutated_name else content
            (root / name).write_bytes(mutated)
        with suppress(InputError):
            list_directory(root, 0, root)
            success_count += 1
        if mutated_name.endswith((".csv", ".json", ".jsonl")):
            with suppress(InputError):
                list_table(root / mutated_name, None)
    return success_count


@pytest.mark.parametrize("name", DATASETS)
def test_mutated_text_files(name, tmp_path, save_image):
    for number in (1, 2):
        save_image(tmp_path / f"JPEGImages/{number}.jpg", number)
    files = {path: text.encode() for path, text in DATASETS[name].items()}
    assert count_successes(tmp_path, files, 150) > 0


def test_mutated_flowers_splits(tmp_path):
    (tmp_path / "jpg").mkdir()
    content = io.BytesIO()
    splits = {key: np.array([[n + 1]], np.uint16) for n, key in enumerate(["trn1", "val1", "tst1"])}
    scipy.io.savemat(content, splits, do_compression=True)
    assert count_successes(tmp_path, {"datasplits.mat": content.getvalue()}, 40) < 40


def test_random_trees_account_for_every_image_once(tmp_path):
    names = ["train", "test", "val2017", "images", "masks", "bus", "cat", "a_train", "pred", "1"]
    generator = random.Random(0)
    for index in range(150):
        root = tmp_path / str(index)
        for _ in range(generator.randint(1, 8)):
            directory = root.joinpath(*generator.choices(names, k=generator.randint(0, 3)))
            directory.mkdir(parents=True, exist_ok=True)
            (directory / generator.choice(["1.jpg", "1_mask.png", "cat.2.jpg"])).touch()
        with suppress(InputError):
            listing = list_directory(root, 0, None)
            listed = [entry.name for entry in listing.entries] + [s.path for s in listing.skipped]
            assert len(listed) == len(set(listed)) == len(list(root.rglob("*.*g")))
