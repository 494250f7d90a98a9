from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from vizbow.data.collection import Collection, Item
from vizbow.data.splits import create_folds, select_fold, split_collection
from vizbow.errors import InputError


def create_item(index, label, part=None, image_id=None):
    fingerprint = str(index if image_id is None else image_id)
    return Item(f"{index}.png", str(index), (1, 1), label, part, fingerprint=fingerprint)


def split_items(items, *arguments):
    return split_collection(Collection("", "", tuple(items)), *arguments)


def count_labels(items):
    return Counter(item.label for item in items)


ITEMS = [create_item(index, label) for index, label in enumerate("a" * 10 + "b" * 7 + "c")]


def test_half_of_each_class_trains():
    train, val, test = split_items(ITEMS, 3)
    assert (count_labels(train), val, count_labels(test)) == (
        {"a": 5, "b": 4, "c": 1},
        (),
        {"a": 5, "b": 3},
    )
    assert {*train, *test} == set(ITEMS)


def test_split_depends_only_on_seed_and_pixels():
    def get_fingerprints(items, seed):
        return [[item.fingerprint for item in part] for part in split_items(items, seed)]

    names = {"a": "z", "b": "y", "c": "x"}
    renamed = [replace(i, name=str(n), label=names[i.label]) for n, i in enumerate(ITEMS[::-1])]
    assert get_fingerprints(renamed, 1) == get_fingerprints(ITEMS, 1) != get_fingerprints(ITEMS, 2)


def test_train_per_class():
    train, _, test = split_items(ITEMS[:-1], 0, 6)
    assert (count_labels(train), count_labels(test)) == ({"a": 6, "b": 6}, {"a": 4, "b": 1})
    assert set(split_items(ITEMS[:-1], 0, 2).train) < set(train)
    with pytest.raises(InputError, match="class b has 7 images"):
        split_items(ITEMS[:-1], 0, 7)


@pytest.mark.parametrize("seed", range(10))
def test_copies_stay_on_one_side(seed):
    rng = np.random.default_rng(seed)
    items = [create_item(n, "abc"[rng.integers(3)], image_id=rng.integers(30)) for n in range(60)]
    for train, _, test in (
        split_items(items, seed),
        split_items(items, seed, 3),
        *create_folds(items, 4, seed),
    ):
        assert not {i.fingerprint for i in train} & {i.fingerprint for i in test}
        assert sorted(train + test, key=items.index) == items
        assert test


def test_a_given_split_is_kept_and_only_its_training_part_is_drawn_from():
    items = [create_item(n, "a", ("train", "val", "test")[n % 3]) for n in range(12)]
    parts = split_items(items, 5, 2)
    assert [[i.part for i in part] for part in parts] == [["train"] * 2, ["val"] * 4, ["test"] * 4]


def test_validation_part_replaces_missing_test_part():
    train, val, test = split_items([create_item(0, "a", "train"), create_item(1, "a", "val")])
    assert ([i.part for i in train], val, [i.part for i in test]) == (["train"], (), ["val"])


def test_a_fold_that_the_data_lacks_is_drawn_with_the_same_sizes():
    parts = ("train", "train", "val", "test")
    items = [create_item(n, "ab"[n >= 24], parts[n % 4], image_id=max(n, 3)) for n in range(40)]
    presplit = Collection("", "", tuple(items))
    assert select_fold(presplit, 0) is presplit
    second, third = select_fold(presplit, 1), select_fold(presplit, 2)
    assert presplit.items != second.items != third.items
    assert Counter((i.label, i.part) for i in second.items) == Counter(
        (i.label, i.part) for i in items
    )
    assert len({i.part for i in second.items[:4]}) == 1
    assert "no split 2" in second.notes[0]
    assert select_fold(Collection("", "", tuple(ITEMS)), 1).items == tuple(ITEMS)


def test_folds_hold_each_item_out_once_and_are_stratified():
    held_out = [fold.test for fold in create_folds(ITEMS, 3, 0)]
    assert Counter(item for test in held_out for item in test) == Counter(ITEMS)
    assert sorted(count_labels(test)["a"] for test in held_out) == [3, 3, 4]
    assert sorted(count_labels(test)["b"] for test in held_out) == [2, 2, 3]
    with pytest.raises(InputError, match="folds"):
        create_folds(ITEMS[:2], 3, 0)


def test_a_rare_tag_is_spread_over_the_folds():
    tags = [frozendict(common=1, rare=1 if n < 3 else -1) for n in range(30)]
    items = [replace(create_item(n, None), tags=tags[n]) for n in range(30)]
    for seed in range(5):
        assert [sum(i.tags["rare"] == 1 for i in f.test) for f in create_folds(items, 3, seed)] == [
            1
        ] * 3
