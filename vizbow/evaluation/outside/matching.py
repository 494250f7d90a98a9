"""Matches the image names and class names of a file to those of a collection."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vizbow.array_types import Ints
from vizbow.data.class_names import fold_class_name
from vizbow.data.collection import Item, normalise_name
from vizbow.data.formats.file_tree import File
from vizbow.data.formats.image_locator import ImageLocator
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import NO_FEATURES_LABEL
from vizbow.pipeline.model import NO_CLASS

_MAX_LISTED_NAMES = 3


def format_examples(names: Sequence[str]) -> str:
    """Return the first few `names`, and the number of the others."""
    text = ", ".join(name[:80] for name in names[:_MAX_LISTED_NAMES])
    other_count = len(names) - _MAX_LISTED_NAMES
    return f"{text} and {other_count:,} more" if other_count > 0 else text


class ImageMatcher:
    """Finds the items of an experiment by path, file name, identifier or URL. It reads no file."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, items = experiment, experiment.collection.items
        self._items_by_name = {item.name: item for item in items}
        # Boxes share a file, so only their full names identify them.
        self._items_by_path = {item.path: item for item in items if item.path and not item.box}
        files = [
            File(tuple(item.name.split("/")), path) for path, item in self._items_by_path.items()
        ]
        self._locator = ImageLocator(lambda: files, None)

    def find_item(self, reference: str) -> Item | None:
        """Return the item that `reference` names, or None. Raise InputError if it is ambiguous."""
        reference = normalise_name(reference).strip().replace("\\", "/")
        # Our CSV files put an apostrophe before a name that looks like a formula.
        for text in dict.fromkeys([reference, reference.removeprefix("'")]):
            if item := self._items_by_name.get(text):
                return item
            if path := self._locator.search_index(text, Path(), "test"):
                return self._items_by_path[path]
        return None

    def match_rows(
        self, references: Sequence[str], locations: Sequence[str], *, with_training: bool = False
    ) -> tuple[Ints, list[str]]:
        """Return the row of each test image, and the references that name no image.

        Parameters
        ----------
        references, locations
            Each row's image, and its position for messages, such as "line 3".
        with_training
            Put the rows of the training images first, and allow rows of other images.

        Raises
        ------
        InputError
            If an image is missing or repeated, or a row is not expected.
        """
        split, rows_by_name, unknown = self._experiment.split, dict[str, int](), []
        for row, (reference, location) in enumerate(zip(references, locations, strict=True)):
            try:
                item = self.find_item(reference)
            except InputError as error:
                raise InputError(f"{location}: {error}.") from None
            if item is None:
                unknown.append(f"{reference!r} ({location})")
            elif (first_row := rows_by_name.setdefault(item.name, row)) != row:
                raise InputError(f"{item.name} is repeated: {locations[first_row]} and {location}.")
        items = (*split.train, *split.test) if with_training else split.test
        expected_names = {item.name for item in items}
        missing = [item.name for item in items if item.name not in rows_by_name]
        extra = [] if with_training else [n for n in rows_by_name if n not in expected_names]
        part = "training and test" if with_training else "test"
        problems = {
            f"{len(missing):,} of the {len(items):,} {part} images are missing": missing,
            "Extra rows are not test images of this seed and split": extra,
            "Rows name no image of this collection": []
            if with_training and not missing
            else unknown,
        }
        messages = [
            f"{text}: {format_examples(names)}." for text, names in problems.items() if names
        ]
        if messages:
            raise InputError(" ".join(messages))
        return np.array([rows_by_name[item.name] for item in items]), unknown


class ClassMatcher:
    """Finds classes by name, in any case and with spaces, hyphens or underscores."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes
        keys = [_fold_name(name) for name in classes]
        self._exact_indices = {name: index for index, name in enumerate(classes)}
        self._folded_indices = {key: i for i, key in enumerate(keys) if keys.count(key) == 1}

    @property
    def has_one_order(self) -> bool:
        """Whether our natural order equals that of `sorted`, so that an index is unambiguous."""
        return list(self.classes) == sorted(self.classes)

    def find_class(self, name: str) -> int | None:
        if name in self._exact_indices:
            return self._exact_indices[name]
        return self._folded_indices.get(_fold_name(name))

    def find_classes(self, names: Sequence[str]) -> list[int | None]:
        """Return the index of each name. If none is a class, they may be indices from 0."""
        indices = [self.find_class(name) for name in names]
        numbers = {str(index): index for index in range(len(self.classes))}
        keys = [fold_class_name(name) for name in names]
        # Without a 0, the numbers could also count from 1.
        are_indices = self.has_one_order and "0" in keys and numbers.keys() >= set(keys)
        if are_indices and all(index is None for index in indices):
            return [numbers[key] for key in keys]
        return indices

    def parse_predictions(self, names: Sequence[str], locations: Sequence[str]) -> Ints:
        """Return the (rows,) class indices. Raise InputError for an empty or unknown name."""
        indices = self.find_classes(names)
        for row, (name, location) in enumerate(zip(names, locations, strict=True)):
            if indices[row] is None and name == NO_FEATURES_LABEL:
                indices[row] = NO_CLASS
            elif indices[row] is None:
                problem = f"the unknown class {name[:80]!r}" if name else "no prediction"
                raise InputError(f"{location} has {problem}. {self.format_expectation()}")
        return np.array(indices)

    def order_columns(self, names: Sequence[str]) -> Ints:
        """Return the index in `names` of each class. Raise InputError unless each occurs once."""
        indices = self.find_classes(names)
        if unknown := [name for name, index in zip(names, indices, strict=True) if index is None]:
            problem = f"for unknown classes: {format_examples(unknown)}"
        elif repeated := [name for i, name in enumerate(self.classes) if indices.count(i) > 1]:
            problem = f"twice for {format_examples(repeated)}"
        elif missing := [name for i, name in enumerate(self.classes) if i not in indices]:
            problem = f"for some classes, but not for {format_examples(missing)}"
        else:
            return np.argsort(np.array(indices))
        raise InputError(f"There are scores {problem}. {self.format_expectation()}")

    def format_expectation(self) -> str:
        return f"Expected the class names {format_examples(self.classes)}."


def _fold_name(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+", " ", fold_class_name(name.strip().removeprefix("'")))
