"""Fitting the object stage of a channel."""

from dataclasses import replace
from functools import partial

import numpy as np

from vizbow.array_types import Ints, Pixels
from vizbow.constellations.bounds import select_voting_images
from vizbow.constellations.objects.keypoints import ImageKeypoints
from vizbow.constellations.objects.learned import LearnedObjects
from vizbow.constellations.objects.mean_image import MEAN_IMAGE_SIDE, compute_mean_image
from vizbow.data.duplicates import group_fingerprints
from vizbow.errors import InputError
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.keys import compute_component_key
from vizbow.pipeline.trace import trace_image
from vizbow.pipeline.training_set import TrainingSet
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.parallel import map_parallel


def fit_objects(encoder: Encoder, training: TrainingSet) -> Encoder:
    """Return `encoder`, whose words are fitted, with the objects of the classes of `training`."""
    learner_key, caches = compute_component_key(encoder.stages.object_learner), encoder.caches
    key = compute_cache_key(training.key, encoder.vocabulary_key, learner_key)
    learn_objects = partial(_learn_objects, encoder, training)
    objects = caches.model_cache.get_or_compute(
        key, partial(caches.load_or_compute, key, learn_objects)
    )
    return replace(encoder, objects=objects, constellations_key=key)


def select_distinct_images(training: TrainingSet) -> Ints:
    """Return the indices of the images that learning reads: one of each group of near-duplicates.

    A copy in another fold would be found by parts learned from its original, so that any class
    would appear stable.
    """
    groups = group_fingerprints(training.items)
    first_indices: dict[object, int] = {}
    for index, item in enumerate(training.items):
        first_indices.setdefault((groups[item.fingerprint], item.box), index)
    indices = np.array(list(first_indices.values()))
    return indices[select_voting_images(training.labels[indices])]


def _learn_objects(encoder: Encoder, training: TrainingSet) -> LearnedObjects:
    indices, scaling = select_distinct_images(training), encoder.scaling
    is_positive = training.labels[indices] > 0
    # An image with several labels is an instance of the rarest.
    class_indices = np.where(is_positive, is_positive.sum(axis=0), np.inf).argmin(axis=1)

    def load_keypoints(index: int) -> ImageKeypoints:
        return trace_image(encoder, training.items[index]).object_keypoints

    images = list(map_parallel(load_keypoints, indices.tolist(), "Encoding images"))
    model = encoder.stages.object_learner.fit(
        images, class_indices, len(training.classes), encoder.coder.word_vectors, training.seed
    )
    if len(training.classes) == 1 and not model.constellation_count:
        raise InputError(
            "No object was learned: that needs parts that recur in at least 2 distinct photos. "
            f"Without near-duplicates, the number of photos is {len(indices)}."
        )
    model = replace(model, instance_images=indices[model.instance_images])

    def summarize_instances(constellation_index: int) -> tuple[Pixels, float]:
        instances = [(training.items[i], t) for i, t in model.get_instances(constellation_index)]
        scales = [
            transform.scale * max(item.size) / max(scaling.compute_size(item.size))
            for item, transform in instances
        ]
        images = ((trace_image(encoder, item).pixels, transform) for item, transform in instances)
        return compute_mean_image(images), float(np.median(scales))

    views = range(model.constellation_count)
    mean_images = np.empty((len(views), MEAN_IMAGE_SIDE, MEAN_IMAGE_SIDE, 3), np.uint8)
    scales = np.empty(len(views))
    for index, summary in enumerate(map_parallel(summarize_instances, views, "Averaging images")):
        mean_images[index], scales[index] = summary
    return LearnedObjects(model, mean_images, scales)
