"""Learning the views of one class: growth, framing, calibration and the test of stability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.calibration import NullDistribution, add_margin, calibrate_parts
from vizbow.constellations.objects.frame import change_frame, find_upright_rotation, fit_frame
from vizbow.constellations.objects.growth import MAX_INSTANCE_COUNT, Grower
from vizbow.constellations.objects.keypoints import IndexedKeypoints
from vizbow.constellations.objects.parts import Parts
from vizbow.constellations.objects.splitting import find_main_group
from vizbow.geometry.similarity import Similarity

NULL_SAMPLE_COUNT = 60
MIN_HELD_OUT_SCORE = 3.0
"""The standardised held-out score from which a training image counts as found."""
MIN_INSTANCE_SCORE = 1.5
MIN_STABILITY = 0.5
MIN_VIEW_IMAGE_COUNT = 4
MIN_VIEW_FRACTION = 0.15


@dataclass(frozen=True)
class View:
    """One constellation of a class."""

    parts: Parts
    null: NullDistribution
    instance_indices: Ints
    """Indices into the class's images, best first."""
    instance_transforms: list[Similarity]
    held_out_scores: Floats
    """(image_count,) standardised scores of all the class's images."""


def learn_views(
    grower: Grower,
    images: Sequence[IndexedKeypoints],
    negatives: Sequence[IndexedKeypoints],
    max_view_count: int,
) -> list[View]:
    """Learn a main view, then further views from the images in which none is found.

    Parameters
    ----------
    images : the class's images, in random order
    negatives : images of other classes, in random order; may be empty
    """
    views: list[View] = []
    remaining = np.arange(len(images))
    min_count = max(MIN_VIEW_IMAGE_COUNT, MIN_VIEW_FRACTION * len(images))
    while len(views) < max_view_count and len(remaining) >= (min_count if views else 2):
        can_split = len(views) + 1 < max_view_count
        view = _learn_view(grower, images, remaining, negatives, min_count if can_split else np.inf)
        if view is None:
            break
        is_found = view.held_out_scores[remaining] >= MIN_HELD_OUT_SCORE
        if views and is_found.sum() < max(min_count, MIN_STABILITY * len(remaining)):
            break
        views.append(view)
        if is_found.sum() < min_count:
            break
        remaining = remaining[~is_found]
    return views


def compute_stability(views: Sequence[View]) -> float:
    """Return the fraction of a class's images in which a view is found when they are held out."""
    if not views:
        return 0.0
    scores = np.max([view.held_out_scores for view in views], axis=0)
    return float(np.mean(scores >= MIN_HELD_OUT_SCORE))


def _learn_view(
    grower: Grower,
    class_images: Sequence[IndexedKeypoints],
    indices: Ints,
    negatives: Sequence[IndexedKeypoints],
    min_group_count: float,
) -> View | None:
    """Learn one view from the images at `indices`, or from the larger of two distinct groups."""
    images = [class_images[index] for index in indices]
    alignment = grower.grow_alignment(images)
    accepted = alignment.select_best(0.9)
    parts = grower.estimate_parts(images, alignment.transforms, accepted, grower.part_count)
    if len(parts) == 0:
        return None
    signs = grower.space.mirror_signs
    group = find_main_group(parts, [images[index] for index in accepted], signs, min_group_count)
    if group is not None:
        return _learn_view(
            grower, class_images, indices[np.sort(accepted[group])], negatives, np.inf
        )

    raw_scores = np.empty(len(class_images))
    others = np.setdiff1d(np.arange(len(class_images)), indices)
    raw_scores[indices] = alignment.scores
    raw_scores[others] = grower.align_images(parts, [class_images[i] for i in others]).scores
    positives = class_images[: max(0, NULL_SAMPLE_COUNT // 2 - len(negatives))]
    parts, unweighted_null, null = calibrate_parts(parts, positives, negatives, grower.space)
    scores = np.array(
        [
            unweighted_null.standardise_score(score, len(image.poses))
            for score, image in zip(raw_scores, class_images, strict=True)
        ]
    )
    ranking = np.argsort(-scores[indices], kind="stable")[:MAX_INSTANCE_COUNT]
    instances = ranking[: max(2, np.count_nonzero(scores[indices] >= MIN_INSTANCE_SCORE))]
    transforms = [alignment.transforms[index] for index in instances]

    rotation = find_upright_rotation(parts, transforms)
    frame = rotation.compose(fit_frame(change_frame(parts, rotation, signs)))
    parts = change_frame(parts, frame, signs)
    parts = replace(parts, strengths=parts.strengths * parts.weights)
    parts = parts.select_rows(np.argsort(-parts.strengths, kind="stable"))
    transforms = [transform.compose(frame) for transform in transforms]
    return View(parts, add_margin(null, scores[indices]), indices[instances], transforms, scores)
