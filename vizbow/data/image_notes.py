"""Collection notes that depend on the image files' content."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from vizbow.data.collection import Collection, Item
from vizbow.data.duplicates import group_fingerprints
from vizbow.data.formatting import format_count, format_examples
from vizbow.data.splits import has_given_split


def describe_duplicates(collection: Collection) -> Iterator[str]:
    """Yield notes on the near-duplicates: their count, and those across parts or classes."""
    roots = group_fingerprints(collection.items)
    copies = defaultdict(list)
    for item in collection.items:
        copies[roots[item.fingerprint], item.box].append(item)
    groups = [group for group in copies.values() if len(group) > 1]
    if not groups:
        return
    if not has_given_split(collection):
        yield (
            f"{sum(map(len, groups)):,} images are duplicates or near-duplicates of "
            f"{format_count(len(groups), 'picture')}. Each group stays on one side of the split: "
            f"{format_examples([f'{group[0].name} = {group[1].name}' for group in groups])}."
        )
    elif conflicts := _find_conflicts(groups, lambda item: item.part):
        yield (
            "Duplicate or near-duplicate images are in different parts of the split, which can "
            f"inflate the score ({format_count(len(conflicts), 'picture')}): "
            f"{format_examples(conflicts)}."
        )
    if conflicts := _find_conflicts(groups, lambda item: item.label):
        yield (
            "Duplicate or near-duplicate images are in different classes "
            f"({format_count(len(conflicts), 'picture')}): {format_examples(conflicts)}."
        )


def describe_ignored_pages(names: Sequence[str]) -> Iterator[str]:
    """Yield a note on the multi-page TIFF files `names`, if there are any."""
    if names:
        yield (
            f"Pages after the first were ignored in {format_count(len(names), 'TIFF file')}: "
            f"{format_examples(names)}. To use another page or channel, save it as its own image."
        )


def _find_conflicts(
    groups: Iterable[Sequence[Item]], get_value: Callable[[Item], Hashable]
) -> list[str]:
    """For each group with several values, the name of one item for each value."""
    names_by_value = ({get_value(item): item.name for item in group} for group in groups)
    return [" = ".join(names.values()) for names in names_by_value if len(names) > 1]
