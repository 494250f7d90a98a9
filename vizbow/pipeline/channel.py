"""Fitting one channel: its vocabulary, then its constellations or objects, then its weighting."""

from dataclasses import replace
from functools import partial

import numpy as np

from vizbow.constellations.bounds import select_voting_images
from vizbow.constellations.model import Constellations
from vizbow.encoding.weighting import Weighting
from vizbow.errors import InputError
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.keys import compute_component_key
from vizbow.pipeline.trace import trace_image
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.vocabulary import compute_vocabulary_key, fit_vocabulary
from vizbow.recipe.schema import Recipe
from vizbow.retrieval.inverted_index import CodedImage
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.parallel import map_parallel
lazy from vizbow.pipeline.objects import fit_objects


def fit_encoder(
    training: TrainingSet, recipe: Recipe, channel_index: int = 0, caches: Caches = DEFAULT_CACHES
) -> Encoder:
    """Fit the channel of `recipe` at `channel_index`. Only its `bin_model` uses labels."""
    channel, scaling = recipe.channels[channel_index], training.get_scaling(recipe)
    stages = fit_vocabulary(training, channel.stages, scaling, caches)
    vocabulary_key = compute_vocabulary_key(training, channel.stages, scaling)
    encoder = Encoder(channel, stages, scaling, vocabulary_key, caches=caches)
    if stages.needs_labels and not stages.coder.supports_constellations:
        raise InputError(
            f"coding={channel.coding} gives signed codes, which constellations cannot use."
        )
    if stages.has_constellations and training.classes:
        encoder = _fit_constellations(encoder, training)
    if stages.has_objects and training.classes:
        encoder = fit_objects(encoder, training)
    return encoder if stages.weighting.is_identity else _fit_weighting(encoder, training)


def load_voting_images(encoder: Encoder, training: TrainingSet) -> list[CodedImage]:
    """Return the features and codes of the training images at `select_voting_images`."""

    def load_image(index: int) -> CodedImage:
        trace = trace_image(encoder, training.items[index], use_stored_codes=True)
        return trace.features, trace.codes

    indices = select_voting_images(training.labels).tolist()
    return list(map_parallel(load_image, indices, "Encoding images"))


def _fit_constellations(encoder: Encoder, training: TrainingSet) -> Encoder:
    learner, caches = encoder.stages.constellation_learner, encoder.caches

    def compute_constellations() -> Constellations:
        labels = training.labels[select_voting_images(training.labels)]
        return learner.fit(load_voting_images(encoder, training), labels, encoder.word_count)

    key = compute_cache_key(training.key, encoder.codes_key, compute_component_key(learner))
    constellations = caches.model_cache.get_or_compute(
        key, partial(caches.load_or_compute, key, compute_constellations)
    )
    return replace(encoder, constellations=constellations, constellations_key=key)


def _fit_weighting(encoder: Encoder, training: TrainingSet) -> Encoder:
    weighting = encoder.stages.weighting

    def compute_weighting() -> Weighting:
        # A power alone learns nothing from the images, and the α slider must not wait for them.
        histograms = np.zeros((1, encoder.bin_count), np.float32)
        if weighting.needs_histograms:
            unweighted = replace(encoder, stages=replace(encoder.stages, weighting=Weighting()))
            histograms = compute_histograms(unweighted, training.items)[0]
        constellation_count = encoder.bin_count - encoder.word_bin_count
        return weighting.fit(histograms, encoder.word_count, constellation_count)

    key = compute_cache_key(
        training.images_key, encoder.pooling_key, compute_component_key(weighting)
    )
    fitted_weighting = encoder.caches.model_cache.get_or_compute(key, compute_weighting)
    stages = replace(encoder.stages, weighting=fitted_weighting)
    return replace(encoder, stages=stages, weighting_key=key)
