"""The histograms of many images, computed in parallel and cached in blocks."""

from collections import deque
from collections.abc import Callable, Sequence
from operator import attrgetter

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.data.collection import Item
from vizbow.encoding.partial_sums import get_partition_levels, pool_partial_sums
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.keys import compute_images_key
from vizbow.pipeline.trace import EncodingTrace, trace_image
from vizbow.pipeline.working_image import choose_cache_policy
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.parallel import map_parallel

_MAX_BLOCK_SIZE = 8
_MIN_BLOCK_COUNT = 16


def compute_histograms(encoder: Encoder, items: Sequence[Item]) -> tuple[Floats, Ints]:
    """Return the (images, bins) histograms of `items`, and their (images,) feature counts."""
    histograms = np.empty((len(items), encoder.bin_count), np.float32)
    feature_counts = np.empty(len(items), np.int64)
    block_size = min(1 + len(items) // _MIN_BLOCK_COUNT, _MAX_BLOCK_SIZE)
    cache_policy = choose_cache_policy(items, encoder.scaling, encoder.stages, encoder.caches)

    def fill_block(start: int) -> None:
        with cache_policy():
            results = _load_unweighted_block(encoder, items[start : start + block_size])
        for row, (histogram, feature_count) in enumerate(results, start):
            histograms[row] = encoder.stages.weighting.weight_histogram(histogram)
            feature_counts[row] = feature_count

    deque(map_parallel(fill_block, range(0, len(items), block_size), "Encoding images"), maxlen=0)
    return histograms, feature_counts


def _load_unweighted_block(encoder: Encoder, items: Sequence[Item]) -> list[tuple[Floats, int]]:
    """Cache the last intermediate result from which other pyramid levels can be pooled."""
    stages, images_key = encoder.stages, compute_images_key(items)
    is_poolable = not stages.mirror and not stages.coder.pooling.needs_vectors
    stores_codes = is_poolable and not stages.uses_code_sums

    def read_traces[Result](read: Callable[[EncodingTrace], Result]) -> list[tuple[Result, int]]:
        traces = (trace_image(encoder, item, use_stored_codes=stores_codes) for item in items)
        return [(read(trace), len(trace.features)) for trace in traces]

    def compute_block() -> list[tuple[Floats, int]]:
        return read_traces(attrgetter("unweighted_histogram"))

    # Pooling stored codes is faster than reading a pyramid, but matching constellations is not.
    if stores_codes and stages.pyramids and encoder.bin_model is None:
        return compute_block()
    if is_poolable and stages.uses_code_sums and stages.pyramids:
        partitions = [(pyramid.cues, get_partition_levels(pyramid)) for pyramid in stages.pyramids]
        key = compute_cache_key(images_key, encoder.codes_key, partitions)
        block = encoder.caches.load_or_compute(key, lambda: read_traces(attrgetter("partial_sums")))
        return [(pool_partial_sums(sums, stages.pyramids), count) for sums, count in block]
    key = compute_cache_key(images_key, encoder.pooling_key)
    return encoder.caches.load_or_compute(key, compute_block)
