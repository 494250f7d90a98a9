"""What a constellation does with only its strongest parts: the alignment, and the votes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Bools, Floats, Pixels
from vizbow.data.collection import Item
from vizbow.inspection.objects import ObjectCatalogue
from vizbow.pipeline.keys import compute_images_key
from vizbow.runtime.parallel import map_parallel
lazy from vizbow.constellations.objects.detection import compute_centre_votes
lazy from vizbow.constellations.objects.keypoints import ImageKeypoints, index_keypoints
lazy from vizbow.constellations.objects.matching import match_parts
lazy from vizbow.constellations.objects.mean_image import compute_mean_image
lazy from vizbow.geometry.similarity import Similarity

_PART_COUNTS = 0, 2, 3, 4, 6, 8, 12, 20, 30, 50, 100, 200, 400
_MAX_CORNER_ERROR = 0.1
"""The mean distance, in object lengths, up to which two outlines have the same pose."""


class Alignment(NamedTuple):
    """n images, each aligned by its best match to the strongest `part_count` parts."""

    part_count: int
    mean_pixels: Pixels
    is_aligned: Bools
    """(n,): whether the pose is the one that all parts give."""


class CentreVotes(NamedTuple):
    """The c votes that the strongest parts cast in one image, strongest first."""

    pixels: Pixels
    keypoints: Floats
    """(c, 2): where each vote comes from."""
    centres: Floats
    """(c, 2): where it puts the object's centre."""
    weights: Floats
    corners: Floats | None
    """(4, 2): the outline of the best pose, or None if no part matches."""


def list_part_counts(catalogue: ObjectCatalogue, index: int) -> list[int]:
    """Return the steps of growth of constellation `index`, from no parts to all."""
    total = len(catalogue.model.get_parts(index))
    return [count for count in _PART_COUNTS if count < total] + [total]


def align_images(
    catalogue: ObjectCatalogue, index: int, items: Sequence[Item], part_count: int
) -> Alignment:
    """Align the non-empty `items` with `part_count` parts of constellation `index`.

    An image in which no part matches enters the mean as it is framed.
    """
    outline, total = catalogue.model.get_outline(index), len(catalogue.model.get_parts(index))

    def align_image(item: Item) -> tuple[tuple[Pixels, Similarity], bool]:
        pixels = catalogue.trace_item(item).pixels
        pose, reference = (_estimate_pose(catalogue, index, item, n) for n in (part_count, total))
        if pose is None or reference is None:
            height, width = pixels.shape[:2]
            return (pixels, Similarity(width / 2, height / 2, 0.7 * max(width, height))), False
        # The mirror image of a symmetric object is the same pose.
        corners = outline * np.array([1 if pose.mirrored == reference.mirrored else -1, 1])
        errors = pose.transform_points(corners) - reference.transform_points(outline)
        error = np.linalg.norm(errors, axis=1).mean() / reference.scale
        return (pixels, pose), bool(error <= _MAX_CORNER_ERROR)

    def compute_alignment() -> Alignment:
        instances, is_aligned = zip(*map_parallel(align_image, items, "Aligning"), strict=True)
        return Alignment(part_count, compute_mean_image(instances), np.array(is_aligned))

    name = "alignment", index, compute_images_key(items), part_count
    return catalogue.load_cached(name, compute_alignment)


def collect_votes(
    catalogue: ObjectCatalogue, index: int, item: Item, part_count: int
) -> CentreVotes:
    """Return the votes of `part_count` parts in `item`, at the mirroring of the best pose."""
    keypoints, pixels = _load_keypoints(catalogue, item), catalogue.trace_item(item).pixels
    if not part_count:
        return CentreVotes(pixels, np.empty((0, 2)), np.empty((0, 2)), np.empty(0), None)
    pose = _estimate_pose(catalogue, index, item, part_count)
    votes, weights, _, keypoint_indices = compute_centre_votes(
        catalogue.model,
        keypoints,
        index,
        mirrored=pose is not None and pose.mirrored,
        max_part_count=part_count,
    )
    order = np.argsort(-weights)
    return CentreVotes(
        pixels,
        keypoints.poses[keypoint_indices[order], :2],
        votes[order, :2],
        weights[order],
        None if pose is None else pose.transform_points(catalogue.model.get_outline(index)),
    )


def _load_keypoints(catalogue: ObjectCatalogue, item: Item) -> ImageKeypoints:
    name = "object keypoints", item.digest
    return catalogue.load_cached(name, lambda: catalogue.trace_item(item).object_keypoints)


def _estimate_pose(
    catalogue: ObjectCatalogue, index: int, item: Item, part_count: int
) -> Similarity | None:
    """Return the best pose of the strongest `part_count` parts, whatever its score."""
    if not part_count:
        return None
    space = catalogue.model.get_space()

    def match_strongest_parts() -> list[Similarity]:
        image = catalogue.load_cached(
            ("indexed keypoints", item.digest),
            lambda: index_keypoints(_load_keypoints(catalogue, item), space),
        )
        parts = catalogue.model.get_parts(index).select_rows(slice(part_count))
        return [
            each.transform for each in match_parts(parts, image, space.mirror_signs, max_count=1)
        ]

    poses = catalogue.load_cached(("pose", index, item.digest, part_count), match_strongest_parts)
    return poses[0] if poses else None
