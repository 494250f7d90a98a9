"""The features of training images that each word represents, with their patches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.data.collection import Item
from vizbow.features.patches import crop_patch
from vizbow.inspection.budget import ScanPlan, plan_scan
from vizbow.inspection.features import get_poses
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.keys import compute_images_key
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.working_image import WorkingImage
from vizbow.runtime.cache import compute_cache_key

_MAX_IMAGES = 64
_MAX_FEATURES_PER_IMAGE = 2500
_MAX_ROWS_PER_WORD = 1500
_PATCH_SIZE = 64


@dataclass(frozen=True)
class Occurrences:
    """n features of some training images, sorted by word and then by distance from it."""

    images: tuple[WorkingImage, ...]
    words: Ints
    """(n,)"""
    image_indices: Ints
    """(n,)"""
    poses: Floats
    """(n, 6): x, y, radius and the angle of the descriptor's frame, then x and y in [0, 1]."""

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(image.item for image in self.images)

    def crop_typical_patch(self, word: int, size: int) -> Pixels:
        """Return the (size, size, 3) patch nearest to `word`, or grey if it has no feature."""
        rows = self._get_rows(word)
        return self._crop_row(rows[0], size) if len(rows) else np.full((size, size, 3), 128, "u1")

    def crop_patches(self, word: int, count: int) -> list[tuple[Item, Pixels]]:
        """Return the patches nearest to `word`. Each image gives one before any gives a second."""
        rows = self._get_rows(word)[:_MAX_ROWS_PER_WORD]
        image_indices = self.image_indices[rows]
        rank_in_image = np.tril(image_indices[:, None] == image_indices).sum(axis=1)
        return [
            (self.images[self.image_indices[row]].item, self._crop_row(row, _PATCH_SIZE))
            for row in rows[np.argsort(rank_in_image, kind="stable")[:count]]
        ]

    def get_positions(self, word: int) -> tuple[Floats, Floats, Ints]:
        """Return x and y in [0, 1], and the index in `items`, of the features of `word`."""
        rows = self._get_rows(word)[:_MAX_ROWS_PER_WORD]
        return self.poses[rows, 4], self.poses[rows, 5], self.image_indices[rows]

    def compute_class_rates(self, word: int) -> dict[str, float]:
        """Return, for each class label, the occurrences of `word` per 1,000 features."""
        labels = np.array([item.label for item in self.items])
        word_counts = np.bincount(self.image_indices[self._get_rows(word)], minlength=len(labels))
        totals = np.bincount(self.image_indices, minlength=len(labels))
        return {
            label: 1000 * word_counts[labels == label].sum() / max(totals[labels == label].sum(), 1)
            for label in sorted({item.label for item in self.items if item.label is not None})
        }

    def _get_rows(self, word: int) -> Ints:
        return np.arange(*np.searchsorted(self.words, [word, word + 1]))

    def _crop_row(self, row: int, size: int) -> Pixels:
        x, y, radius, angle = self.poses[row, :4].tolist()
        image = self.images[self.image_indices[row]]
        return crop_patch(image.pixels, x, y, radius, angle, size)


def find_occurrences(encoder: Encoder, training: TrainingSet) -> Occurrences:
    """Assign a sample of training features to their words, within `SCAN_BUDGET`."""
    plan, items, key = _plan_assignment(encoder, training)
    scaling, stages = plan.encoder.scaling, encoder.stages

    def assign_features(item: Item) -> tuple[Ints, Floats, Floats]:
        features = WorkingImage(item, scaling, encoder.caches).extract_features(stages)
        order = np.random.default_rng(0).permutation(len(features))
        features = features.select(order[:_MAX_FEATURES_PER_IMAGE])
        vectors = stages.coordinate_coding.create_vectors(features, stages.projection)[0]
        poses = get_poses(features, np.arange(len(features)))
        poses[:, 3] *= stages.extractor.is_oriented
        positions = features.x / features.width, features.y / features.height
        return *stages.coder.assign_words(vectors), np.column_stack([poses, *positions])

    def compute_arrays() -> tuple[Ints, Ints, Floats]:
        results = plan.map_images(assign_features, items, "Finding words")
        words, distances, poses = map(np.concatenate, zip(*results, strict=True))
        feature_counts = [len(image_words) for image_words, _, _ in results]
        image_indices = np.repeat(np.arange(len(items), dtype=np.int32), feature_counts)
        order = np.lexsort([distances, words])
        return words[order], image_indices[order], poses[order]

    images = tuple(WorkingImage(item, scaling, encoder.caches) for item in items)
    return Occurrences(images, *encoder.caches.model_cache.get_or_compute(key, compute_arrays))


def estimate_occurrence_bytes(encoder: Encoder, training: TrainingSet) -> float:
    """Return the peak memory of `find_occurrences`, which is 0 if its result is cached."""
    plan, _, key = _plan_assignment(encoder, training)
    return 0 if key in encoder.caches.model_cache else plan.memory_bytes


def _plan_assignment(
    encoder: Encoder, training: TrainingSet
) -> tuple[ScanPlan, Sequence[Item], str]:
    """Return the plan, the images that it reads, and the cache key of the result."""
    # A split is ordered by a hash of the pixels, so its first images are an unbiased sample.
    items = training.items[:_MAX_IMAGES]
    plan = plan_scan(encoder, items, _MAX_FEATURES_PER_IMAGE)
    items, max_side = items[: plan.image_count], plan.encoder.scaling.max_side
    key = compute_cache_key(
        "occurrences", compute_images_key(items), encoder.vocabulary_key, max_side
    )
    return plan, items, key
