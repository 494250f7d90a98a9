"""How consistently pairs and triples fall on one spot of an object, and where else they occur."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.data.collection import Item
from vizbow.inspection.budget import plan_scan
from vizbow.inspection.constellations import ConstellationCatalogue
from vizbow.inspection.objects import ObjectCatalogue
from vizbow.inspection.posed_images import select_class_items, select_other_items
from vizbow.pipeline.keys import compute_images_key
from vizbow.runtime.cache import compute_cache_key

CANDIDATE_COUNT = 100
"""The number of a class's best constellations that are ranked again by their consistency."""
_MAX_CLASS_IMAGES, _MAX_OTHER_IMAGES = 16, 24
_SPOT_RADIUS = 0.1
"""The distance, in object lengths, within which two parts are on the same spot."""


class UnseenFigures(NamedTuple):
    """The behaviour of m constellations of one class in held-out images."""

    class_count: int
    other_count: int
    """The numbers of images of the class, and of other classes."""
    occurrence: Floats
    """(m, 2): the fractions of those two groups with an above-average match rate."""
    consistency: Floats | None
    """(m,): the fraction of the class's images whose strongest match is on the spot that is usual
    in training. None without a stable object."""


class _Scan(NamedTuple):
    rates: Floats
    """(images, m): the root of the match weight, per feature."""
    positions: Floats
    """(images, m, 3, 2): the parts of the strongest match, as fractions of the image's width.
    NaN without a match. The third part of a pair repeats its anchor."""


def rank_by_consistency(
    catalogue: ConstellationCatalogue, objects: ObjectCatalogue, label: str
) -> Ints:
    """Return the best constellations of class `label`, most consistent in training first."""
    indices = catalogue.get_class_indices(label)[:CANDIDATE_COUNT]
    items = select_class_items(catalogue.training.items, label, _MAX_CLASS_IMAGES)
    _, counts = find_usual_spots(_locate_on_object(catalogue, objects, label, items, indices))
    return indices[np.argsort(-counts, kind="stable")]


def measure_unseen(
    catalogue: ConstellationCatalogue,
    objects: ObjectCatalogue | None,
    label: str,
    indices: Ints,
    test_items: Sequence[Item],
) -> UnseenFigures | None:
    """Measure the constellations at `indices`. Return None if no test image has class `label`."""
    if not (class_items := select_class_items(test_items, label, _MAX_CLASS_IMAGES)):
        return None
    other_items = select_other_items(test_items, label, _MAX_OTHER_IMAGES)
    groups = [_scan_images(catalogue, items, indices).rates for items in (class_items, other_items)]
    mean_rates = np.concatenate(groups).mean(axis=0)
    occurrence = [(rates > mean_rates).sum(axis=0) / max(len(rates), 1) for rates in groups]
    consistency = None
    if objects is not None:
        training_items = select_class_items(catalogue.training.items, label, _MAX_CLASS_IMAGES)
        training, unseen = (
            _locate_on_object(catalogue, objects, label, items, indices)
            for items in (training_items, class_items)
        )
        consistency = _is_same_spot(unseen, find_usual_spots(training)[0]).mean(axis=0)
    return UnseenFigures(len(groups[0]), len(groups[1]), np.transpose(occurrence), consistency)


def find_usual_spots(positions: Floats) -> tuple[Floats, Ints]:
    """Find the mode of each constellation's (images, m, parts, 2) `positions`, which may be NaN.

    Returns
    -------
    spots : (m, parts, 2)
    counts : (m,), the number of images that agree with each spot
    """
    counts = _is_same_spot(positions[:, None], positions).sum(axis=1)
    return positions[counts.argmax(axis=0), np.arange(positions.shape[1])], counts.max(axis=0)


def _is_same_spot(first: Floats, second: Floats) -> np.ndarray:
    return np.asarray((np.linalg.norm(first - second, axis=-1) <= _SPOT_RADIUS).all(axis=-1))


def _locate_on_object(
    catalogue: ConstellationCatalogue,
    objects: ObjectCatalogue,
    label: str,
    items: Sequence[Item],
    indices: Ints,
) -> Floats:
    """Return `_Scan.positions` in the object's frame, and NaN for a match outside the object."""
    positions = _scan_images(catalogue, items, indices).positions
    located = np.full_like(positions, np.nan)
    subjects = objects.create_subjects(items[: len(positions)], label)
    for row, subject in enumerate(subjects):
        if subject.corners is None:
            continue
        detection = objects.find_objects(subject.item, label)[0]
        pixels = positions[row].reshape(-1, 2) * subject.pixels.shape[1]
        points = detection.transform.invert().transform_points(pixels).reshape(-1, 3, 2)
        # A symmetric object is detected at either mirroring, but pairs are never mirrored.
        points[..., 0] *= -1 if detection.mirrored else 1
        extent = objects.model.outline_sizes[detection.constellation_index] / 2 + _SPOT_RADIUS
        is_inside = (np.abs(points) <= extent).all(axis=(1, 2))
        located[row, is_inside] = points[is_inside]
    return located


def _scan_images(catalogue: ConstellationCatalogue, items: Sequence[Item], indices: Ints) -> _Scan:
    """Match the constellations at `indices` in as many of `items` as `SCAN_BUDGET` allows."""

    def scan_image(item: Item) -> tuple[Floats, Floats]:
        _, features, matches = catalogue.match_item(item, indices)
        totals = np.bincount(matches.constellations, matches.weights, len(indices))
        order = np.argsort(-matches.weights, kind="stable")
        matched, first_rows = np.unique(matches.constellations[order], return_index=True)
        parts = matches.parts[order[first_rows]]
        parts = np.where(parts < 0, parts[:, :1], parts)
        positions = np.full((len(indices), 3, 2), np.nan)
        positions[matched] = np.stack([features.x[parts], features.y[parts]], -1) / features.width
        return np.sqrt(totals) / max(len(features), 1), positions

    def scan_all() -> _Scan:
        results = plan_scan(catalogue.encoder, items).map_images(scan_image, items, "Matching")
        return _Scan(
            np.reshape([rates for rates, _ in results], (len(results), len(indices))),
            np.reshape([positions for _, positions in results], (len(results), len(indices), 3, 2)),
        )

    encoder = catalogue.encoder
    key = compute_cache_key("pair scan", encoder.key, compute_images_key(items), indices.tolist())
    return encoder.caches.image_cache.get_or_compute(key, scan_all)
