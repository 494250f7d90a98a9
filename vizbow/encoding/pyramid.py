"""Pyramids, which partition features into cells by their cues.

Cells are numbered by pyramid, then by level. Within a level the first cue varies fastest.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.vocabulary.cues import Cue, Cues


class Pyramid(NamedTuple):
    """Level n divides each of the `cues` into n equal intervals."""

    cues: tuple[Cue, ...]
    levels: tuple[int, ...] = (1, 2, 3)

    @property
    def cell_count(self) -> int:
        return sum(level ** len(self.cues) for level in self.levels)


class Level(NamedTuple):
    """One partition of the features: each of the `cues` into `division_count` intervals."""

    cues: tuple[Cue, ...]
    division_count: int
    first_cell: int

    @property
    def cell_count(self) -> int:
        return self.division_count ** len(self.cues)


def count_cells(pyramids: Sequence[Pyramid]) -> int:
    """Return the total number of cells, which is 1 without pyramids."""
    return sum(pyramid.cell_count for pyramid in pyramids) or 1


def iterate_levels(pyramids: Sequence[Pyramid]) -> Iterator[Level]:
    """Yield the levels in histogram order. Without pyramids there is one, with a single cell."""
    first_cell = 0
    for pyramid in pyramids:
        for division_count in pyramid.levels:
            level = Level(pyramid.cues, division_count, first_cell)
            first_cell += level.cell_count
            yield level
    if not pyramids:
        yield Level((), 1, 0)


def assign_cells(cues: Cues, pyramids: Sequence[Pyramid]) -> Ints:
    """Return each feature's cell at each level, of shape (levels, n). `cues` must include x."""
    levels = list(iterate_levels(pyramids))
    cells = np.empty((len(levels), len(cues["x"])), np.int64)
    for row, level in zip(cells, levels, strict=True):
        row[:] = level.first_cell
        for axis, cue in enumerate(level.cues):
            row += quantise_cue(cues[cue], level.division_count) * level.division_count**axis
    return cells


def quantise_cue(values: Floats, division_count: int) -> Ints:
    """Return the index of each value's interval, among `division_count` equal ones of [0, 1]."""
    return np.clip((values * division_count).astype(np.int64), 0, division_count - 1)
