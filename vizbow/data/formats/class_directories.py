"""Labels and parts from the names of directories, or else from the names of files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vizbow.data.collection import NO_CLASSES_REMEDY, Part, Skipped
from vizbow.data.formats.file_tree import Directory, File, have_same_content
from vizbow.data.formats.listing import PART_NAMES, Entry, Listing
from vizbow.data.formats.names import SplitName, is_generic_name, parse_split_name, resolve_part
from vizbow.data.formats.repeated_classes import find_repeated_classes
from vizbow.data.formats.split_directories import (
    contains_classes,
    find_split_directories,
    get_class_names,
)
from vizbow.data.formatting import format_examples
from vizbow.errors import InputError

_LABELED_STEM = re.compile(r"([^\W\d_]\D*?|[^\W\d_]+\d+(?=__))[-_. (]*\d+\)?")
"""A label and a number, as in cat.12 or obj3__45."""
_CAMERA_PREFIX = re.compile(r"_?(dsc\w?|dji|gopr|pxl|mg|p|frame|scan|screenshot)", re.IGNORECASE)
_NO_CLASS = "it is not in a class directory"
_NO_SPLIT = "it is not in a train, val or test directory"


def list_class_directories(root: Directory) -> Listing:
    """Label each file by its class directory, and assign it the part of its split directory.

    Split directories may be above the classes or inside them. Without class directories, the
    entries have no labels, unless the file names in a split directory contain them.
    """
    reader = _TreeReader()
    if root.children:
        reader.read_directory(root, None)
    listing = reader.listing
    if not any(entry.label for entry in listing.entries):
        return _list_without_class_directories(root, reader.unlabeled_parts)
    if len({entry.label for entry in listing.entries}) == 1:
        listing.notes += _describe_file_name_classes(root)
    has_parts = any(entry.part for entry in listing.entries)
    listing.layout = "class directories" + (" and split directories" if has_parts else "")
    if merged := reader.merged_classes:
        examples = [f"{label} ({format_examples(sorted(merged[label]), ', ')})" for label in merged]
        listing.notes.append(
            f"Subdirectories were merged into their class: {format_examples(examples)}. To use "
            "them as classes, move them up one level."
        )
    return listing


class _TreeReader:
    """Descends through wrapper and split directories to the classes."""

    def __init__(self) -> None:
        self.listing = Listing()
        self.merged_classes = defaultdict[str, set[str]](set)
        self.unlabeled_parts: dict[File, Part] = {}

    def read_directory(
        self, directory: Directory, part: Part | None, known_classes: frozenset[str] = frozenset()
    ) -> None:
        self._skip(directory.files, _NO_CLASS)
        if part:
            self.unlabeled_parts.update(dict.fromkeys(directory.files, part))
        has_known_classes = directory.children and directory.child_names <= known_classes
        if has_known_classes and not any(map(_is_unlabeled, directory.children)):
            self._read_classes(directory.subdirectories, part)
        elif inner := _find_inner_dataset(directory, is_in_split=part is not None):
            for child in directory.children:
                if child is not inner:
                    self._skip(child.iterate_files(), f"it is outside {inner.name}/")
            self.read_directory(inner, part, known_classes)
        elif splits := find_split_directories(directory):
            self._read_splits(directory, splits, part)
        elif class_directories := find_repeated_classes(directory):
            self._read_repeated_classes(directory, class_directories, part)
        else:
            self._read_classes(directory.subdirectories, part)

    def _read_splits(
        self, parent: Directory, splits: dict[Directory, SplitName], outer_part: Part | None
    ) -> None:
        roles = {name.role for name in splits.values()}
        parts = {child: resolve_part(name.role, roles) for child, name in splits.items()}
        others = [child for child in parent.children if child not in splits]
        known_classes = frozenset[str]().union(*map(get_class_names, splits))
        if "train" in parts.values():
            for child in others:
                self._skip(child.iterate_files(), _NO_SPLIT)
        elif len(others) == 1 and (
            is_generic_name(others[0].name)
            or (len(known_classes) > 1 and known_classes <= get_class_names(others[0]))
        ):
            self.read_directory(others[0], outer_part or "train", known_classes)
        else:
            is_held_out = any(child.children for child in splits if parts[child])
            self._read_classes(others, outer_part or ("train" if is_held_out else None))
            known_classes |= {child.name for child in others}

        qualifiers = {name.qualifier for child, name in splits.items() if parts[child] == "train"}
        has_class_qualifiers = len(qualifiers - {""}) > 1 and not known_classes
        # train_augmented beside train is another version of the same images.
        exact_parts = {PART_NAMES.get(child.name.lower()) for child in splits if child.children}
        for child, part in parts.items():
            if part is None or (part in exact_parts and child.name.lower() not in PART_NAMES):
                self._skip(child.iterate_files(), f"{child.name}/ is not a class or a used split")
            elif has_class_qualifiers:
                self._add(child.iterate_files(), splits[child].qualifier, part)
            else:
                is_held_out = outer_part in ("val", "test")
                self.read_directory(child, outer_part if is_held_out else part, known_classes)

    def _read_classes(self, directories: Sequence[Directory], part: Part | None) -> None:
        splits_by_class = {child: find_split_directories(child) for child in directories}
        has_inner_splits = part is None and all(
            len(splits) == len(child.children) and not child.has_direct_images
            for child, splits in splits_by_class.items()
        )
        roles = {name.role for splits in splits_by_class.values() for name in splits.values()}
        for directory, splits in splits_by_class.items():
            if has_inner_splits and splits:
                for child, name in splits.items():
                    if inner_part := resolve_part(name.role, roles):
                        self._add(child.iterate_files(), directory.name, inner_part)
                    else:
                        self._skip(child.iterate_files(), f"{child.name}/ is not a used split")
                continue
            self._add(directory.iterate_files(), directory.name, part)
            if len(directory.children) + directory.has_direct_images > 1:
                self.merged_classes[directory.name] |= directory.child_names
            elif contains_classes(directory):
                self.merged_classes[directory.name] |= get_class_names(directory)

    def _read_repeated_classes(
        self, parent: Directory, directories: Sequence[Directory], part: Part | None
    ) -> None:
        """Pool the `directories` of each class, without the identical files of the same name."""
        unused_files = dict.fromkeys(parent.iterate_files())
        retained_files = defaultdict[tuple[str, str], list[File]](list)
        for directory in directories:
            for file in directory.iterate_files():
                del unused_files[file]
                same_name_files = retained_files[directory.name, file.path.name]
                if any(have_same_content(file.path, other.path) for other in same_name_files):
                    self._skip([file], "it is a second copy of a file in its class")
                else:
                    same_name_files.append(file)
                    self._add([file], directory.name, part)
        self._skip((file for file in unused_files if file not in parent.files), _NO_CLASS)

    def _add(self, files: Iterable[File], label: str, part: Part | None) -> None:
        self.listing.entries += [Entry(file.name, file.path, label, part) for file in files]

    def _skip(self, files: Iterable[File], reason: str) -> None:
        self.listing.skipped += [Skipped(file.name, reason) for file in files if file.is_image]


def _find_inner_dataset(directory: Directory, *, is_in_split: bool) -> Directory | None:
    """Return the child that contains the classes or the splits, if `directory` only wraps it."""
    if len(directory.children) == 1:
        (child,) = directory.children
        if not is_in_split and find_split_directories(directory):
            return None
        is_wrapper = is_generic_name(child.name) or child.name == directory.name
        if contains_classes(child) or (is_wrapper and (is_in_split or child.children)):
            return child
        return None
    if find_split_directories(directory):
        return None
    datasets = {}
    for child in directory.children:
        splits = find_split_directories(child)
        if len(splits) > 1 and (is_generic_name(child.name) or any(map(contains_classes, splits))):
            datasets[child] = frozenset[str]().union(*map(get_class_names, splits))
    if len(datasets) > 1:
        raise InputError(
            f"{directory.name} contains several data sets, each with its own split directories: "
            f"{format_examples([child.name for child in datasets])}. Open one of them."
        )
    return next(iter(datasets), None)


def _is_unlabeled(directory: Directory) -> bool:
    return directory.name.lower() in ("unlabeled", "unlabelled", "unsup")


def _list_without_class_directories(root: Directory, parts: dict[File, Part]) -> Listing:
    training_images = [file for file, part in parts.items() if part == "train" and file.is_image]
    if classes := _find_file_name_classes(training_images):
        listing = Listing(layout="labels in file names")
        for file in root.iterate_images():
            if file in parts and (label := _parse_label(file)) in classes:
                listing.entries.append(Entry(file.name, file.path, label, parts[file]))
            else:
                listing.skipped.append(Skipped(file.name, "its file name contains no class"))
        if all(entry.part == "train" for entry in listing.entries):
            listing.entries = [replace(entry, part=None) for entry in listing.entries]
        return listing

    listing = Listing([Entry(file.name, file.path) for file in root.iterate_files()])
    listing.layout = "images without labels"
    if notes := _describe_file_name_classes(root):
        listing.notes += notes
    elif root.children:
        names = format_examples(sorted(root.child_names), ", ")
        listing.notes.append(
            f"The images in {names} have no class directories. {NO_CLASSES_REMEDY}"
        )
    return listing


def _describe_file_name_classes(root: Directory) -> list[str]:
    if not (classes := _find_file_name_classes(list(root.iterate_images()))):
        return []
    return [
        "The images have no class directories. Their file names may contain labels "
        f"({format_examples(sorted(classes), ', ')}), which are read only inside a directory "
        f"named train. {NO_CLASSES_REMEDY}"
    ]


def _find_file_name_classes(images: Sequence[File]) -> set[str]:
    """Return the classes if every name is a label and a number, as cat.12.jpg is."""
    counts = Counter(map(_parse_label, images))
    if None in counts or len(counts) < 2 or min(counts.values()) < 2:
        return set()
    return set(filter(None, counts))


def _parse_label(file: File) -> str | None:
    match = _LABELED_STEM.fullmatch(file.stem)
    if not match or is_generic_name(match[1]) or _CAMERA_PREFIX.fullmatch(match[1]):
        return None
    split_name = parse_split_name(match[1])
    return None if split_name and split_name.role != "train" else match[1]
