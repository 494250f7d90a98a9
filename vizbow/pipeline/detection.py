"""Detection of a model's objects in a full-size image.

The whole image is searched at the working size. If that would shrink small objects below what can
be detected, overlapping tiles of larger copies are searched too. At the finest resolution, an
image or tile in which nothing is present is searched again, for small objects only.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.constellations.objects.detection import Detection, detect_objects, is_suppressed
from vizbow.constellations.objects.keypoints import ImageKeypoints
from vizbow.constellations.objects.learned import LearnedObjects
from vizbow.constellations.objects.learner import OBJECT_MAX_SIDE
from vizbow.data.collection import Item
from vizbow.data.image_io import Size
from vizbow.errors import InputError
from vizbow.features.object_keypoints import FineObjectKeypoints, ObjectKeypoints
from vizbow.geometry.similarity import Similarity
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.model import Model
from vizbow.pipeline.trace import trace_image, trace_pixels
from vizbow.runtime.parallel import map_parallel

MIN_SCALE = 0.3
"""The smallest object that is searched for, relative to the median training instance."""
_MIN_OBJECT_PIXELS = 90
"""The size that such an object should have in the finest level."""
_TILE_SIDE, _TILE_OVERLAP = OBJECT_MAX_SIDE, 160
_MIN_LEVEL_RATIO, _MAX_LEVEL_RATIO = 1.4, 2.6
_MAX_LEVEL_SIDE = 4096
# A larger object is cut by the tiles, and the next coarser level shows it whole.
_MAX_TILE_OBJECT_PIXELS = 400


class MatchedPart(NamedTuple):
    """A part of a constellation, and the keypoint that it matches."""

    part: int
    """Its rank in the constellation, strongest first."""
    x: float
    y: float
    radius: float
    angle: float
    evidence: float


@dataclass(frozen=True)
class ObjectDetection:
    """An object hypothesis, in pixels of the upright, full-size image and clockwise degrees."""

    label: str | float
    score: float
    """About −log of the expected number of chance matches this good."""
    present: bool
    """Whether it passes the learned threshold, and its class has a stable arrangement."""
    x: float
    y: float
    angle: float
    scale: float
    """The size relative to the median training instance."""
    mirrored: bool
    """Whether the object is mirrored left to right, before it is turned by `angle`."""
    corners: tuple[tuple[float, float], ...]
    """The outline, from the object's own top left corner."""
    parts: tuple[MatchedPart, ...]


class _Candidate(NamedTuple):
    """A detection, and the (p, 4) poses of its keypoints, in full-size pixels."""

    detection: Detection
    poses: Floats


def get_object_encoder(model: Model) -> tuple[Encoder, LearnedObjects]:
    """Return the first encoder with objects, and those. Raise InputError if there is none."""
    for encoder in model.encoders:
        if encoder.objects is not None:
            return encoder, encoder.objects
    raise InputError(
        "This model has no objects, so it can classify but not detect. "
        'Train one with the preset "objects".'
    )


def detect_in_image(model: Model, item: Item) -> list[ObjectDetection]:
    """Return each class's best hypothesis and every further present instance, best first.

    Raises
    ------
    InputError
        If `model` has no objects, or `item` cannot be read.
    """
    encoder, objects = get_object_encoder(model)
    trace = trace_image(encoder, item)
    working_side = max(trace.pixels.shape[:2])
    to_full_size = Similarity(scale=max(item.size) / working_side)
    candidates = _list_candidates(trace.detections, trace.object_keypoints, to_full_size)
    stable_scales = objects.full_size_scales[objects.model.is_stable[objects.model.class_indices]]
    sides = list_level_sides(max(item.size), working_side, float(stable_scales.min(initial=np.inf)))
    for side in sides:
        candidates += _search_tiles(encoder, objects, item, side, sides)
    if len(stable_scales) and not sides and not any(each.present for each in trace.detections):
        keypoints = _extract_fine_keypoints(encoder, trace.pixels)
        candidates += _search_small_objects(objects, keypoints, to_full_size)
    return [_convert_candidate(model, objects, each) for each in _merge_candidates(candidates)]


def list_level_sides(full_side: int, working_side: int, object_side: float) -> list[int]:
    """Return the ascending long sides of the copies that are searched in tiles.

    Parameters
    ----------
    full_side, working_side
        The long side of the image: in its file, and where it is searched whole.
    object_side
        The size of the smallest class's median training instance, in full-size pixels.
    """
    zoom = min(_MIN_OBJECT_PIXELS / (MIN_SCALE * object_side), 1)
    ratio = min(full_side * zoom, _MAX_LEVEL_SIDE) / working_side
    if ratio < _MIN_LEVEL_RATIO:
        return []
    count = math.ceil(math.log(ratio, _MAX_LEVEL_RATIO))
    return [round(working_side * ratio ** (level / count)) for level in range(1, count + 1)]


def list_tile_origins(size: Size) -> list[tuple[int, ...]]:
    """Return the left and top of evenly spaced, overlapping tiles that cover `size`."""

    def list_starts(length: int) -> list[int]:
        last_start = max(length - _TILE_SIDE, 0)
        count = 1 + math.ceil(last_start / (_TILE_SIDE - _TILE_OVERLAP))
        return np.linspace(0, last_start, count).round().astype(int).tolist()

    return list(itertools.product(*map(list_starts, size)))


def _search_tiles(
    encoder: Encoder, objects: LearnedObjects, item: Item, side: int, sides: Sequence[int]
) -> list[_Candidate]:
    """Return the present objects in the tiles of a copy whose long side is `side`, of `sides`."""
    pixels = item.read(side)
    factor = max(item.size) / max(pixels.shape[:2])
    origins = list_tile_origins((pixels.shape[1], pixels.shape[0]))
    # A Bonferroni correction: all tiles together add half of the false positive rate.
    penalty = math.log(2 * len(sides) * len(origins))

    def search_tile(origin: tuple[int, ...]) -> list[_Candidate]:
        left, top = origin
        trace = trace_pixels(encoder, pixels[top : top + _TILE_SIDE, left : left + _TILE_SIDE])
        to_full_size = Similarity(left * factor, top * factor, factor)
        candidates = _list_candidates(trace.detections, trace.object_keypoints, to_full_size)
        if side == max(sides) and not any(each.present for each in trace.detections):
            candidates = _search_small_objects(objects, trace.object_keypoints, to_full_size)
        return [
            _Candidate(replace(detection, score=detection.score - penalty), poses)
            for detection, poses in candidates
            if detection.present
            and detection.score - penalty >= objects.model.threshold
            and detection.transform.scale <= _MAX_TILE_OBJECT_PIXELS * factor
        ]

    return list(itertools.chain(*map_parallel(search_tile, origins, "Searching tiles")))


def _extract_fine_keypoints(encoder: Encoder, pixels: Pixels) -> ImageKeypoints:
    """Return the keypoints of `pixels`, with the fine ones that the ranking by size drops."""
    if isinstance(encoder.stages.extractor, ObjectKeypoints):
        encoder = replace(encoder, stages=replace(encoder.stages, extractor=FineObjectKeypoints()))
    return trace_pixels(encoder, pixels).object_keypoints


def _search_small_objects(
    objects: LearnedObjects, keypoints: ImageKeypoints, to_full_size: Similarity
) -> list[_Candidate]:
    detections = detect_objects(objects.model, keypoints, small_only=True)
    return _list_candidates(detections, keypoints, to_full_size)


def _list_candidates(
    detections: Sequence[Detection], keypoints: ImageKeypoints, to_full_size: Similarity
) -> list[_Candidate]:
    return [
        _Candidate(
            replace(
                detection,
                transform=to_full_size.compose(detection.transform),
                corners=to_full_size.transform_points(detection.corners),
            ),
            to_full_size.transform_poses(keypoints.poses[detection.keypoint_indices]),
        )
        for detection in detections
    ]


def _merge_candidates(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """Sort by score, and drop the instances that another tile or level found with a higher one."""
    merged: list[_Candidate] = []
    for detection, poses in sorted(candidates, key=lambda each: -each.detection.score):
        better, class_index = [each.detection for each in merged], detection.class_index
        present = detection.present and not is_suppressed(
            class_index, detection.corners, poses[:, :2], detection.evidence, better
        )
        if present or all(each.class_index != class_index for each in better):
            merged.append(_Candidate(replace(detection, present=present), poses))
    return merged


def _convert_candidate(
    model: Model, objects: LearnedObjects, candidate: _Candidate
) -> ObjectDetection:
    detection, poses = candidate
    matches = zip(
        detection.part_indices.tolist(), poses.tolist(), detection.evidence.tolist(), strict=True
    )
    reference_scale = objects.full_size_scales[detection.constellation_index]
    return ObjectDetection(
        label=model.classes[detection.class_index],
        score=float(detection.score),
        present=detection.present,
        x=detection.x,
        y=detection.y,
        angle=detection.angle,
        scale=float(detection.transform.scale / reference_scale),
        mirrored=detection.mirrored,
        corners=tuple((x, y) for x, y in detection.corners.tolist()),
        parts=tuple(
            MatchedPart(part, x, y, radius, math.degrees(angle), evidence)
            for part, (x, y, radius, angle), evidence in sorted(matches)
        ),
    )
