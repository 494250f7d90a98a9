"""The decomposition of an image's scores over bins, and from there over words and features."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
lazy from scipy.spatial import KDTree

from vizbow.array_types import Floats, Ints
from vizbow.data.collection import Item
from vizbow.features.base import Features
from vizbow.inspection.budget import MAX_POSTINGS, get_bounded_codes, limit_keypoints
from vizbow.inspection.contributions import WordContribution, select_contributions
from vizbow.pipeline.model import Model
from vizbow.pipeline.trace import EncodingTrace
from vizbow.runtime.cache import compute_cache_key
lazy from vizbow.constellations import matching

_MAP_SIDE = 128


@dataclass(frozen=True)
class ScoreAttribution:
    """For each of m classes, score = `mean_score` + the sum over `features`, `words` or `maps`.

    A classifier's baseline belongs to no feature, and can outweigh all bins. Its difference from
    `mean_score` is therefore divided equally among the features, so that the difference of two
    classes' attributions adds up to the margin between them. Without features, all are zero.
    """

    scores: tuple[float, ...]
    mean_score: float
    """The mean of the image's scores over all classes of the model."""
    features: tuple[Floats, ...]
    """(m, n) for each channel."""
    words: tuple[Floats, ...]
    """(m, K + constellations) for each channel, summed over the cells."""
    maps: Floats
    """(m, height, width): `features` on a downscaled image."""
    contributions: tuple[WordContribution, ...]
    """The strongest for the first class, followed by the strongest against it."""


def attribute_scores(model: Model, item: Item, class_indices: Sequence[int]) -> ScoreAttribution:
    """Decompose the scores of `item` for one class, or for a first class and its rivals."""
    key = compute_cache_key("attribution", model.key, item.digest, list(map(int, class_indices)))
    return model.encoders[0].caches.image_cache.get_or_compute(
        key, lambda: _compute_attribution(model, model.trace_image(item), class_indices)
    )


def rasterise_attributions(features: Features, amounts: Floats) -> Floats:
    """Blur each of the (n,) `amounts` over its feature's patch. The map keeps their sum."""
    scale = _MAP_SIDE / max(features.width, features.height)
    height, width = (max(round(side * scale), 1) for side in (features.height, features.width))
    rows = (features.y * scale).astype(int).clip(0, height - 1)
    pixel_indices = rows * width + (features.x * scale).astype(int).clip(0, width - 1)
    half_octaves = np.round(2 * np.log2(np.maximum(features.radius * scale / 2, 1.5)))
    total = np.zeros((height, width), np.float32)
    for half_octave in np.unique(half_octaves):
        mask = half_octaves == half_octave
        impulses = np.bincount(pixel_indices[mask], amounts[mask], total.size).reshape(total.shape)
        sigma = 2 ** (half_octave / 2)
        total += cv2.GaussianBlur(impulses, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
    return total


def _compute_attribution(
    model: Model, traces: Sequence[EncodingTrace], class_indices: Sequence[int]
) -> ScoreAttribution:
    kernels = model.create_kernels(traces)
    scores = model.classifier.decision_function(kernels)[0]
    results = [model.classifier.attribute_score(kernels, index) for index in class_indices]
    feature_count = max(sum(len(trace.features) for trace in traces), 1)
    offsets = np.array([[result.baseline - scores.mean()] for result in results]) / feature_count
    features, words = [], []
    for channel_index, trace in enumerate(traces):
        class_bins = [result.bins[channel_index] for result in results]
        feature_amounts = [_attribute_features(trace, bins) for bins in class_bins]
        features.append(np.array(feature_amounts) + offsets)
        word_sums = [_sum_word_bins(trace, bins) for bins in class_bins]
        words.append(np.array(word_sums) + offsets * _count_word_features(trace))
    maps = [
        sum(map(rasterise_attributions, [trace.features for trace in traces], amounts, strict=True))
        for amounts in zip(*features, strict=True)
    ]
    margins = [amounts[0] - amounts[1:].sum(axis=0) for amounts in words]
    return ScoreAttribution(
        scores=tuple(scores[list(class_indices)].tolist()),
        mean_score=float(scores.mean()),
        features=tuple(features),
        words=tuple(words),
        maps=np.array(maps),
        contributions=select_contributions(traces, margins),
    )


def _split_bins(trace: EncodingTrace, bins: Floats) -> tuple[Floats, Floats]:
    """Return the (cells, K) sums of each word's bins, and the (constellations,) other bins."""
    encoder = trace.encoder
    word_bins, constellation_bins = np.split(bins, [encoder.word_bin_count])
    shape = encoder.stages.cell_count, encoder.word_count, -1
    return word_bins.reshape(shape).sum(axis=2), constellation_bins


def _sum_word_bins(trace: EncodingTrace, bins: Floats) -> Floats:
    """Return the (K + constellations,) sums of `bins` over the cells."""
    word_attributions, constellation_bins = _split_bins(trace, bins)
    return np.append(word_attributions.sum(axis=0), constellation_bins)


def _count_word_features(trace: EncodingTrace) -> Floats:
    """Divide the feature count among the words by code weight. Constellations get zeros."""
    encoder, codes = trace.encoder, get_bounded_codes(trace)
    length = encoder.word_count + encoder.bin_count - encoder.word_bin_count
    weights = np.bincount(codes.words, np.abs(codes.weights), length)
    return (weights * len(trace.features) / (weights.sum() or 1)).astype(np.float32)


def _attribute_features(trace: EncodingTrace, bins: Floats) -> Floats:
    """Return (n,) attributions. A mirror image's go to the features of the same patches."""
    # A keypoint can be detected on one side only, and the other then has no feature to take it.
    if not (trace.encoder.stages.mirror and len(trace.features) and len(trace.mirrored.features)):
        return _attribute_unmirrored(trace, bins)
    direct, mirrored = np.abs(trace.pooled_histogram), np.abs(trace.mirrored.pooled_histogram)
    fractions = np.divide(mirrored, direct + mirrored, np.zeros_like(direct), where=mirrored > 0)
    mirrored_amounts = _attribute_unmirrored(trace.mirrored, bins * fractions)
    counterparts = _find_counterparts(trace.mirrored.features, trace.features)
    amounts = _attribute_unmirrored(trace, bins * (1 - fractions))
    return amounts + np.bincount(counterparts, mirrored_amounts, len(amounts))


def _find_counterparts(mirrored: Features, features: Features) -> Ints:
    """Return, for each of `mirrored`, the nearest of `features` in position and radius."""
    points = np.column_stack([features.x, features.y, features.radius])
    queries = np.column_stack([mirrored.width - mirrored.x, mirrored.y, mirrored.radius])
    return KDTree(points).query(queries)[1]


def _attribute_unmirrored(trace: EncodingTrace, bins: Floats) -> Floats:
    encoder, features, pooling = trace.encoder, trace.features, trace.encoder.coder.pooling
    word_attributions, constellation_bins = _split_bins(trace, bins)
    vectors = trace.vectors if pooling.needs_vectors else None
    codes = get_bounded_codes(trace)
    amounts = pooling.attribute_bins(vectors, codes, trace.cells, word_attributions)
    if encoder.objects is not None:
        part_amounts: Floats = encoder.objects.compute_feature_shares(trace) @ constellation_bins
    elif encoder.constellations is not None:
        codes, geometry = get_bounded_codes(trace, MAX_POSTINGS), encoder.stages.geometry
        constellations = limit_keypoints(encoder.constellations, features, codes, geometry)
        part_amounts = matching.attribute_bins(
            constellations, features, codes, constellation_bins, geometry
        )
    else:
        return amounts
    # The bins without matches, or whose matches the bounds omit, are divided equally.
    remainder = float(constellation_bins.sum(dtype=np.float64) - part_amounts.sum())
    return amounts + part_amounts + remainder / max(len(features), 1)
