"""Assigns parts to the rows of several label tables, and drops redundant tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vizbow.data.collection import Part, normalise_name
from vizbow.data.formats.file_tree import (
    Directory,
)
from vizbow.data.formats.label_table import (
    LabelTable,
)
from vizbow.data.formats.names import resolve_part
from vizbow.data.formats.split_directories import find_split_directories
from vizbow.data.formats.table_discovery import get_table_role
from vizbow.errors import InputError


def find_directory_parts(tree: Directory) -> dict[Path, Part | None]:
    """Map each file under a split directory to the part of the innermost one."""
    parts: dict[Path, Part | None] = {}
    for directory in tree.iterate_directories():
        splits = find_split_directories(directory)
        roles = {name.role for name in splits.values()}
        for child, name in splits.items():
            paths = (file.path for file in child.iterate_files())
            parts.update(dict.fromkeys(paths, resolve_part(name.role, roles)))
    return parts


def assign_parts(tables: Sequence[LabelTable], tree: Directory) -> list[LabelTable]:
    """Fill in missing parts from the names of the tables, or else of the split directories."""
    table_roles = [get_table_role(table.path, tree) for table in tables]
    all_table_roles = set(filter(None, table_roles))
    directory_parts = find_directory_parts(tree)
    for is_by_table in (True, False):
        assigned = []
        for table, role in zip(tables, table_roles, strict=True):
            table_part = resolve_part(role, all_table_roles)
            records = table.records
            if not any(record.part for record in records):
                records = [
                    r._replace(part=table_part if is_by_table else directory_parts.get(r.path))
                    for r in records
                ]
            assigned.append(replace(table, records=records))
        parts = {r.part for table in assigned for r in table.records if r.part and r.labels}
        if "train" in parts and len(parts) > 1:
            return assigned
    return list(tables)


def select_tables(tables: Sequence[LabelTable]) -> list[LabelTable]:
    """Drop each table whose images are all in others, such as labels.csv beside its splits."""

    def get_parts(table: LabelTable) -> set[Part]:
        return {record.part for record in table.records if record.part}

    def compute_rank(table: LabelTable) -> tuple[bool, int]:
        return bool(get_parts(table)), len(table.labels_by_image)

    selected: list[LabelTable] = []
    covered_paths: set[Path] = set()
    covered_parts: set[Part] = set()
    for table in sorted(tables, key=compute_rank, reverse=True):
        if not (
            table.labels_by_image.keys() <= covered_paths and get_parts(table) <= covered_parts
        ):
            selected.append(table)
            covered_paths.update(table.labels_by_image)
            covered_parts |= get_parts(table)
            continue
        for other in selected:
            labels, other_labels = table.labels_by_image, other.labels_by_image
            if labels.keys() == other_labels.keys() and labels != other_labels:
                raise InputError(
                    f"{normalise_name(other.path.name)} and {normalise_name(table.path.name)} "
                    "give the same images different labels. Keep one, or open one of them directly."
                )
    return sorted(selected, key=lambda table: table.path)
