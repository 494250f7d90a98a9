"""Scored candidate constellations, and the merging of their rankings."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Bools, Floats, Ints


class Candidates(NamedTuple):
    """(m, 3) words and (m, 2) cells as in `Constellations`, with (m,) scores."""

    words: Ints
    cells: Ints
    scores: Floats

    def select(self, indices: Ints | Bools | slice) -> Candidates:
        """Return the subset that `indices` selects."""
        return Candidates(self.words[indices], self.cells[indices], self.scores[indices])

    def select_best(self, count: int) -> Candidates:
        """Return at most `count` candidates with positive scores, by descending score."""
        order = np.argsort(-self.scores, kind="stable")[:count]
        return self.select(order[self.scores[order] > 0])


NO_CANDIDATES = Candidates(
    np.empty((0, 3), np.int32), np.empty((0, 2), np.int32), np.empty(0, np.float32)
)


def concatenate_candidates(groups: Iterable[Candidates]) -> Candidates:
    """Concatenate zero or more groups."""
    return Candidates(*map(np.concatenate, zip(NO_CANDIDATES, *groups, strict=True)))


def interleave_rankings(rows: Ints, lengths: list[int]) -> Ints:
    """Merge rankings round-robin, without duplicates.

    Parameters
    ----------
    rows : (m, k)
        The concatenated rankings, of the given `lengths`.

    Returns
    -------
    Indices into `rows`, by ascending rank. Ties are broken by the rows' values, so the result does
    not depend on the order of the rankings.
    """
    ranks = np.concatenate([np.arange(length) for length in lengths])
    order = np.lexsort((*rows.T, ranks))
    return order[np.sort(np.unique(rows[order], axis=0, return_index=True)[1])]
