"""Matching of learned constellations in an image (section 4).

A match assigns a feature to each part, all at distinct positions. Its weight is the product of the
features' votes for the parts' words and of their interpolation weights in the parts' cells. If
several parts have the anchor's word, each can be the anchor, so it is divided by their number.
"""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.model import NO_PART, AnchorIndex, Constellations
from vizbow.features.base import Features
from vizbow.geometry.pose_bins import BIN_COUNT, EQUAL_SCALE_BIN
from vizbow.geometry.poses import (
    ONE,
    compute_angular_distance,
    compute_cell_weight,
    get_pose,
    have_distinct_positions,
)
from vizbow.retrieval.inverted_index import InvertedIndex, build_inverted_index
from vizbow.runtime.jit import kernel
from vizbow.vocabulary.codes import Codes

type _Span = tuple[int, int]

ANY_CELL = -1
# If an image has more matches than this, the search is repeated with the exact capacity.
_INITIAL_CAPACITY = 1 << 16
_BIN_TOLERANCE, _UNLIMITED_TOLERANCE = np.float32(1.001), np.float32(1000)


class Matches(NamedTuple):
    """The m instances of constellations in one image."""

    constellations: Ints
    """(m,) constellation indices."""
    parts: Ints
    """(m, 3) feature indices, the anchor first. The third is `NO_PART` for a pair."""
    weights: Floats


def count_matches(
    constellations: Constellations, features: Features, codes: Codes, geometry: bool = True
) -> Floats:
    """Return each constellation's total match weight. Without `geometry`, only words must agree."""
    return _search_image(constellations, features, codes, geometry, capacity=0)[0]


def find_matches(
    constellations: Constellations, features: Features, codes: Codes, geometry: bool = True
) -> Matches:
    """Return every match, in the order of `constellations.anchor_index`."""
    _, count, buffers = _search_image(constellations, features, codes, geometry, _INITIAL_CAPACITY)
    if count > _INITIAL_CAPACITY:
        buffers = _search_image(constellations, features, codes, geometry, count)[2]
    indices, parts, weights = buffers
    return Matches(indices[:count].copy(), parts[:count].copy(), weights[:count].copy())


def attribute_bins(
    constellations: Constellations,
    features: Features,
    codes: Codes,
    bin_attributions: Floats,
    geometry: bool = True,
) -> Floats:
    """Distribute each bin's attribution over its matches by weight, then equally over their parts.

    Parameters
    ----------
    bin_attributions : (len(constellations),)
        The value of a constellation without a match is assigned to no feature.

    Returns
    -------
    (len(features),) float64
    """
    indices, parts, weights = find_matches(constellations, features, codes, geometry)
    totals = np.bincount(indices, weights, len(bin_attributions))
    match_attributions = weights * (bin_attributions / np.maximum(totals, 1e-30))[indices]
    is_part = parts != NO_PART
    part_counts = is_part.sum(axis=1)
    part_attributions = np.repeat(match_attributions / part_counts, part_counts)
    return np.bincount(parts[is_part], part_attributions, len(features)).astype(np.float64)


def _search_image(
    constellations: Constellations, features: Features, codes: Codes, geometry: bool, capacity: int
) -> tuple[Floats, int, Matches]:
    """Return the total weights, the number of matches, and buffers of the first `capacity`."""
    anchor_index = constellations.anchor_index
    word_count = len(anchor_index.starts) - 1
    index = build_inverted_index([(features, codes)], word_count, constellations.max_keypoints)
    cells = constellations.cells if geometry else np.full_like(constellations.cells, ANY_CELL)
    totals = np.zeros(len(constellations))
    buffers = Matches(
        np.empty(capacity, np.int32),
        np.empty((capacity, 3), np.int32),
        np.empty(capacity, np.float32),
    )
    max_postings = int(np.diff(index.starts).max())
    match_count = _join_indices(
        anchor_index, constellations.words, cells, index, max_postings, totals, buffers
    )
    return totals.astype(np.float32), match_count, buffers


@kernel
def append_pairs_in_cell(
    poses: Floats,
    weights: Floats,
    anchors: _Span,
    parts: _Span,
    cell: int,
    pairs: Ints,
    pair_weights: Floats,
    pair_count: int,
) -> int:
    """Find the postings in `parts` whose pose relative to a posting in `anchors` is in `cell`.

    Append (anchor, part) to the first `pair_count` rows of `pairs`, and the part's vote times its
    cell weight to `pair_weights`. Return the new row count.
    """
    rotation = np.float32(cell // BIN_COUNT**2)
    octaves = np.float32(cell % BIN_COUNT - EQUAL_SCALE_BIN)
    tolerance = _UNLIMITED_TOLERANCE if cell == ANY_CELL else _BIN_TOLERANCE
    candidate_count = np.uint64(pair_count)
    # A branch-free test of orientation and scale rejects about 90% of the pairs without atan2.
    for i in range(anchors[0], anchors[1]):
        _, _, anchor_angle, anchor_scale = get_pose(poses, i)
        for j in range(parts[0], parts[1]):
            _, _, angle, scale = get_pose(poses, j)
            pairs[candidate_count, 0], pairs[candidate_count, 1] = i, j
            angle_agrees = compute_angular_distance(angle - anchor_angle - rotation) < tolerance
            scale_agrees = abs(scale - anchor_scale - octaves) < tolerance
            candidate_count += np.uint64(angle_agrees & scale_agrees)
    for row in range(pair_count, np.int64(candidate_count)):
        i, j = pairs[row, 0], pairs[row, 1]
        anchor, part = get_pose(poses, i), get_pose(poses, j)
        if have_distinct_positions(anchor, part):
            cell_weight = ONE if cell == ANY_CELL else compute_cell_weight(anchor, part, cell)
            pairs[pair_count, 0], pairs[pair_count, 1] = i, j
            pair_weights[pair_count] = cell_weight * weights[j]
            pair_count += 1 if cell_weight > 0 else 0
    return pair_count


@kernel
def _join_indices(
    anchor_index: AnchorIndex,
    words: Ints,
    cells: Ints,
    index: InvertedIndex,
    max_postings: int,
    totals: Floats,
    buffers: Matches,
) -> int:
    """Join both indices on the anchor word. Fill `totals` and `buffers`; return the match count."""
    starts, _, features, weights, poses, _ = index
    capacity = 2 * max_postings**2
    pairs, pair_weights = np.empty((capacity, 2), np.int32), np.empty(capacity, np.float32)
    match_entries, match_parts, match_weights = buffers
    match_count = 0
    for a in range(len(starts) - 1):
        anchors = starts[a], starts[a + 1]
        if anchors[0] == anchors[1]:
            continue
        for entry in anchor_index.entries[anchor_index.starts[a] : anchor_index.starts[a + 1]]:
            b, c = words[entry, 1], words[entry, 2]
            span, cell = (starts[b], starts[b + 1]), cells[entry, 0]
            second_stop = third_stop = append_pairs_in_cell(
                poses, weights, anchors, span, cell, pairs, pair_weights, 0
            )
            if second_stop and c > NO_PART:
                span, cell = (starts[c], starts[c + 1]), cells[entry, 1]
                third_stop = append_pairs_in_cell(
                    poses, weights, anchors, span, cell, pairs, pair_weights, second_stop
                )

            # A merge join, since both lists are sorted by anchor. A pair is joined with itself.
            third_start = second_stop
            for second in range(second_stop):
                i, j = pairs[second, 0], pairs[second, 1]
                while third_start < third_stop and pairs[third_start, 0] < i:
                    third_start += 1
                for third in (
                    range(third_start, third_stop) if c > NO_PART else range(second, second + 1)
                ):
                    if pairs[third, 0] != i:
                        break
                    k = pairs[third, 1]
                    weight = weights[i] * pair_weights[second] / np.float32(1 + (a == b) + (a == c))
                    if c > NO_PART:
                        if not have_distinct_positions(get_pose(poses, j), get_pose(poses, k)):
                            continue
                        weight *= pair_weights[third]
                    totals[entry] += weight
                    if match_count < len(match_entries):
                        match_entries[match_count], match_weights[match_count] = entry, weight
                        match_parts[match_count, 0] = features[i]
                        match_parts[match_count, 1] = features[j]
                        match_parts[match_count, 2] = features[k] if c > NO_PART else NO_PART
                    match_count += 1
    return match_count
