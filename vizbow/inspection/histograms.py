"""The distances between images' histograms, and the features that fill each bin."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.data.collection import Item
from vizbow.encoding.pyramid import quantise_cue
from vizbow.inspection.features import sample_at_features
from vizbow.inspection.matches import find_bounded_matches
from vizbow.inspection.words import find_word_votes
from vizbow.metrics.pairwise import Metric, compute_distances
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.trace import EncodingTrace, trace_image
from vizbow.runtime.parallel import map_parallel
from vizbow.vocabulary.codes import Codes

MIN_VISIBLE_WEIGHT = 0.08
"""Code entries up to this magnitude are omitted."""
_MAX_LINKED_MATCHES = 200_000


class BinLinks(NamedTuple):
    """The m contributions of features to bins."""

    features: Ints
    """(m,)"""
    bins: Ints
    """(m,): a word's index is `cell × K + word`, whatever its number of bins."""
    weights: Floats
    """(m,)"""


class HistogramRow(NamedTuple):
    """One image of a comparison of histograms."""

    role: str
    trace: EncodingTrace
    distance: float
    """The `compute_scaled_distance` from the first image."""
    voters: Ints
    """The features with a visible weight on the selected word."""
    weights: Floats
    links: BinLinks | None = None


def compute_scaled_distance(a: Floats, b: Floats, metric: Metric) -> float:
    """Return a distance between (bins,) histograms: 0 if they agree, and 1 if they are unrelated.

    For χ², it is ½ χ² after scaling each to sum 1, since the raw χ² grows with the number of
    levels. Euclidean histograms have unit norm, and get ½ ‖a − b‖², which is 1 if orthogonal.
    """
    if metric == "chi2":
        a, b = (histogram / (histogram.sum() or 1) for histogram in (a, b))
    return float(compute_distances(a[None], b[None], metric)[0, 0]) / 2


def get_bin_word(encoder: Encoder, bin_index: int) -> int | None:
    """Return the word that a bin belongs to, or None for the bin of a constellation."""
    if bin_index >= encoder.word_bin_count:
        return None
    return bin_index // encoder.bins_per_word % encoder.word_count


def compare_histograms(
    traces: Mapping[str, EncodingTrace], word: int, *, link_bins: bool = True
) -> list[HistogramRow]:
    """Compare each of `traces`, by role, with the first, and find its votes for `word`."""
    reference = next(iter(traces.values()))
    return [
        _create_row(role, trace, reference, trace.displayed_codes, word)._replace(
            links=_link_bins(trace) if link_bins else None
        )
        for role, trace in traces.items()
    ]


def preview_histograms(
    items: Mapping[str, Item], word: int, encoder: Encoder
) -> list[HistogramRow]:
    """Return `compare_histograms` without links, faster, for an encoder that is used only once."""

    def encode_image(item: Item) -> tuple[EncodingTrace, Codes]:
        trace = trace_image(encoder, item)
        _ = trace.histogram  # A lazy property, which must be computed in the worker thread.
        return trace, trace.encode_for_word(word, MIN_VISIBLE_WEIGHT)

    results = list(map_parallel(encode_image, list(items.values()), "Coding"))
    return [
        _create_row(role, trace, results[0][0], codes, word)
        for role, (trace, codes) in zip(items, results, strict=True)
    ]


def compute_band_colours(trace: EncodingTrace, band_count: int) -> Pixels:
    """Return the (`band_count`, 3) mean RGB colour of the features in each colour band."""
    bands = quantise_cue(trace.cues["colour"], band_count)
    planes = sample_at_features(trace.pixels, trace.features).T
    sums = np.stack([np.bincount(bands, plane, band_count) for plane in planes], axis=1)
    counts = np.bincount(bands, minlength=band_count)
    return (sums / np.maximum(counts, 1)[:, None]).astype(np.uint8)


def _create_row(
    role: str, trace: EncodingTrace, reference: EncodingTrace, codes: Codes, word: int
) -> HistogramRow:
    metric = trace.encoder.coder.metric
    distance = compute_scaled_distance(reference.histogram, trace.histogram, metric)
    voters, weights = find_word_votes(codes, word)
    is_visible = weights > MIN_VISIBLE_WEIGHT
    return HistogramRow(role, trace, distance, voters[is_visible], weights[is_visible])


def _link_bins(trace: EncodingTrace) -> BinLinks:
    encoder, codes, cells = trace.encoder, trace.displayed_codes, trace.cells
    is_visible = np.abs(codes.weights) > MIN_VISIBLE_WEIGHT
    features = codes.get_feature_indices()[is_visible]
    links = BinLinks(
        np.tile(features, len(cells)),
        (cells[:, features] * encoder.word_count + codes.words[is_visible]).ravel(),
        np.tile(np.abs(codes.weights[is_visible]), len(cells)),
    )
    if encoder.objects is not None:
        shares = encoder.objects.compute_feature_shares(trace)
        features, class_indices = np.nonzero(shares)
        return BinLinks(
            np.append(links.features, features),
            np.append(links.bins, encoder.word_bin_count + class_indices),
            np.append(links.weights, shares[features, class_indices]),
        )
    if encoder.constellations is None:
        return links
    matches = find_bounded_matches(encoder, trace.features, codes)
    parts = matches.parts
    if len(parts) > _MAX_LINKED_MATCHES:
        parts[np.argsort(-matches.weights)[_MAX_LINKED_MATCHES:]] = -1
    rows, columns = np.nonzero(parts >= 0)
    return BinLinks(
        np.append(links.features, parts[rows, columns]),
        np.append(links.bins, encoder.word_bin_count + matches.constellations[rows]),
        np.append(links.weights, matches.weights[rows]),
    )
