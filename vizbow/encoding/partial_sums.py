"""Mean pooling without listing the codes, for coders that `can_sum_codes`.

An untruncated soft code has hundreds of entries, which is too large to store. Features that share
a cell at every level can be summed at once, however. Such a group is a partial cell, and each cell
of the pyramid is a union of partial cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy import cv2

from vizbow.array_types import Floats, Ints
from vizbow.encoding.base import Coder
from vizbow.encoding.pyramid import Pyramid, assign_cells, quantise_cue
from vizbow.vocabulary.cues import Cue, Cues

_COMMON_LEVELS = frozenset({1, 2, 3, 4})
_COMMON_ANGLE_LEVELS = _COMMON_LEVELS | {6, 9, 12}
# An image's weights are scaled to this total, which uses the whole range of float16.
_SCALED_TOTAL = 2**15


class PartialCellSums(NamedTuple):
    """The non-empty partial cells of one pyramid in one image."""

    sums: Floats
    """(partial cells, K) of the coder's `sum_dtype`: the scaled sums of the codes."""
    cues: dict[Cue, Floats]
    """The cues of one representative feature of each partial cell."""


def get_partition_levels(pyramid: Pyramid) -> list[int]:
    """Return the levels that define the partial cells: those of `pyramid` and the common ones."""
    common_levels = _COMMON_ANGLE_LEVELS if pyramid.cues == ("angle",) else _COMMON_LEVELS
    return sorted(common_levels.union(pyramid.levels))


def pool_whole_image(vectors: Floats, coder: Coder) -> Floats:
    """Return the (K,) mean code of the (n, D) `vectors`: the histogram without pyramids."""
    groups = np.zeros(len(vectors), np.int64)
    return coder.sum_codes(vectors, groups, 1)[0] / max(len(vectors), 1)


def compute_partial_sums(
    vectors: Floats, cues: Cues, coder: Coder, pyramids: Sequence[Pyramid]
) -> list[PartialCellSums]:
    """Sum the codes of the (n, D) `vectors` in each partial cell of one or more `pyramids`."""
    representatives, groups = zip(
        *(_partition_features(cues, pyramid) for pyramid in pyramids), strict=True
    )
    starts = np.cumsum([0, *map(len, representatives)])
    sums = coder.sum_codes(vectors, groups + starts[:-1, None], starts[-1])
    sums = _scale_and_convert(sums, _SCALED_TOTAL / max(len(vectors), 1), coder.sum_dtype)
    return [
        PartialCellSums(pyramid_sums, {cue: cues[cue][indices] for cue in ("x", *pyramid.cues)})
        for pyramid_sums, indices, pyramid in zip(
            np.split(sums, starts[1:-1]), representatives, pyramids, strict=True
        )
    ]


def pool_partial_sums(
    partial_sums: Sequence[PartialCellSums], pyramids: Sequence[Pyramid]
) -> Floats:
    """Return the (cells × K,) histogram of mean pooling.

    Each pyramid may use any of the partition levels with which its sums were computed.
    """
    histograms = []
    for (sums, cues), pyramid in zip(partial_sums, pyramids, strict=True):
        membership = np.zeros((pyramid.cell_count, len(sums)), np.float32)
        membership[assign_cells(cues, [pyramid]), np.arange(len(sums))] = 1
        histograms.append(membership @ _scale_and_convert(sums, 1 / _SCALED_TOTAL, np.float32))
    return np.concatenate(histograms, axis=None)


def _partition_features(cues: Cues, pyramid: Pyramid) -> tuple[Ints, Ints]:
    """Return one feature of each partial cell, and the partial cell of each feature."""
    levels, keys = get_partition_levels(pyramid), np.zeros(len(cues["x"]), np.int64)
    for cue in pyramid.cues:
        # The sum of the interval indices increases at every boundary of every level.
        keys = keys * sum(levels) + sum(quantise_cue(cues[cue], level) for level in levels)
    _, representatives, groups = np.unique(keys, return_index=True, return_inverse=True)
    return representatives, groups


def _scale_and_convert(sums: Floats, factor: float, dtype: type[np.floating]) -> Floats:
    """Return `(factor * sums).astype(dtype)`. For float16, OpenCV is 20 times as fast as NumPy."""
    depth = cv2.CV_16F if dtype is np.float16 else cv2.CV_32F
    scaled = cv2.addWeighted(sums, factor, sums, 0, 0, dtype=depth) if sums.size else sums
    return np.asarray(scaled, dtype)
