"""An image at its working size, with its cached pixels, features and saliency maps."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.data.collection import Item
from vizbow.features.base import Features
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.keys import compute_component_key, get_feature_version
from vizbow.pipeline.scaling import ImageScaling
from vizbow.plugins.function import name_failing_image
from vizbow.recipe.stages import ChannelStages

_MAX_CACHED_PIXELS = 16_000_000


@dataclass(frozen=True)
class WorkingImage:
    """The input of a channel. Its arrays are shared through the caches, and must not be written."""

    item: Item
    scaling: ImageScaling
    caches: Caches = DEFAULT_CACHES
    original: WorkingImage | None = None
    """For a mirror image, the image that it mirrors."""

    @cached_property
    def key(self) -> str:
        size, is_mirrored = self.scaling.compute_size(self.item.size), self.original is not None
        return f"{self.item.digest} {size} {is_mirrored} {get_feature_version()}"

    @cached_property
    def pixels(self) -> Pixels:
        """(height, width, 3)"""
        if self.original is not None:
            return np.asarray(cv2.flip(self.original.pixels, 1), np.uint8)
        read_pixels = partial(self.scaling.read_pixels, self.item)
        return self.caches.image_cache.get_or_compute(self.key, read_pixels)

    def create_mirror_image(self) -> Self:
        """Return the horizontally mirrored copy of this image."""
        return replace(self, original=self)

    def extract_features(self, stages: ChannelStages, *, angles: bool = False) -> Features:
        """Return the features, with the angles and colours that the cues of `stages` need.

        A blank image, whose descriptors are all zero, has none.
        """
        extractor = stages.extractor
        # Angles cost little beside a slow extractor, and one cached result then serves every cue.
        # On a network's grid they are seldom used, and would add to every forward pass.
        includes_angles = extractor.is_slow and not extractor.is_on_grid
        angles = angles or includes_angles or "angle" in stages.cues
        colours = extractor.has_colours or "colour" in stages.cues
        keeps_blank = colours or self.scaling.is_legacy

        def compute_features() -> Features:
            with name_failing_image(self.item.name):
                features = extractor.extract_features(self.pixels, angles=angles, colours=colours)
            if keeps_blank or any(map(np.any, features.descriptors)):
                return features
            return features.select(np.arange(0))

        key = f"{self.key} {compute_component_key(extractor)} {angles} {colours} {keeps_blank}"
        load_features: Callable[[], Features] = compute_features
        # An image without a file, such as the camera's, must leave nothing on the disk.
        if extractor.is_slow and self.item.path is not None:
            load_features = partial(self.caches.load_or_compute, key, compute_features)
        return self.caches.image_cache.get_or_compute(key, load_features)

    def get_map(self, compute_map: Callable[[Pixels], Floats]) -> Floats:
        """Return `compute_map(pixels)`, which all channels share."""
        key = f"{self.key} {compute_map.__name__}"
        return self.caches.map_cache.get_or_compute(key, lambda: compute_map(self.pixels))


def choose_cache_policy(
    items: Sequence[Item], scaling: ImageScaling, stages: ChannelStages, caches: Caches
) -> Callable[[], AbstractContextManager[None]]:
    """Return the context in which a worker thread processes images of the batch `items`.

    If their features cannot all stay in memory, the context stores none: each would be evicted
    before its next use, and would itself evict what the pages show.
    """
    if stages.extractor.is_slow and caches.disk_cache is None:
        return nullcontext  # Memory is then the only way to avoid a second extraction.
    pixel_count = sum(math.prod(scaling.compute_size(item.size)) for item in items)
    return caches.image_cache.suspend_writes if pixel_count > _MAX_CACHED_PIXELS else nullcontext
