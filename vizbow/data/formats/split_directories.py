"""Distinguishes split directories from classes that have similar names, such as `train`."""

from collections import defaultdict

from vizbow.data.formats.file_tree import Directory
from vizbow.data.formats.names import (
    Role,
    SplitName,
    get_specific_words,
    is_generic_name,
    parse_split_name,
)

_ALSO_CLASS_NAMES = frozenset(
    {"train", "training", "valid", "dev", "development", "extra", "unknown", "unseen", "submission"}
)
_VEHICLES = frozenset(
    {"aeroplane", "airplane", "bicycle", "bike", "boat", "bus", "car", "helicopter", "metro"}
    | {"motorbike", "motorcycle", "plane", "ship", "subway", "taxi", "tram", "truck", "van"}
)


def find_split_directories(parent: Directory) -> dict[Directory, SplitName]:
    """Return the children of `parent` that are splits, judged by name, content and siblings."""
    names = {child: name for child in parent.children if (name := parse_split_name(child.name))}
    if not names:
        return {}
    roles_by_qualifier = defaultdict[str, set[Role]](set)
    for name in names.values():
        roles_by_qualifier[name.qualifier].add(name.role)
    has_only_split_names = all(
        child in names or is_generic_name(child.name) for child in parent.children
    )
    has_class_directories = any(map(contains_classes, names))
    # cars_train is a split beside cars_test. train_station is not one beside test_tube.
    candidates = {
        child: name
        for child, name in names.items()
        if not name.qualifier
        or len(roles_by_qualifier[name.qualifier]) > 1
        or (has_only_split_names and has_class_directories)
    }
    others = [
        child
        for child in parent.children
        if child not in candidates and not is_generic_name(child.name)
    ]
    roles = {name.role for name in candidates.values()} - {"unlabeled"}
    has_vehicles = any(
        word.removesuffix("s") in _VEHICLES or word in ("bus", "buses")
        for child in others
        for word in get_specific_words(child.name)
    )
    nested_roles = {name.role for child, name in candidates.items() if child.children}
    if not others or (len(roles) > 1 and len(nested_roles) > has_vehicles):
        return candidates
    if not has_vehicles and (
        (len(roles) > 1 and len(others) == 1)
        or any(name.role == "train" and contains_classes(c) for c, name in candidates.items())
    ):
        return candidates

    # The other directories are classes. A lone class needs its sibling: control and test.
    other_names = {child.name for child in others}
    unambiguous = {
        child: name
        for child, name in candidates.items()
        if name.qualifier
        or child.child_names & other_names
        or _ALSO_CLASS_NAMES.isdisjoint(get_specific_words(child.name))
    }
    if len(others) + len(candidates) - len(unambiguous) > 1:
        return unambiguous
    return {
        child: name
        for child, name in unambiguous.items()
        if name.role == "unlabeled" or name.qualifier or child.children
    }


def contains_classes(directory: Directory) -> bool:
    """Return whether the images of `directory` are in several subdirectories, at any depth."""
    return len(get_class_names(directory)) > 1


def get_class_names(directory: Directory) -> frozenset[str]:
    """Return the names of the subdirectories of `directory`, below any wrappers."""
    return skip_wrappers(directory).child_names


def skip_wrappers(directory: Directory) -> Directory:
    """Return the first directory from `directory` down that has no child or several."""
    while len(directory.children) == 1:
        directory = directory.children[0]
    return directory
