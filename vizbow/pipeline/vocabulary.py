"""Learning a channel's projection and words from a sample of training features."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from vizbow.encoding.base import Coder
from vizbow.features.base import Features
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.keys import compute_component_key, get_encoding_version
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.working_image import WorkingImage, choose_cache_policy
from vizbow.recipe.stages import ChannelStages
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.progress import report_progress
from vizbow.vocabulary.codebook import Codebook
from vizbow.vocabulary.projection import Projection
from vizbow.vocabulary.sampling import Sample, create_sample

_MAX_SAMPLED_IMAGES = 500
_MIN_FEATURES_PER_IMAGE = 32
_MAX_STORED_SAMPLE_SIZE = 1 << 15


def count_sampled_images(stages: ChannelStages, image_count: int) -> int:
    """Return how many of `image_count` images the sample is drawn from."""
    return min(image_count, stages.sample_size // _MIN_FEATURES_PER_IMAGE, _MAX_SAMPLED_IMAGES)


def draw_sample(
    training: TrainingSet,
    stages: ChannelStages,
    scaling: ImageScaling,
    caches: Caches = DEFAULT_CACHES,
) -> Sample:
    """Return random features of the vocabulary images, an equal number from each."""
    seed, items = training.seed, training.vocabulary_items or training.items

    def compute_sample() -> Sample:
        # Sorting by content makes the sample independent of the names and the order of the files.
        distinct_items = [item for _, item in sorted({item.digest: item for item in items}.items())]
        order = np.random.default_rng(seed).permutation(len(distinct_items))
        indices = order[: count_sampled_images(stages, len(order))].tolist()
        features_per_image = math.ceil(stages.sample_size / len(indices))
        cache_policy = choose_cache_policy(items, scaling, stages, caches)

        def sample_image(index: int) -> Features:
            with cache_policy():
                image = WorkingImage(distinct_items[index], scaling, caches)
                features = image.extract_features(stages)
            rows = np.random.default_rng([seed, index]).permutation(len(features))
            return features.select(rows[:features_per_image])

        samples = list(map_parallel(sample_image, indices, "Sampling features"))
        return create_sample(samples, stages.projection, stages.coordinate_coding.coded, seed)

    key = _compute_sample_key(training, stages, scaling)
    if stages.sample_size > _MAX_STORED_SAMPLE_SIZE:
        return caches.model_cache.get_or_compute(key, compute_sample)
    load_sample = partial(caches.load_or_compute, key, compute_sample)
    return caches.model_cache.get_or_compute(key, load_sample)


def fit_coder(sample: Sample, stages: ChannelStages, seed: int) -> Coder:
    """Return the coder of `stages`, fitted to the augmented vectors of `sample`."""
    coding = stages.coordinate_coding
    vectors = coding.augment_vectors(sample.appearance, sample.cues)
    return stages.coder.fit(vectors, seed, coding.cue_dimension, coding.alpha)


def fit_vocabulary(
    training: TrainingSet, stages: ChannelStages, scaling: ImageScaling, caches: Caches
) -> ChannelStages:
    """Return `stages` with a fitted projection and coder."""

    def compute_vocabulary() -> tuple[Projection, Codebook]:
        sample = draw_sample(training, stages, scaling, caches)
        report_progress("Learning words")
        return sample.projection, fit_coder(sample, stages, training.seed).codebook

    # Sampled words are cheap to learn again, and the α slider produces many sets of them.
    memory_cache = caches.image_cache if stages.coder.samples_words else caches.model_cache
    key = compute_vocabulary_key(training, stages, scaling)
    projection, codebook = memory_cache.get_or_compute(
        key, partial(caches.load_or_compute, key, compute_vocabulary)
    )
    return replace(stages, projection=projection, coder=replace(stages.coder, codebook=codebook))


def compute_vocabulary_key(
    training: TrainingSet, stages: ChannelStages, scaling: ImageScaling
) -> str:
    """Hash everything that the fitted projection and words depend on."""
    coding = stages.coordinate_coding
    return compute_cache_key(
        _compute_sample_key(training, stages, scaling),
        compute_component_key(stages.coder, "words"),
        compute_component_key(coding) if coding.coded else None,
    )


def _compute_sample_key(training: TrainingSet, stages: ChannelStages, scaling: ImageScaling) -> str:
    return compute_cache_key(
        sorted(item.digest for item in training.vocabulary_items or training.items),
        [training.seed, scaling.max_side, scaling.is_legacy, stages.sample_size],
        compute_component_key(stages.extractor),
        compute_component_key(stages.projection),
        stages.coordinate_coding.coded,
        sorted(stages.cues & {"angle", "colour"}),
        get_encoding_version(),
    )
