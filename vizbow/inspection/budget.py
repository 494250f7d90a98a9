"""Bounds that keep an inspection within seconds and a few hundred megabytes under any setting."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Pixels
from vizbow.components import Cost
from vizbow.constellations.model import NO_PART, Constellations
from vizbow.data.collection import Item
from vizbow.data.image_io import reduce_image
from vizbow.features.base import Features
from vizbow.pipeline.cost import estimate_trace_cost
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.scaling import MIN_SHORT_SIDE
from vizbow.pipeline.trace import EncodingTrace
from vizbow.retrieval.inverted_index import build_inverted_index
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.progress import iterate_with_progress
from vizbow.vocabulary.codes import Codes

SCAN_BUDGET = Cost(seconds=12, memory_bytes=400 << 20)
"""The cost of one pass over training images, with empty caches."""
MAX_POSTINGS = 2_000_000
"""The size of an inverted index. Building it takes about 100 bytes a posting."""
MAX_MATCHES = 4_000_000
MAX_CODE_ENTRIES = 30_000_000

_MIN_IMAGE_COUNT = 4
_MIN_KEYPOINTS = 4
# About twice the fraction of keypoint pairs whose relative pose falls in a given cell.
_CELL_HIT_RATE = 1 / 16


class ScanPlan(NamedTuple):
    """How to process training images within `SCAN_BUDGET`."""

    encoder: Encoder
    """Its working size is reduced if even a few images exceed the budget at the original one."""
    image_count: int
    """The number of images that may be read, at least 1."""
    batch_size: int
    """The number of images that may be in memory at once."""
    image_bytes: float
    """The peak memory of the most costly image."""

    @property
    def memory_bytes(self) -> float:
        """The peak memory of the pass, with one image in each thread."""
        thread_count = os.process_cpu_count() or 1
        return self.image_bytes * min(self.image_count, self.batch_size, thread_count)

    def map_images[Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], step: str
    ) -> list[Result]:
        """Apply `function` to the first `image_count` of `items`, `batch_size` at a time."""
        batches = list(batched(items[: self.image_count], self.batch_size, strict=False))
        results: list[Result] = []
        for batch, progress_range in iterate_with_progress(batches):
            with progress_range:
                results += map_parallel(function, batch, step)
        return results


def plan_scan(
    encoder: Encoder, items: Sequence[Item], max_feature_count: int | None = None
) -> ScanPlan:
    """Fit a pass over `items` into `SCAN_BUDGET`.

    Parameters
    ----------
    max_feature_count
        The number of features of each image that the pass encodes, if not all.
    """
    scaling = encoder.scaling
    while True:
        sizes = [scaling.compute_size(item.size) for item in items]
        costs = {
            size: estimate_trace_cost(
                encoder.stages, size, 0, lists_codes=False, max_feature_count=max_feature_count
            )
            for size in set(sizes)
        }
        seconds = np.cumsum([costs[size].seconds for size in sizes])
        image_count = int((seconds <= SCAN_BUDGET.seconds).sum())
        image_bytes = max((costs[size].memory_bytes for size in sizes[:image_count]), default=0)
        fits_memory = 2 * image_bytes <= SCAN_BUDGET.memory_bytes
        has_enough_images = image_count >= min(_MIN_IMAGE_COUNT, len(items))
        if (fits_memory and has_enough_images) or scaling.max_side <= MIN_SHORT_SIDE:
            return ScanPlan(
                replace(encoder, scaling=scaling),
                max(image_count, 1),
                max(int(SCAN_BUDGET.memory_bytes // max(image_bytes, 1)), 1),
                image_bytes,
            )
        scaling = replace(scaling, max_side=math.ceil(scaling.max_side / math.sqrt(2)))


def limit_image_size(encoder: Encoder, pixels: Pixels) -> Pixels:
    """Return (height, width, 3) `pixels`, reduced if their trace exceeds the memory budget."""
    height, width = pixels.shape[:2]
    cost = estimate_trace_cost(encoder.stages, (width, height), 0, lists_codes=False)
    scale = math.sqrt(SCAN_BUDGET.memory_bytes / cost.memory_bytes)
    return reduce_image(pixels, math.ceil(scale * max(width, height)))


def estimate_code_length(encoder: Encoder) -> float:
    """Estimate the number of entries in the complete code of one feature."""
    length = encoder.coder.estimate_code_length(encoder.stages.appearance_dimension)
    return min(length, encoder.word_count)


def get_bounded_codes(trace: EncodingTrace, max_entries: float = MAX_CODE_ENTRIES) -> Codes:
    """Return the codes as they are pooled, or only their largest entries above `max_entries`."""
    entry_count = len(trace.features) * estimate_code_length(trace.encoder)
    is_too_long = trace.encoder.coder.can_sum_codes and entry_count > max_entries
    return trace.displayed_codes if is_too_long else trace.weighted_codes


def limit_keypoints(
    constellations: Constellations, features: Features, codes: Codes, geometry: bool
) -> Constellations:
    """Return `constellations`, with a smaller `max_keypoints` if needed for `MAX_MATCHES`.

    The number of matches is quadratic in a word's postings for pairs, and cubic for triples.
    """
    words = constellations.words
    word_count, hit_rate = int(words.max(initial=0)) + 1, _CELL_HIT_RATE if geometry else 1
    while constellations.max_keypoints > _MIN_KEYPOINTS:
        index = build_inverted_index([(features, codes)], word_count, constellations.max_keypoints)
        postings = np.diff(index.starts).astype(np.float64)[words]
        part_choices = np.where(words[:, 1:] == NO_PART, 1, hit_rate * postings[:, 1:])
        if postings[:, 0] @ part_choices.prod(axis=1) <= MAX_MATCHES:
            break
        max_keypoints = max(int(index.feature_counts[0]) * 2 // 3, 1)
        constellations = replace(constellations, max_keypoints=max_keypoints)
    return constellations
