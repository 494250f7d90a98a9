"""Growth of one constellation: alternate between estimating parts and aligning images to them.

An image is always aligned to parts estimated without it. Otherwise a misaligned image would
match its own keypoints, and keep its wrong pose with a high score.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.appearance import AppearanceSpace
from vizbow.constellations.objects.clustering import estimate_parts
from vizbow.constellations.objects.frame import fit_frame
from vizbow.constellations.objects.framing import (
    are_poses_close,
    find_common_framing,
    get_photo_frame,
)
from vizbow.constellations.objects.keypoints import IndexedKeypoints
from vizbow.constellations.objects.matching import match_parts
from vizbow.constellations.objects.parts import Parts
from vizbow.geometry.similarity import Similarity

SEED_COUNT = 5
SEED_IMAGE_COUNT = 16
"""Seeds compete on at most this many images."""
MAX_INSTANCE_COUNT = 60
SEARCH_PART_COUNT = 250
TRAINING_PEAK_COUNT = 5
FOLD_COUNT = 3
FRAMING_BONUS = 30.0
"""The raw score by which a pose must beat the common framing to replace it."""


@dataclass(frozen=True)
class Alignment:
    """A pose for each of n images, and its score against parts estimated from other images."""

    transforms: list[Similarity]
    scores: Floats
    bonuses: Floats
    """(n,) `FRAMING_BONUS` where the pose agrees with the common framing, or else 0."""

    def select_best(self, fraction: float) -> Ints:
        """Return the indices of the best-scoring `fraction` of the images, best first."""
        count = int(np.clip(np.ceil(fraction * len(self.scores)), 3, MAX_INSTANCE_COUNT))
        return np.argsort(-(self.scores + self.bonuses), kind="stable")[:count]

    def find_framing(self, images: Sequence[IndexedKeypoints], indices: Ints) -> Similarity | None:
        """Return the common framing of the instances at `indices`, if there is one."""
        return find_common_framing(
            [images[index] for index in indices], [self.transforms[index] for index in indices]
        )

    def compute_quality(self) -> float:
        """Return the mean log score, which a few near-duplicate images cannot dominate."""
        return float(np.log1p(self.scores + self.bonuses).mean())


@dataclass(frozen=True)
class Grower:
    """The operations of growth, with the statistics that they share."""

    space: AppearanceSpace
    background: Floats
    """(n, D) embeddings sampled from all training images."""
    part_count: int

    def estimate_parts(
        self,
        images: Sequence[IndexedKeypoints],
        transforms: Sequence[Similarity],
        indices: Ints,
        max_count: int,
    ) -> Parts:
        """Estimate parts from the instances at `indices`."""
        instances = [images[i] for i in indices], [transforms[i] for i in indices]
        return estimate_parts(*instances, max_count, self.space, self.background)

    def align_images(
        self, parts: Parts, images: Sequence[IndexedKeypoints], framing: Similarity | None = None
    ) -> Alignment:
        """Find the best pose in each image, favouring `framing`, a pose in the photo's frame."""
        transforms, scores, bonuses = [], [], []
        for image in images:
            expected = get_photo_frame(image).compose(framing or Similarity())
            bonus = FRAMING_BONUS if framing else 0.0
            candidates = [(expected, 0.0, bonus)] + [
                (found.transform, found.score, bonus * are_poses_close(expected, found.transform))
                for found in match_parts(
                    parts, image, self.space.mirror_signs, TRAINING_PEAK_COUNT, expected=expected
                )
            ]
            transform, score, bonus = max(candidates, key=lambda found: found[1] + found[2])
            transforms.append(transform)
            scores.append(score)
            bonuses.append(bonus)
        return Alignment(transforms, np.array(scores), np.array(bonuses))

    def refine_alignment(
        self,
        images: Sequence[IndexedKeypoints],
        alignment: Alignment,
        fraction: float,
        max_count: int,
    ) -> Alignment:
        """Realign each fold to parts from the best `fraction` of the images outside it."""
        transforms, (scores, bonuses) = list(alignment.transforms), np.zeros((2, len(images)))
        accepted = alignment.select_best(fraction)
        ranking = np.argsort(-(alignment.scores + alignment.bonuses), kind="stable")
        framing = alignment.find_framing(images, accepted)
        frame = Similarity()
        for fold in range(min(FOLD_COUNT, len(images))):
            held_out = ranking[fold::FOLD_COUNT]
            training = accepted[~np.isin(accepted, held_out)]
            parts = self.estimate_parts(images, transforms, training, max_count)
            if len(parts) == 0:
                continue
            result = self.align_images(parts, [images[index] for index in held_out], framing)
            scores[held_out], bonuses[held_out] = result.scores, result.bonuses
            for index, transform in zip(held_out, result.transforms, strict=True):
                transforms[index] = transform
            frame = fit_frame(parts)
        return Alignment([transform.compose(frame) for transform in transforms], scores, bonuses)

    def grow_alignment(
        self, images: Sequence[IndexedKeypoints], seed_count: int = SEED_COUNT
    ) -> Alignment:
        """Align two or more images, in random order, on the object that they have in common.

        One candidate assumes that the photos are framed alike; each other candidate takes one
        image's keypoints as parts. The best candidate on a subset is extended to all images.
        """
        subset = images[:SEED_IMAGE_COUNT]
        count = min(SEARCH_PART_COUNT, self.part_count)
        frames = [get_photo_frame(image) for image in subset]
        seeded = [self._align_to_seed(subset, frames, i) for i in range(len(subset))[:seed_count]]
        seeded.sort(key=lambda alignment: -alignment.compute_quality())
        candidates = [
            self.refine_alignment(subset, Alignment(frames, *np.zeros((2, len(subset)))), 1, count)
        ]
        for alignment in seeded[:2]:
            for fraction in 0.35, 0.6:
                alignment = self.refine_alignment(subset, alignment, fraction, count)
            candidates.append(alignment)
        alignment = max(candidates, key=Alignment.compute_quality)

        accepted = alignment.select_best(0.7)
        parts = self.estimate_parts(subset, alignment.transforms, accepted, count)
        framing = alignment.find_framing(subset, accepted)
        remainder = self.align_images(parts, images[len(subset) :], framing)
        alignment = Alignment(
            alignment.transforms + remainder.transforms,
            np.concatenate([alignment.scores, remainder.scores]),
            np.concatenate([alignment.bonuses, remainder.bonuses]),
        )
        alignment = self.refine_alignment(images, alignment, 0.7, count)
        return self.refine_alignment(images, alignment, 0.85, self.part_count)

    def _align_to_seed(
        self, images: Sequence[IndexedKeypoints], frames: list[Similarity], seed_index: int
    ) -> Alignment:
        parts = self.estimate_parts(images, frames, np.array([seed_index]), SEARCH_PART_COUNT)
        others = self.align_images(parts, [*images[:seed_index], *images[seed_index + 1 :]])
        transforms = others.transforms.copy()
        transforms.insert(seed_index, frames[seed_index])
        scores = np.insert(others.scores, seed_index, others.scores.max())
        return Alignment(transforms, scores, np.zeros(len(images)))
