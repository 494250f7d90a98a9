"""Learning an `ObjectModel` from images and class labels."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, fields

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.appearance import AppearanceSpace, fit_appearance_space
from vizbow.constellations.objects.calibration import compute_threshold
from vizbow.constellations.objects.frame import estimate_outline
from vizbow.constellations.objects.growth import Grower
from vizbow.constellations.objects.keypoints import ImageKeypoints, index_keypoints
from vizbow.constellations.objects.model import ObjectModel
from vizbow.constellations.objects.parts import Parts, create_empty_parts
from vizbow.constellations.objects.views import (
    MIN_STABILITY,
    NULL_SAMPLE_COUNT,
    View,
    compute_stability,
    learn_views,
)
from vizbow.errors import InputError
from vizbow.runtime.parallel import map_parallel

PART_COUNT = 800
MAX_VIEW_COUNT = 2
FALSE_POSITIVE_RATE = 0.03
MAX_IMAGES_PER_CLASS = 120
WHITENING_SAMPLE_COUNT = 30_000
BACKGROUND_SAMPLE_COUNT = 2_000


def learn_object_model(
    images: Sequence[ImageKeypoints],
    labels: Ints,
    word_centres: Floats,
    *,
    class_count: int | None = None,
    part_count: int = PART_COUNT,
    max_view_count: int = MAX_VIEW_COUNT,
    false_positive_rate: float = FALSE_POSITIVE_RATE,
    seed: int = 0,
) -> ObjectModel:
    """Learn constellations for each class. The order of images and of classes has no effect.

    Parameters
    ----------
    images : the training images; a class uses a sample of at most `MAX_IMAGES_PER_CLASS`
    labels : (image_count,) class indices. An image labelled −1 serves only as a negative.
    word_centres : (word_count, 128) the vocabulary that `ImageKeypoints.words` refers to
    class_count : by default, the highest label plus 1
    part_count : the maximum number of parts in a constellation
    max_view_count : the maximum number of constellations in a class
    false_positive_rate : the target fraction of images without any object that get a detection

    Raises
    ------
    InputError
        If no image has keypoints.
    """
    class_count = int(labels.max(initial=-1)) + 1 if class_count is None else class_count
    order = _shuffle_by_content(images, seed)
    if len(order) == 0:
        raise InputError("No training image has keypoints, so no object can be learned.")
    rng = np.random.default_rng(seed)
    per_image = -(-WHITENING_SAMPLE_COUNT // len(order))
    sample = np.concatenate([rng.permutation(images[i].descriptors)[:per_image] for i in order])
    space = fit_appearance_space(sample, word_centres)
    background = space.embed_descriptors(rng.permutation(sample)[:BACKGROUND_SAMPLE_COUNT])
    grower = Grower(space, background, part_count)
    members = [order[labels[order] == label][:MAX_IMAGES_PER_CLASS] for label in range(class_count)]

    def learn_class(label: int) -> list[View]:
        negatives = order[labels[order] != label][:NULL_SAMPLE_COUNT]
        return learn_views(
            grower,
            [index_keypoints(images[index], space) for index in members[label]],
            [index_keypoints(images[index], space) for index in negatives],
            max_view_count,
        )

    class_views = list(map_parallel(learn_class, range(class_count), "Growing constellations"))
    return _assemble_model(class_views, members, space, false_positive_rate)


def _shuffle_by_content(images: Sequence[ImageKeypoints], seed: int) -> Ints:
    """Return the indices of the images with keypoints, in an order set by content and `seed`.

    Exact duplicates occur once, since a copy in another fold would make any image look stable.
    """
    indices = {
        hashlib.sha256(f"{seed}:".encode() + image.poses.tobytes()).digest(): index
        for index, image in enumerate(images)
        if len(image.poses)
    }
    return np.array([indices[digest] for digest in sorted(indices)], np.int64)


def _assemble_model(
    class_views: list[list[View]],
    members: list[Ints],
    space: AppearanceSpace,
    false_positive_rate: float,
) -> ObjectModel:
    labels = np.repeat(np.arange(len(class_views)), [len(views) for views in class_views])
    views = [view for views in class_views for view in views]
    stabilities = np.array([compute_stability(views) for views in class_views])
    is_stable = stabilities >= MIN_STABILITY
    # The typed empty arrays give a model without any constellation its shapes.
    all_parts = [view.parts for view in views] or [create_empty_parts()]
    instance_images = [members[c][v.instance_indices] for c, v in zip(labels, views, strict=True)]
    transforms = [astuple(transform) for view in views for transform in view.instance_transforms]
    part_arrays = {
        f"part_{field.name}": np.concatenate([getattr(parts, field.name) for parts in all_parts])
        for field in fields(Parts)
    }
    return ObjectModel(
        **{f"space_{name}": array for name, array in vars(space).items()},
        **part_arrays,
        part_offsets=np.cumsum([0, *(len(view.parts) for view in views)]),
        class_indices=labels,
        outline_sizes=np.array([estimate_outline(view.parts)[1] for view in views]).reshape(-1, 2),
        reference_scales=np.array(
            [np.median([t.scale for t in view.instance_transforms]) for view in views]
        ),
        null_locations=np.array([view.null.location for view in views]),
        null_scales=np.array([view.null.scale for view in views]),
        instance_offsets=np.cumsum([0, *(len(view.instance_indices) for view in views)]),
        instance_images=np.concatenate([np.empty(0, np.int64), *instance_images]),
        instance_transforms=np.array(transforms).reshape(-1, 5),
        stabilities=stabilities,
        is_stable=is_stable,
        threshold=np.array(compute_threshold(false_positive_rate, int(is_stable[labels].sum()))),
    )
