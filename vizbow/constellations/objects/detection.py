"""Detection of learned objects in an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.calibration import NullDistribution
from vizbow.constellations.objects.correspondences import find_correspondences
from vizbow.constellations.objects.keypoints import ImageKeypoints, index_keypoints
from vizbow.constellations.objects.matching import Hypothesis, match_parts
from vizbow.constellations.objects.model import ObjectModel
from vizbow.geometry.similarity import Similarity

MIN_MATCH_COUNT = 4
"""Fewer pairs than this constrain a pose too little to count as an arrangement."""
MAX_OVERLAP = 0.4
"""The fraction of the smaller outline that two instances of one class may share."""
MAX_SHARED_EVIDENCE = 0.5
"""The fraction of a detection's evidence that may lie inside better detections."""
MAX_SMALL_SCALE = 0.5
"""The upper bound of the search for small objects, relative to the median training instance."""
SMALL_SCORE_OFFSET = 2.0
"""Added to the scores of that search. The fine parts cannot match at its scales, so its chance
scores are lower than calibrated: by 1 at the median and by 3 at the 90th percentile."""


@dataclass(frozen=True)
class Detection:
    """One hypothesis of an object, in the pixels of the keypoints, with p matched parts."""

    class_index: int
    view_index: int
    """0 for the class's main view."""
    constellation_index: int
    score: float
    """About −log of the expected number of chance matches this good; comparable across classes."""
    present: bool
    """Whether the class is stable, `score` reaches the threshold, and no better detection
    explains the same keypoints."""
    transform: Similarity
    """From the constellation's frame to pixels. It also locates the unmatched parts."""
    scale: float
    """The size relative to the median training instance."""
    corners: Floats
    """(4, 2) the outline, from the object's own top left corner."""
    part_indices: Ints
    """(p,) rows of `model.get_parts(constellation_index)`."""
    keypoint_indices: Ints
    evidence: Floats
    """(p,) each pair's positive contribution to the raw score."""

    @property
    def x(self) -> float:
        return self.transform.x

    @property
    def y(self) -> float:
        return self.transform.y

    @property
    def angle(self) -> float:
        """Degrees in [0, 360), clockwise on the screen, applied after any mirroring."""
        return float(np.degrees(self.transform.angle) % 360)

    @property
    def mirrored(self) -> bool:
        return self.transform.mirrored


def detect_objects(
    model: ObjectModel,
    keypoints: ImageKeypoints,
    *,
    class_indices: Sequence[int] | None = None,
    max_part_count: int | None = None,
    small_only: bool = False,
) -> list[Detection]:
    """Return each class's best hypothesis and all further present instances, best first.

    A class for which no part matches is reported upright at the image's centre, with no parts.

    Parameters
    ----------
    class_indices : the classes to search for; all by default
    max_part_count : use only this many of each constellation's strongest parts. Scores stay
        calibrated for all parts, so `present` is then conservative.
    small_only : search only up to `MAX_SMALL_SCALE`. A small object has few votes, so its Hough
        peak is otherwise often below those of larger chance matches.
    """
    space = model.get_space()
    image = index_keypoints(keypoints, space)
    empty = np.zeros(0, np.int32)
    candidates = []
    for index, class_index in enumerate(model.class_indices.tolist()):
        if class_indices is not None and class_index not in class_indices:
            continue
        parts = model.get_parts(index).select_rows(slice(max_part_count))
        null = NullDistribution(float(model.null_locations[index]), float(model.null_scales[index]))
        centred = Similarity(image.width / 2, image.height / 2, model.reference_scales[index])
        max_scale = MAX_SMALL_SCALE * centred.scale if small_only else np.inf
        hypotheses = match_parts(parts, image, space.mirror_signs, max_scale=max_scale)
        offset = SMALL_SCORE_OFFSET if small_only and hypotheses else 0.0
        candidates += [
            (null.standardise_score(hypothesis.score, len(image.poses)) + offset, index, hypothesis)
            for hypothesis in hypotheses or [Hypothesis(0.0, centred, empty, empty, np.zeros(0))]
        ]
    candidates.sort(key=lambda candidate: -candidate[0])

    detections: list[Detection] = []
    listed_classes = set()
    for score, index, hypothesis in candidates:
        class_index = int(model.class_indices[index])
        present = bool(score >= model.threshold and model.is_stable[class_index])
        present = present and len(hypothesis.evidence) >= MIN_MATCH_COUNT
        if class_index in listed_classes and not present:
            continue
        transform = hypothesis.transform
        corners = transform.transform_points(model.get_outline(index))
        points = image.poses[hypothesis.keypoint_indices, :2]
        present = present and not is_suppressed(
            class_index, corners, points, hypothesis.evidence, detections
        )
        if present or class_index not in listed_classes:
            listed_classes.add(class_index)
            detections.append(
                Detection(
                    class_index,
                    model.get_constellation_indices(class_index).index(index),
                    index,
                    score,
                    present,
                    transform,
                    float(transform.scale / model.reference_scales[index]),
                    corners,
                    hypothesis.part_indices,
                    hypothesis.keypoint_indices,
                    hypothesis.evidence,
                )
            )
    return detections


def is_suppressed(
    class_index: int, corners: Floats, points: Floats, evidence: Floats, better: list[Detection]
) -> bool:
    outline = corners.astype(np.float32)
    is_inside = np.zeros(len(points), bool)
    for detection in better:
        if not detection.present:
            continue
        other = detection.corners.astype(np.float32)
        if detection.class_index == class_index:
            area = min(cv2.contourArea(outline), cv2.contourArea(other))
            if cv2.intersectConvexConvex(outline, other)[0] > MAX_OVERLAP * area:
                return True
        inverse = detection.transform.invert()
        extent = np.abs(inverse.transform_points(other)).max(axis=0)
        is_inside |= (np.abs(inverse.transform_points(points)) < 1.2 * extent).all(axis=1)
    return bool(evidence[is_inside].sum() > MAX_SHARED_EVIDENCE * evidence.sum())


def compute_centre_votes(
    model: ObjectModel,
    keypoints: ImageKeypoints,
    constellation_index: int,
    *,
    mirrored: bool = False,
    max_part_count: int | None = None,
) -> tuple[Floats, Floats, Ints, Ints]:
    """Return the c votes of the Hough transform, for drawing.

    Returns
    -------
    votes : (c, 4) the object's centre x and y, pixels per unit of the frame, and angle in radians
    weights, part_indices, keypoint_indices : (c,) each
    """
    space = model.get_space()
    parts = model.get_parts(constellation_index).select_rows(slice(max_part_count))
    image = index_keypoints(keypoints, space)
    pairs = find_correspondences(parts, image, mirrored, space.mirror_signs)
    x, y, log_scale, angle = pairs.votes
    weights = pairs.log_ratios * pairs.weights
    votes = np.column_stack([x, y, np.exp(log_scale), angle])
    return votes, weights, pairs.part_indices, pairs.keypoint_indices
