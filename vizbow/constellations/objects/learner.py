"""The object stage as a component: its settings, its fit and its cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from vizbow.array_types import Floats, Ints
from vizbow.components import Component, Cost
lazy from vizbow.constellations.objects.keypoints import ImageKeypoints
lazy from vizbow.constellations.objects.learning import learn_object_model
lazy from vizbow.constellations.objects.model import ObjectModel

OBJECT_MAX_SIDE = 640
"""The default working size. A scene is larger than the cropped photos that train its objects."""
WORDS_PER_KEYPOINT = 2

_SECONDS_PER_LEARNED_IMAGE = 0.07
_SECONDS_PER_CLASS = 1.0
_SECONDS_PER_PART_KEYPOINT = 5e-9
_INDEXING_SECONDS_PER_KEYPOINT = 3e-6
# The descriptor, its projection and its embedding.
_BYTES_PER_KEYPOINT = 4 * (128 + 128 + 64)
_BYTES_PER_PART = 400
_MEAN_IMAGE_BYTES = 310_000
_SCRATCH_BYTES = 30e6


@dataclass(frozen=True)
class ObjectLearner(Component):
    """Learns up to `objects` constellations of `object_parts` parts for each class."""

    title = "Objects"
    settings = ("objects", "object_parts", "false_positive_rate")

    objects: int = 0
    object_parts: int = 800
    false_positive_rate: float = 0.03

    def fit(
        self,
        images: Sequence[ImageKeypoints],
        class_indices: Ints,
        class_count: int,
        word_vectors: Floats,
        seed: int,
    ) -> ObjectModel:
        """Learn from `images` and their (images,) `class_indices`, where −1 marks a negative."""
        return learn_object_model(
            images,
            class_indices,
            word_vectors,
            class_count=class_count,
            part_count=self.object_parts,
            max_view_count=self.objects,
            false_positive_rate=self.false_positive_rate,
            seed=seed,
        )

    def estimate_bin_count(self, class_count: int) -> int:
        """Return the number of bins that the objects add to a histogram."""
        return class_count if self.objects else 0

    def estimate_model_bytes(self, class_count: int) -> int:
        """Return an upper bound on the size of the learned arrays."""
        view_bytes = _MEAN_IMAGE_BYTES + _BYTES_PER_PART * self.object_parts
        return class_count * self.objects * view_bytes

    def estimate_cost(self, image_count: int, class_count: int, feature_count: int) -> Cost:
        """Estimate the cost of `fit` on images of `feature_count` keypoints, with their memory."""
        if not self.objects:
            return Cost()
        seconds = _SECONDS_PER_LEARNED_IMAGE * image_count + _SECONDS_PER_CLASS * class_count
        keypoint_bytes = _BYTES_PER_KEYPOINT * image_count * feature_count
        return Cost(
            seconds * max(self.object_parts / ObjectLearner.object_parts, 1),
            keypoint_bytes + 4 * _SCRATCH_BYTES + self.estimate_model_bytes(class_count),
        )

    def estimate_matching_cost(self, class_count: int, feature_count: int) -> Cost:
        """Estimate the cost of `detect_objects` on one image."""
        if not self.objects:
            return Cost()
        part_count = class_count * self.objects * self.object_parts
        seconds = _INDEXING_SECONDS_PER_KEYPOINT + _SECONDS_PER_PART_KEYPOINT * part_count
        return Cost(seconds * feature_count, _SCRATCH_BYTES)
