"""The word of each feature of an image, and maps of the image by word."""

import cv2
import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.features.base import Features
from vizbow.inspection.features import compute_prominence, select_prominent_feature
from vizbow.inspection.occurrences import Occurrences
from vizbow.pipeline.trace import EncodingTrace
from vizbow.vocabulary.codes import Codes

_MAP_SIDE = 400
_MAP_OPACITY = 165
_TILE_SIZE = 24
_TILES_PER_SIDE = 26


def find_strongest_words(trace: EncodingTrace) -> Ints:
    """Return the (n,) word of each feature's largest weight, or −1 for an empty code."""
    return trace.displayed_codes.find_strongest_words()


def find_dominant_word(trace: EncodingTrace) -> int:
    """Return the most frequent word, weighted by prominence, without which the sky's would win."""
    words = find_strongest_words(trace)
    weights = compute_prominence(trace.pixels, trace.features) ** 2
    return int(np.bincount(words[words >= 0], weights[words >= 0], minlength=1).argmax())


def find_word_votes(codes: Codes, word: int) -> tuple[Ints, Floats]:
    """Return the indices of the features with an entry for `word`, and each entry's magnitude."""
    entries = np.flatnonzero(codes.words == word)
    return np.searchsorted(codes.starts, entries, side="right") - 1, np.abs(codes.weights[entries])


def select_finest_features(trace: EncodingTrace) -> Ints:
    """Return the indices of a grid's smallest patches, or of all features if there is no grid."""
    radius = trace.features.radius
    if not trace.encoder.stages.extractor.is_on_grid:
        return np.arange(len(radius))
    return np.flatnonzero(radius == radius.min(initial=np.inf))


def select_typical_feature(trace: EncodingTrace) -> int:
    """Return the most prominent feature of the dominant word. The image must have features."""
    indices: Ints = np.flatnonzero(find_strongest_words(trace) == find_dominant_word(trace))
    if not len(indices):
        indices = select_finest_features(trace)
    return select_prominent_feature(trace.pixels, trace.features, indices)


def compute_word_colours(word_vectors: Floats) -> Pixels:
    """Map (K, D) words to (K, 3) RGB colours by their first three principal components.

    The red–green axis gets the third, which is the least informative.
    """
    centred = word_vectors - word_vectors.mean(axis=0)
    axes = np.linalg.svd(centred[:200], full_matrices=False)[2]
    components = centred @ axes[np.arange(3) % len(axes)].T
    first, second, third = (components.argsort(axis=0).argsort(axis=0) / len(word_vectors)).T
    lab = np.stack([42 + 52 * second, 80 * third - 30, 140 * first - 65], axis=1)
    return (255 * cv2.cvtColor(lab[None].astype(np.float32), cv2.COLOR_Lab2RGB)[0]).astype(np.uint8)


def render_word_map(trace: EncodingTrace) -> Pixels:
    """Return a translucent RGBA map in which each pixel has the colour of the nearest word."""
    if not len(trace.features):
        return np.zeros((1, 1, 4), np.uint8)
    words = _map_nearest_words(trace, _MAP_SIDE)
    # Coded cues are omitted, because position would otherwise dominate the colours.
    cue_dimension = trace.encoder.stages.coordinate_coding.cue_dimension
    colours = compute_word_colours(trace.encoder.coder.word_vectors[:, : -cue_dimension or None])
    return np.dstack([colours[words], np.where(words < 0, 0, _MAP_OPACITY).astype(np.uint8)])


def render_word_mosaic(trace: EncodingTrace, occurrences: Occurrences) -> Pixels:
    """Return a mosaic in which each tile is the most typical training patch of the nearest word."""
    if not len(trace.features):
        return np.zeros((1, 1, 4), np.uint8)
    words = _map_nearest_words(trace, _TILES_PER_SIDE)
    tiles = {
        word: occurrences.crop_typical_patch(word, _TILE_SIZE) for word in np.unique(words).tolist()
    }
    return np.vstack([np.hstack([tiles[word] for word in row]) for row in words.tolist()])


def _map_nearest_words(trace: EncodingTrace, long_side: int) -> Ints:
    nearest = _map_nearest_features(trace.features, select_finest_features(trace), long_side)
    return find_strongest_words(trace)[nearest]


def _map_nearest_features(features: Features, indices: Ints, long_side: int) -> Ints:
    """Return a map of the image's shape that holds the nearest of `indices` to each pixel."""
    scale = long_side / max(features.width, features.height)
    shape = max(round(features.height * scale), 1), max(round(features.width * scale), 1)
    seeds = np.full(shape, -1)
    rows = (features.y[indices] * scale).astype(int).clip(0, shape[0] - 1)
    seeds[rows, (features.x[indices] * scale).astype(int).clip(0, shape[1] - 1)] = indices
    labels = cv2.distanceTransformWithLabels(
        (seeds < 0).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    return seeds[seeds >= 0][labels.astype(int) - 1]
