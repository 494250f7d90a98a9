"""Distances between histograms, cached for each pyramid level.

χ² is a sum over bins, so new levels need only their own distances, and a new regularisation none.
"""

from collections.abc import Sequence
from functools import partial

from vizbow.array_types import Floats
from vizbow.classifiers.base import PairwiseDistance
from vizbow.encoding.pyramid import iterate_levels
from vizbow.metrics.pairwise import compute_distances
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.keys import compute_component_key
from vizbow.runtime.cache import compute_cache_key, compute_source_digest

# Below this product of pairs and bins, computing takes about as long as storing.
_MIN_CACHED_OPERATIONS = 10**9
_MAX_CACHED_PAIRS = 25_000_000


def create_cached_distance(encoders: Sequence[Encoder], *image_keys: str) -> PairwiseDistance:
    """Return a distance function for the training images, and others, that `image_keys` name."""

    def compute_channel_distances(channel_index: int, a: Floats, b: Floats | None) -> Floats:
        encoder, pair_count = encoders[channel_index], len(a) * len(a if b is None else b)

        def load_segment(bins: slice, segment_key: str) -> Floats:
            compute = partial(compute_distances, a, b, encoder.coder.metric, bins)
            operation_count = pair_count * (bins.stop - bins.start)
            if operation_count < _MIN_CACHED_OPERATIONS or pair_count > _MAX_CACHED_PAIRS:
                return compute()
            version = compute_source_digest("vizbow.metrics")
            key = compute_cache_key(segment_key, image_keys, version)
            return encoder.caches.load_or_compute(key, compute)

        first_segment, *other_segments = _split_histogram(encoder)
        distances = load_segment(*first_segment)
        for segment in other_segments:
            distances += load_segment(*segment)
        return distances

    return compute_channel_distances


def _split_histogram(encoder: Encoder) -> list[tuple[slice, str]]:
    """Return each level's bins with a key, or a single segment if the levels interact."""
    stages, bins_per_cell = encoder.stages, encoder.word_count * encoder.bins_per_word
    is_separable = stages.weighting.is_identity and not stages.coder.pooling.is_normalised
    if not is_separable or encoder.bin_model is not None:
        return [(slice(0, encoder.bin_count), encoder.key)]
    unpooled_key = encoder.codes_key, compute_component_key(stages.saliency), stages.mirror
    segments = []
    for level in iterate_levels(stages.pyramids):
        start = level.first_cell * bins_per_cell
        key = compute_cache_key(unpooled_key, level.cues, level.division_count)
        segments.append((slice(start, start + level.cell_count * bins_per_cell), key))
    return segments
