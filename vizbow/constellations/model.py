"""A learned set of constellations, and its index by anchor word (figure 3)."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints
from vizbow.constellations.base import TracedImage
from vizbow.geometry.pose_bins import CELL_COUNT
from vizbow.limits import MAX_WORDS
lazy from vizbow.constellations.matching import count_matches

NO_PART = -1
"""The word, cell and feature index of the third part of a pair."""


class AnchorIndex(NamedTuple):
    """The constellations anchored on word k are `entries[starts[k] : starts[k + 1]]`."""

    starts: Ints
    entries: Ints
    """Constellation indices, sorted by their words."""


@dataclass(frozen=True)
class Constellations:
    """m constellations, ordered by class and then by rank."""

    words: Ints
    """(m, 3) int32: the word of each part, ascending. The first part is the anchor."""
    cells: Ints
    """(m, 2) int32: the relative-pose cells of the second and the third part."""
    classes: Ints
    """(m,): the class that each was learned for."""
    ranks: Ints
    """(m,): the rank within that class, from 0."""
    occurrence: Floats
    """(m, C): the fraction of each class's training images with an above-average match rate."""
    max_keypoints: int
    """The number of features of an image, those of largest radius, that can be parts."""

    def __post_init__(self) -> None:
        # The arrays may come from a damaged file, and kernels do not check their indices.
        if self.occurrence.ndim != 2 or self.occurrence.dtype.kind != "f":
            raise ValueError("occurrence must be a floating-point matrix.")
        if not np.isfinite(self.occurrence).all():
            raise ValueError("occurrence contains a value that is not finite.")
        count, class_count = self.occurrence.shape
        _check_indices("words", self.words, (count, 3), NO_PART, MAX_WORDS)
        _check_indices("cells", self.cells, (count, 2), NO_PART, CELL_COUNT)
        _check_indices("classes", self.classes, (count,), 0, class_count)
        _check_indices("ranks", self.ranks, (count,), 0, np.iinfo(np.int32).max)
        if self.words.dtype != np.int32 or self.cells.dtype != np.int32:
            raise ValueError("words and cells must be int32.")
        if (self.words[:, :2] == NO_PART).any():
            raise ValueError("words must be non-negative for the first two parts.")
        if self.max_keypoints < 1:
            raise ValueError(f"max_keypoints is {self.max_keypoints}, but must be positive.")

    def __len__(self) -> int:
        return len(self.words)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the derived `anchor_index` from pickles."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def anchor_index(self) -> AnchorIndex:
        entries = np.lexsort(self.words.T[::-1])
        anchor_words = np.arange(self.words.max(initial=0) + 2)
        return AnchorIndex(np.searchsorted(self.words[entries, 0], anchor_words), entries)

    @property
    def class_count(self) -> int:
        return int(self.occurrence.shape[1])

    def compute_bins(self, image: TracedImage, geometry: bool) -> Floats:
        """Return the (m,) matches per feature. Without `geometry`, any arrangement matches."""
        counts = count_matches(self, image.features, image.codes, geometry)
        return counts / max(len(image.features), 1)

    def count_parts(self, index: int) -> int:
        """Return 2 if constellation `index` is a pair, or 3 if it is a triple."""
        return 2 if self.words[index, 2] == NO_PART else 3

    def select(self, indices: Ints) -> Self:
        """Return the subset of the constellations at `indices`."""
        return replace(
            self,
            words=self.words[indices],
            cells=self.cells[indices],
            classes=self.classes[indices],
            ranks=self.ranks[indices],
            occurrence=self.occurrence[indices],
        )

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the learned arrays under their names in a model file."""
        return {
            "words": self.words,
            "cells": self.cells,
            "classes": self.classes,
            "ranks": self.ranks,
            "occurrence": self.occurrence,
            "keypoints": np.array(self.max_keypoints),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Invert `get_arrays`. Raise ValueError if an array is missing or invalid."""
        try:
            _check_indices("keypoints", arrays["keypoints"], (), 1, np.iinfo(np.int32).max)
            return cls(
                words=arrays["words"],
                cells=arrays["cells"],
                classes=arrays["classes"],
                ranks=arrays["ranks"],
                occurrence=arrays["occurrence"],
                max_keypoints=int(arrays["keypoints"]),
            )
        except KeyError as error:
            raise ValueError(f"The array {error} is missing.") from None


def _check_indices(name: str, array: Ints, shape: tuple[int, ...], start: int, stop: int) -> None:
    if array.shape != shape or array.dtype.kind != "i":
        raise ValueError(f"{name} is {array.dtype} {array.shape}, but must be integer {shape}.")
    if ((array < start) | (array >= stop)).any():
        raise ValueError(f"{name} contains a value outside [{start}, {stop}).")
