"""How a collection was read, for the command line and the Images page."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from vizbow.data.collection import Collection, get_classes
from vizbow.data.diagnostics import (
    describe_untested_classes,
    describe_untrained_classes,
    find_untested_classes,
)
from vizbow.data.formatting import format_count, format_examples
from vizbow.data.splits import Split, has_given_split

_MAX_CLASSES_SHOWN = 20
_MAX_PATHS_SHOWN = 3


@dataclass(frozen=True)
class Summary:
    """Plain-text descriptions of a collection."""

    layout: str
    classes: str
    split: str
    left_out: tuple[str, ...]
    """One line for each reason, with the most frequent first."""
    notes: tuple[str, ...]


def summarize_collection(
    collection: Collection, split: Split | None, seed: int, fold: int = 0
) -> Summary:
    """Describe the layout, the classes, the split and the omitted files of `collection`.

    Parameters
    ----------
    split
        The split in use, or None if every image trains.
    seed
        The seed that drew the split, if the data has none.
    fold
        The `fold` that `collection` was opened with.
    """
    notes = collection.notes
    if split is not None:
        tested = {name for item in split.test for name in get_classes(item)}
        reported = find_untested_classes(collection.items)
        untested = [name for name in collection.classes if name not in tested | reported]
        notes += describe_untested_classes(untested)
        if not has_given_split(collection):
            notes += tuple(describe_untrained_classes(split.train, collection.items))
    return Summary(
        f"{format_count(len(collection.items), 'image')}, {collection.layout or 'as given'}",
        _describe_classes(collection),
        _describe_split(collection, split, seed, fold),
        _describe_left_out(collection),
        notes,
    )


def _describe_classes(collection: Collection) -> str:
    counts = Counter(name for item in collection.items for name in get_classes(item))
    classes = [f"{name} ({counts[name]:,})" for name in collection.classes]
    description = format_examples(classes, ", ", _MAX_CLASSES_SHOWN) or "none"
    return description + ("; an image may have several" if collection.multi_label else "")


def _describe_split(collection: Collection, split: Split | None, seed: int, fold: int) -> str:
    if split is None:
        return "none in the data, so every image trains"
    sizes = ", ".join(
        f"{len(items):,} {name}"
        for name, items in zip(("training", "validation", "test"), split, strict=True)
        if items
    )
    if not has_given_split(collection):
        return f"{sizes}; drawn with seed {seed}"
    if fold >= collection.fold_count:
        return f"{sizes}; drawn in the sizes of the data's own split"
    has_test_part = any(item.part == "test" for item in collection.items)
    return f"{sizes}; given by the data" + (
        "" if has_test_part else ", tested on its validation set"
    )


def _describe_left_out(collection: Collection) -> tuple[str, ...]:
    paths_by_reason = defaultdict(list)
    for path, reason in collection.skipped:
        paths_by_reason[reason].append(path)
    return tuple(
        f"{format_count(len(paths), 'file')} ({reason}): "
        + format_examples(paths, ", ", _MAX_PATHS_SHOWN)
        for reason, paths in sorted(paths_by_reason.items(), key=lambda pair: -len(pair[1]))
    )
