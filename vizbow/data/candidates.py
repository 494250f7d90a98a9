"""Approximate nearest-neighbour search over signatures, in O(n log n) time."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vizbow.data.signatures import THUMBNAIL_SIDE, Plane, unpack_signatures

type _Indices = NDArray[np.intp]

_FREQUENCY_COUNT = 8
_EVEN_DIMENSIONS = _FREQUENCY_COUNT**2 // 2
_NEIGHBOUR_COUNT = 8
_MIN_SIMILARITY = 0.55
_LIKELY_SIMILARITY = 0.85
_CANDIDATE_BUDGET = 2000
_MIN_GRAPHIC_SIMILARITY = 0.99
_LEAF_SIZE = 512
_TREE_COUNT = 10
_BATCH_SIZE = 4096
_PAIR_DTYPE = np.dtype(
    [("query", "i8"), ("reference", "i8"), ("mirrored", "?"), ("similarity", "f4")]
)


class Candidate(NamedTuple):
    """A query and a reference with similar descriptors."""

    query: int
    reference: int
    mirrored: bool


def compute_descriptors(signatures: Sequence[bytes]) -> tuple[Plane, NDArray[np.bool]]:
    """Compute the low-frequency DCT of each windowed thumbnail.

    Returns
    -------
    descriptors : ndarray of shape (n, 64)
        Unit vectors. Mirroring an image keeps the first half and negates the second.
    is_graphic : ndarray of shape (n,)
    """
    positions = (np.arange(THUMBNAIL_SIDE) + 0.5) * np.pi / THUMBNAIL_SIDE
    frequencies = np.arange(_FREQUENCY_COUNT)
    window = np.sin(positions)
    basis = np.cos(np.outer(frequencies, positions)) * window
    order = np.argsort(frequencies % 2, kind="stable")
    # The amplitude spectrum of photos falls as 1 / frequency; the weights flatten it in part,
    # since higher frequencies change more under cropping.
    weights = np.sqrt(np.hypot.outer(frequencies[order], frequencies))
    filters = np.einsum("uv,vy,ux->uvyx", weights, basis, basis[order]).reshape(weights.size, -1)
    mean_filter = np.outer(window, window).ravel() / window.sum() ** 2
    filters = (filters - np.outer(filters.sum(axis=1), mean_filter)).astype(np.float32)
    blocks, flags = [], []
    for batch in batched(signatures, _BATCH_SIZE, strict=False):
        thumbnails, is_graphic = unpack_signatures(b"".join(batch))
        luma = thumbnails.reshape(len(batch), -1).astype(np.float32)
        luma -= luma.mean(axis=1, keepdims=True)
        # Saturation keeps a small bright overlay from dominating the descriptor.
        blocks.append(np.tanh(luma / (luma.std(axis=1, keepdims=True) + 1)) @ filters.T)
        flags.append(is_graphic)
    descriptors = np.concatenate(blocks)
    descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True) + 0.01
    return descriptors, np.concatenate(flags)


def compute_similarities(first: Plane, second: Plane) -> tuple[Plane, NDArray[np.bool]]:
    """The cosines (n, m) of descriptors in the better orientation, and whether it is mirrored."""
    even = first[:, :_EVEN_DIMENSIONS] @ second[:, :_EVEN_DIMENSIONS].T
    odd = first[:, _EVEN_DIMENSIONS:] @ second[:, _EVEN_DIMENSIONS:].T
    return even + np.abs(odd), odd < 0


def find_candidates(
    descriptors: Plane, is_graphic: NDArray[np.bool], queries: _Indices, references: _Indices
) -> list[Candidate]:
    """Find each query's nearest references with a forest of random projection trees.

    Parameters
    ----------
    descriptors, is_graphic : ndarray of shapes (n, 64) and (n,)
        The result of `compute_descriptors`.
    queries, references : ndarray of int
        Row indices. A row is never its own candidate.

    Returns
    -------
    list of Candidate
        In descending order of similarity.
    """
    generator = np.random.default_rng(0)
    is_exhaustive = min(len(queries), len(references)) <= _LEAF_SIZE * _TREE_COUNT
    leaves = (
        [(block, references) for block in np.array_split(queries, len(queries) // 256 + 1)]
        if is_exhaustive
        else (
            leaf
            for _ in range(_TREE_COUNT)
            for leaf in _iterate_leaves(descriptors, queries, references, generator)
        )
    )
    pairs = np.concatenate(
        [_search_leaf(descriptors, is_graphic, rows, columns) for rows, columns in leaves]
    )
    _, distinct = np.unique(pairs["query"] * len(descriptors) + pairs["reference"], True)
    pairs = pairs[distinct]
    pairs = pairs[np.lexsort((-pairs["similarity"], pairs["query"]))]
    ranks = np.arange(len(pairs)) - np.searchsorted(pairs["query"], pairs["query"])
    order = np.argsort(-pairs["similarity"], kind="stable")
    order = order[ranks[order] < _NEIGHBOUR_COUNT]
    pairs, ranks = pairs[order], ranks[order]
    # Verification dominates the time, so past a budget only the likeliest pairs are kept.
    is_kept = (ranks == 0) | (pairs["similarity"] >= _LIKELY_SIMILARITY)
    is_kept[:_CANDIDATE_BUDGET] = True
    return [Candidate(*fields[:3]) for fields in pairs[is_kept].tolist()]


def _search_leaf(
    descriptors: Plane, is_graphic: NDArray[np.bool], rows: _Indices, columns: _Indices
) -> NDArray[np.void]:
    """The nearest `columns` of each of `rows`, as records of `_PAIR_DTYPE`."""
    if not len(columns):
        return np.empty(0, _PAIR_DTYPE)
    similarities, mirrored = compute_similarities(descriptors[rows], descriptors[columns])
    similarities[rows[:, None] == columns] = 0
    if is_graphic[rows].any():
        both_graphic = is_graphic[rows, None] & is_graphic[columns]
        similarities[both_graphic & (similarities < _MIN_GRAPHIC_SIMILARITY)] = 0
    count = min(_NEIGHBOUR_COUNT, len(columns))
    column = np.argpartition(-similarities, count - 1, axis=1)[:, :count].ravel()
    row = np.repeat(np.arange(len(rows)), count)
    fields = [rows[row], columns[column], mirrored[row, column], similarities[row, column]]
    pairs = np.asarray(np.rec.fromarrays(fields, _PAIR_DTYPE))
    return np.asarray(pairs[pairs["similarity"] >= _MIN_SIMILARITY])


def _iterate_leaves(
    descriptors: Plane, queries: _Indices, references: _Indices, generator: np.random.Generator
) -> Iterator[tuple[_Indices, _Indices]]:
    """Split at the median of a random projection of the mirror-invariant dimensions."""
    if min(len(queries), len(references)) <= _LEAF_SIZE:
        yield queries, references
        return
    direction = generator.standard_normal(_EVEN_DIMENSIONS, np.float32)
    rows = np.union1d(queries, references)
    order = np.argsort(descriptors[rows, :_EVEN_DIMENSIONS] @ direction, kind="stable")
    for half in np.array_split(rows[order], 2):
        yield from _iterate_leaves(
            descriptors, half[np.isin(half, queries)], half[np.isin(half, references)], generator
        )
