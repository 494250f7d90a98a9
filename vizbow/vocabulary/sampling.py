"""The sample of training features that a vocabulary is learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats
from vizbow.errors import InputError
from vizbow.vocabulary.cues import Cue, compute_geometric_cues
from vizbow.vocabulary.projection import Projection
lazy from vizbow.features.base import Features

_MIN_PCA_SAMPLE_SIZE = 32_000


@dataclass(frozen=True)
class Sample:
    """Distinct training features in random order, and the projection that was fitted to them."""

    projection: Projection
    appearance: Floats
    """(n, D), projected."""
    cues: dict[Cue, Floats]


def compute_sample_size(required_size: int, *, pca: int, samples_words: bool) -> int:
    """Round `required_size` up to a power of two, so that similar settings share a sample.

    Sampled words need too few vectors to fit a PCA, so they get a larger sample if `pca` is set.
    """
    if pca and samples_words:
        required_size = max(required_size, _MIN_PCA_SAMPLE_SIZE)
    return 1 << (required_size - 1).bit_length()


def create_sample(
    images: Sequence[Features], projection: Projection, coded: Sequence[Cue], seed: int
) -> Sample:
    """Concatenate features, fit `projection` to them, remove duplicates and shuffle.

    Parameters
    ----------
    images
        The features that were selected from each training image.
    projection
        Supplies the settings. The sample holds a fitted copy.
    coded
        The coded cues. Features are duplicates if they agree in appearance and in these.
    seed
        Seeds the order.

    Raises
    ------
    InputError
        If there are no features.
    """
    if not (images := [features for features in images if len(features)]):
        raise InputError(
            "No features were found in the training images: they are blank, or too small."
        )
    descriptors = np.concatenate([features.descriptors for features in images])
    image_colours = [features.colours for features in images if features.colours is not None]
    colours = np.concatenate(image_colours) if image_colours else None
    projection = projection.fit(descriptors, colours)
    appearance = projection.project_descriptors(descriptors, colours)

    image_cues = [compute_geometric_cues(features) for features in images]
    cues = {cue: np.concatenate([values[cue] for values in image_cues]) for cue in image_cues[0]}
    if colours is not None and projection.has_colour_cue:
        cues["colour"] = projection.compute_colour_cue(colours)

    # Flat backgrounds repeat one vector thousands of times, which would fill the vocabulary.
    rng = np.random.default_rng(seed)
    hashes = np.einsum("nd,d->n", appearance, rng.random(appearance.shape[1]))
    for cue in coded:
        hashes += rng.random() * cues[cue]
    indices = rng.permutation(np.sort(np.unique(hashes, return_index=True)[1]))
    return Sample(projection, appearance[indices], {cue: cues[cue][indices] for cue in cues})
