"""Training, validation and test splits, and cross-validation folds.

A split depends on the seed and the pixels alone, down to the order within each part. So renaming
files or classes, or listing them in another order, changes no result.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from vizbow.data.collection import (
    Collection,
    Item,
    Part,
    compute_digest,
    drop_unlabelled,
    get_classes,
)
from vizbow.data.duplicates import group_fingerprints
from vizbow.errors import InputError

type _Group = list[Item]
"""Items that show the same picture, and so belong to one part."""

_PARTS: tuple[Part, ...] = ("train", "val", "test")


class Split(NamedTuple):
    """The items of each part, sorted by content."""

    train: tuple[Item, ...]
    val: tuple[Item, ...]
    test: tuple[Item, ...]


def has_given_split(collection: Collection) -> bool:
    """Return whether the data defines its training and held-out images."""
    parts = {item.part for item in collection.items}
    return "train" in parts and len(parts) > 1


def split_collection(
    collection: Collection,
    seed: int = 0,
    train_per_class: int | None = None,
    *,
    group_near_duplicates: bool = True,
) -> Split:
    """Return the predefined split, or else draw half of each class for training.

    If a predefined split has no test images, its validation images are the test images.
    A class of one image is used for training only. In a partly labelled collection, the
    unlabelled images are in no part.

    Parameters
    ----------
    seed
        Determines which images are drawn.
    train_per_class
        The number of training images to draw from each class.
    group_near_duplicates
        If False, only identical pixels stay together, as in runs stored by version 1.
    """
    if train_per_class is not None and train_per_class < 1:
        raise InputError(f"train_per_class must be at least 1, not {train_per_class}.")
    if not group_near_duplicates:
        collection = restore_ungrouped_fold(collection)
    collection = drop_unlabelled(collection)

    def draw_items(
        items: Sequence[Item], *, needs_test_image: bool
    ) -> tuple[list[Item], list[Item]]:
        groups = group_fingerprints(collection.items) if group_near_duplicates else {}
        return _draw_per_class(
            items, groups, seed, train_per_class, needs_test_image=needs_test_image
        )

    if not has_given_split(collection):
        train, test = draw_items(collection.items, needs_test_image=True)
        return Split(sort_by_content(train), (), sort_by_content(test))
    train, val, test = ([i for i in collection.items if i.part == part] for part in _PARTS)
    if train_per_class:
        train, _ = draw_items(train, needs_test_image=False)
    return Split(
        sort_by_content(train), sort_by_content(val if test else ()), sort_by_content(test or val)
    )


def merge_validation_images(collection: Collection) -> Collection:
    """Move the validation images to training, unless they stand in for missing test images."""
    if not any(item.part == "test" for item in collection.items):
        return collection
    items = (replace(i, part="train") if i.part == "val" else i for i in collection.items)
    return replace(collection, items=tuple(items))


def select_fold(collection: Collection, fold: int) -> Collection:
    """Draw a split with the same class counts if `fold` exceeds the predefined splits."""
    if fold < collection.fold_count:
        return collection
    if not has_given_split(collection):
        note = "This data brings no splits to choose from. The seed draws its split."
        return replace(collection, notes=(*collection.notes, note))
    parts = _draw_parts(collection.items, group_fingerprints(collection.items), fold)
    ungrouped_parts = _draw_parts(collection.items, {}, fold)
    note = (
        f"This data brings no split {fold + 1}, so one was drawn at random, with as many images "
        "of each class in each part as its own split has."
    )
    return replace(
        _assign_parts(collection, parts),
        notes=(*collection.notes, note),
        ungrouped_parts=() if ungrouped_parts == parts else ungrouped_parts,
    )


def restore_ungrouped_fold(collection: Collection) -> Collection:
    """Return the collection with the fold that version 1 drew, and so with its `digest`."""
    parts = collection.ungrouped_parts
    return _assign_parts(collection, parts) if parts else collection


def _assign_parts(collection: Collection, parts: Sequence[Part | None]) -> Collection:
    items = (replace(item, part=part) for item, part in zip(collection.items, parts, strict=True))
    return replace(collection, items=tuple(items), ungrouped_parts=())


def _draw_parts(items: Sequence[Item], groups: Mapping[str, str], fold: int) -> tuple[Part, ...]:
    """Draw a part for each item, preserving the count of each class in each part."""
    strata = _assign_strata(items)
    capacity = Counter((strata[item], item.part) for item in items)
    parts: dict[str, Part] = {}
    # The largest groups go first, while every part still has capacity for them.
    for copies in sorted(_shuffle_groups(items, groups, f"fold {fold}"), key=len, reverse=True):
        name = strata[copies[0]]
        part = max(_PARTS, key=lambda part: min(capacity[name, part], len(copies)))
        capacity.subtract((strata[item], part) for item in copies)
        parts |= {item.fingerprint: part for item in copies}
    return tuple(parts[item.fingerprint] for item in items)


def create_folds(
    items: Sequence[Item], count: int, seed: int = 0, groups: Mapping[str, str] | None = None
) -> list[Split]:
    """Create `count` stratified folds. Each item is in `test` once, and `val` is empty.

    `groups` is the result of `group_fingerprints(items)`, if the caller has it.
    """
    strata, groups_by_class = _assign_strata(items), defaultdict(list)
    for copies in _shuffle_groups(items, groups or group_fingerprints(items), seed):
        groups_by_class[strata[copies[0]]].append(copies)
    ordered_groups = list(chain.from_iterable(groups_by_class.values()))
    if not 2 <= count <= len(ordered_groups):
        raise InputError(
            f"{len(ordered_groups)} different images cannot be divided into {count} folds."
        )
    return [
        Split(
            sort_by_content(
                item
                for index, copies in enumerate(ordered_groups)
                if index % count != fold
                for item in copies
            ),
            (),
            sort_by_content(item for copies in ordered_groups[fold::count] for item in copies),
        )
        for fold in range(count)
    ]


def sort_by_content(items: Iterable[Item]) -> tuple[Item, ...]:
    """Sort `items` by fingerprint, so that their names do not affect the order."""
    return tuple(sorted(items, key=lambda item: (item.fingerprint, item.box or (), item.name)))


def _draw_per_class(
    items: Sequence[Item],
    groups: Mapping[str, str],
    seed: int,
    per_class: int | None,
    *,
    needs_test_image: bool,
) -> tuple[list[Item], list[Item]]:
    """Return `per_class` items of each class, or the larger half, and the remainder."""
    strata = _assign_strata(items)
    capacity = {}
    for name, size in Counter(strata.values()).items():
        if per_class and name is not None and size < per_class + needs_test_image:
            raise InputError(
                f"The class {name} has {size} {'' if needs_test_image else 'training '}"
                f"image{'s' * (size > 1)}: too few to train on {per_class}"
                f"{' and test on the rest' if needs_test_image else ''}."
            )
        capacity[name] = per_class or (size + 1) // 2
    drawn: list[Item] = []
    remainder: list[Item] = []
    drawn_counts = Counter[str | None]()
    for copies in _shuffle_groups(items, groups, seed):
        counts = Counter(strata[item] for item in copies)
        if all(
            not drawn_counts[name] or drawn_counts[name] + n <= capacity[name]
            for name, n in counts.items()
        ):
            drawn += copies
            drawn_counts += counts
        else:
            remainder += copies
    return drawn, remainder


def _shuffle_groups(
    items: Sequence[Item], groups: Mapping[str, str], seed: int | str
) -> list[_Group]:
    """The groups of copies in seeded order. A fingerprint absent from `groups` is its own group."""
    copies = defaultdict(list)
    for item in sort_by_content(items):
        group = groups.get(item.fingerprint, item.fingerprint)
        copies[compute_digest(f"{seed} {group}".encode())].append(item)
    return [copies[key] for key in sorted(copies)]


def _assign_strata(items: Sequence[Item]) -> dict[Item, str | None]:
    """Map each item to its class, or to the rarest one if it has several."""
    sizes = Counter(name for item in items for name in get_classes(item))
    return {item: min(get_classes(item), key=sizes.__getitem__, default=None) for item in items}
