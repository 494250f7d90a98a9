"""Finds cropped and rotated copies: a shortlist by visual words, geometry, and then the pixels.

Geometry alone also accepts another photo of the same scene. Only a copy has the same fine detail
nearly everywhere once one affine transform has aligned it.
"""

from collections.abc import Sequence

import cv2
import numpy as np
lazy from scipy.cluster.hierarchy import DisjointSet

from vizbow.array_types import Floats, Ints
from vizbow.data.collection import Item
from vizbow.data.duplicates import group_fingerprints
from vizbow.data.signatures import unpack_signatures
from vizbow.retrieval.extraction import WORKING_SIDE, get_pixel_size
from vizbow.retrieval.options import SearchOptions
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.progress import map_progress
lazy from vizbow.retrieval.indexing import build_index
lazy from vizbow.retrieval.matching import RegionMatcher
lazy from vizbow.retrieval.search import get_corners
lazy from vizbow.retrieval.search_index import SearchIndex

_MAX_CANDIDATES = 20
_MAX_FAILURES = 4
_COMPARED_SIDE = 192
_MIN_COMPARED_PIXELS = 40 * 40
_MIN_OVERLAP = 0.45
"""Of the image that is covered more. A copy rotated by 45° on a larger canvas has 1."""
_WINDOW_SIDE = 13
_MIN_WINDOW_ENERGY = 4.0
"""In squared grey levels. Below it, a window holds only noise."""
_MIN_WINDOW_CORRELATION = 0.85
_MIN_AGREEMENT = 0.8
_ECC_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)


def group_copies(items: Sequence[Item]) -> Ints:
    """Return the (n,) index of the first item that shows the same picture as each of `items`."""
    fingerprints = group_fingerprints(items)
    groups, first_indices = DisjointSet(range(len(items))), dict[str, int]()
    for index, item in enumerate(items):
        groups.merge(index, first_indices.setdefault(fingerprints[item.fingerprint], index))
    known_groups = np.array([groups[index] for index in range(len(items))])
    with map_progress(0, 0.7):
        search_index = build_index(items)

    def find_copies(query: int) -> list[int]:
        return _find_copies(search_index, items, query, known_groups)

    with map_progress(0.7, 1):
        results = map_parallel(find_copies, range(len(items)), "Finding copies")
        for index, copies in enumerate(results):
            for copy in copies:
                groups.merge(index, copy)
    roots: dict[int, int] = {}
    return np.array([roots.setdefault(groups[index], index) for index in range(len(items))])


def measure_agreement(first: Item, second: Item, inliers: Floats) -> float:
    """Align two images, and return the fraction of their common detail that is the same.

    Parameters
    ----------
    inliers : (m, 2, 2)
        Matched points of `first` and of `second`, in full-size pixels.

    Returns
    -------
    float
        From 0 to 1. It is 0 if the images overlap too little to be copies.
    """
    points = inliers.astype(np.float32)
    affine, _ = cv2.estimateAffine2D(points[:, 0].copy(), points[:, 1].copy(), method=cv2.LMEDS)
    if affine is None or (scale := abs(np.linalg.det(affine[:, :2])) ** 0.5) < 1e-3:
        return 0
    # Both are reduced to a resolution that each of them has, in units of the first image.
    sides = max(first.size), max(second.size) / scale
    resolution = min(_COMPARED_SIDE / min(sides), WORKING_SIDE / max(sides), 0.75, 0.75 * scale)
    if (resolution * min(sides)) ** 2 < _MIN_COMPARED_PIXELS:
        return 0
    plane, to_plane = _read_plane(first, resolution)
    other, to_other = _read_plane(second, resolution / scale)
    warp = to_other @ np.vstack([affine, (0, 0, 1)]) @ np.linalg.inv(to_plane)
    if plane.size > other.size:
        plane, other, warp = other, plane, np.linalg.inv(warp)
    return _compare_planes(plane, other, warp[:2].astype(np.float32))


def _find_copies(index: SearchIndex, items: Sequence[Item], query: int, groups: Ints) -> list[int]:
    """Verify the images that are most similar to `query`, except those in its own group."""
    features, size = index.get_features(query), items[query].size
    if not len(features.words):
        return []
    similarities = index.compute_similarities(features, True, True, True)
    similarities[groups == groups[query]] = 0
    corners = get_corners((0, 0, *size))
    matcher = RegionMatcher(index, features, corners, get_pixel_size(size), SearchOptions())
    copies: list[int] = []
    for rank, candidate in enumerate(np.argsort(-similarities)[:_MAX_CANDIDATES].tolist()):
        if similarities[candidate] <= 0 or rank - len(copies) == _MAX_FAILURES:
            break
        pair = items[query], items[candidate]
        match = None if _are_drawings_of_one_size(*pair) else matcher.verify_image(candidate)
        if match and measure_agreement(*pair, match.inliers) >= _MIN_AGREEMENT:
            copies.append(candidate)
    return copies


def _are_drawings_of_one_size(first: Item, second: Item) -> bool:
    """In such a series, the same shape at another position or angle is another picture."""
    _, is_graphic = unpack_signatures(first.signature + second.signature)
    return first.size == second.size and is_graphic.sum() == 2


def _read_plane(item: Item, resolution: float) -> tuple[Floats, Floats]:
    """Return the grey image scaled by `resolution`, and the (3, 3) map to its array indices."""
    width, height = (max(round(side * resolution), 1) for side in item.size)
    grey = cv2.cvtColor(item.read(2 * max(width, height)), cv2.COLOR_RGB2GRAY)
    plane = cv2.resize(grey.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    x_scale, y_scale = width / item.size[0], height / item.size[1]
    return np.asarray(plane, np.float32), np.array(
        [[x_scale, 0, -0.5], [0, y_scale, -0.5], [0, 0, 1]]
    )


def _compare_planes(plane: Floats, other: Floats, warp: Floats) -> float:
    """Return the fraction of textured windows that correlate. `warp` maps `plane` to `other`."""
    try:
        warp = np.asarray(
            cv2.findTransformECC(plane, other, warp, cv2.MOTION_AFFINE, _ECC_CRITERIA)[1],
            np.float32,
        )
    except cv2.error:  # The alignment does not converge, so the planes differ.
        return 0
    size, flags = plane.shape[::-1], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    is_inside = cv2.warpAffine(np.ones(other.shape, np.uint8), warp, size, flags=flags)
    if is_inside.mean() < _MIN_OVERLAP:
        return 0
    aligned = cv2.warpAffine(other, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    first, second = (
        cv2.GaussianBlur(image, (0, 0), 0.9) - cv2.GaussianBlur(image, (0, 0), 2.5)
        for image in (plane, np.asarray(aligned, np.float32))
    )
    window = _WINDOW_SIDE, _WINDOW_SIDE
    first_energy, second_energy, product = (
        np.asarray(cv2.blur(values, window), np.float32)
        for values in (first * first, second * second, first * second)
    )
    # The blurs carry what lies outside the overlap, such as black corners, into its margin.
    margin = np.ones((_WINDOW_SIDE + 8,) * 2, np.uint8)
    is_inside = cv2.erode(is_inside, margin, borderValue=0)
    is_textured = (is_inside > 0) & (np.maximum(first_energy, second_energy) > _MIN_WINDOW_ENERGY)
    if is_textured.sum() < _MIN_COMPARED_PIXELS / 4:
        return 0
    norms = np.sqrt((first_energy * second_energy).clip(1e-6))
    return float((product > _MIN_WINDOW_CORRELATION * norms)[is_textured].mean())
