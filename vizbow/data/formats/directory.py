"""Recognizes the layout of a directory, and dispatches to its reader."""

from dataclasses import replace
from pathlib import Path

from vizbow.data.collection import Skipped, normalise_name
from vizbow.data.formats.class_directories import list_class_directories
from vizbow.data.formats.file_tree import (
    Directory,
    find_only_subdirectory,
    has_subdirectories,
    scan_tree,
)
from vizbow.data.formats.flowers17 import find_flower_images, find_splits_file, list_flowers
from vizbow.data.formats.label_source import list_by_tables
from vizbow.data.formats.label_table import (
    list_table,
)
from vizbow.data.formats.listing import Listing
from vizbow.data.formats.masks import remove_masks
from vizbow.data.formats.table_discovery import describe_unsupported_labels
from vizbow.data.formats.voc import find_voc_lists, is_annotated, list_annotated, list_voc
from vizbow.data.formatting import format_count, format_examples
from vizbow.errors import InputError


def list_directory(path: Path, fold: int, confined_to: Path | None) -> Listing:
    """List the images under `path`, in whichever supported layout it has."""
    inner_path = path
    while not (listing := _list_public_set(inner_path, fold, confined_to)):
        child = find_only_subdirectory(inner_path)
        if not child or not has_subdirectories(child):
            return _list_tree(path, inner_path, fold, confined_to)
        inner_path = child
    return listing


def _list_public_set(path: Path, fold: int, confined_to: Path | None) -> Listing | None:
    if voc_directory := find_voc_lists(path):
        return list_voc(voc_directory, confined_to)
    if is_annotated(path):
        return list_annotated(path, confined_to)
    if images := find_flower_images(path):
        if not find_splits_file(images) and (table := images.parent / "split.csv").is_file():
            return list_table(table, confined_to)
        return list_flowers(images, fold, confined_to)
    return None


def _list_tree(path: Path, inner_path: Path, fold: int, confined_to: Path | None) -> Listing:
    """`inner_path` is `path` without its wrapper directories, which may still contain tables."""
    tree, skipped = scan_tree(path, confined_to)
    if listing := _list_nested_voc(tree, fold, confined_to):
        return listing
    if not any(tree.iterate_images()) and (notes := describe_unsupported_labels(tree)):
        raise InputError(notes[0])
    tree, masks = remove_masks(tree)
    inner_tree = next((d for d in tree.iterate_directories() if d.path == inner_path), tree)
    # Names do not depend on how many directories wrap the data.
    prefix = normalise_name(inner_path.relative_to(path).as_posix()) + "/"
    try:
        by_directory = list_class_directories(inner_tree)
    except InputError:
        if not (listing := list_by_tables(tree, Listing(), confined_to)):
            raise
    else:
        if not (listing := list_by_tables(tree, by_directory, confined_to)):
            listing = by_directory
            listing.entries = [
                replace(e, name=e.name.removeprefix(prefix)) for e in listing.entries
            ]
    listed_paths = {entry.path for entry in listing.entries}
    if masks := [mask for mask in masks if mask.path not in listed_paths]:
        skipped += [Skipped(mask.name, "it is a segmentation mask") for mask in masks]
        listing.notes.append(
            f"Left out {format_count(len(masks), 'segmentation mask')}, such as {masks[0].name}."
        )
    listing.skipped += skipped
    listing.skipped = [
        Skipped(name.removeprefix(prefix), reason) for name, reason in listing.skipped
    ]
    return listing


def _list_nested_voc(tree: Directory, fold: int, confined_to: Path | None) -> Listing | None:
    """List the one year of a VOCdevkit, which also contains code and results."""
    years = [
        directory.path
        for directory in tree.iterate_directories()
        if "JPEGImages" in directory.child_names
        and (find_voc_lists(directory.path) or is_annotated(directory.path))
    ]
    names = [normalise_name(year.relative_to(tree.path).as_posix()) for year in years]
    if len(years) > 1:
        raise InputError(
            f"There are {len(years)} PASCAL VOC data sets here, each with its own split and "
            f"protocol: {format_examples(names)}. Open one of them."
        )
    if not years or not (listing := _list_public_set(years[0], fold, confined_to)):
        return None
    listing.skipped += [
        Skipped(file.name, f"it is outside {names[0]}/")
        for file in tree.iterate_images()
        if not file.path.is_relative_to(years[0])
    ]
    return listing
