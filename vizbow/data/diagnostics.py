"""Notes on classes that are untrained, untested or small."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from vizbow.data.class_names import sort_class_names
from vizbow.data.collection import Item, get_classes
from vizbow.data.duplicates import group_fingerprints
from vizbow.data.formatting import format_examples

_SMALL_CLASS_SIZE = 10


def describe_classes(items: Sequence[Item]) -> tuple[str, ...]:
    """Return the notes on the classes of `items`."""
    return (
        *describe_untrained_classes([item for item in items if item.part == "train"], items),
        *describe_untested_classes(find_untested_classes(items)),
        *_describe_small_classes(items),
    )


def find_untested_classes(items: Sequence[Item]) -> set[str]:
    """Return the classes that have no test image under any seed."""
    parts = {item.part for item in items}
    if "train" not in parts or len(parts) == 1:
        # The first group of near-duplicates that is drawn from a class always trains.
        roots = group_fingerprints(items)
        groups = {(name, roots[item.fingerprint]) for item in items for name in get_classes(item)}
        return {name for name, count in Counter(name for name, _ in groups).items() if count == 1}
    test_part = "test" if "test" in parts else "val"
    classes = {name for item in items for name in get_classes(item)}
    return classes.difference(*(get_classes(item) for item in items if item.part == test_part))


def describe_untested_classes(names: Iterable[str]) -> tuple[str, ...]:
    """Return the note on classes without a test image, or no note if `names` is empty."""
    if examples := format_examples(sort_class_names(names)):
        return (
            f"These classes have no test image, so the score says nothing of them: {examples}.",
        )
    return ()


def describe_untrained_classes(train: Sequence[Item], items: Sequence[Item]) -> Iterator[str]:
    """Yield a note on the classes of `items` that are absent from a non-empty `train`."""
    trained = {item.label for item in train}
    untrained = sort_class_names(i.label for i in items if i.label and i.label not in trained)
    if trained and untrained:
        yield f"These classes have no training images: {format_examples(untrained)}."


def _describe_small_classes(items: Sequence[Item]) -> Iterator[str]:
    sizes = Counter(item.label for item in items if item.label is not None)
    threshold = min(_SMALL_CLASS_SIZE, max(sizes.values(), default=0) / 3)
    if small := [f"{n} ({sizes[n]})" for n in sort_class_names(sizes) if sizes[n] < threshold]:
        yield (
            f"These classes have far fewer images than others: {format_examples(small)}. Every "
            "class counts equally, so they can attract mistakes. More images of them would help "
            "most."
        )
