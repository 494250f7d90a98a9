"""An image's features by scale, and the same features after the image is rotated."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.data.collection import Item
from vizbow.data.transforms import WarpedImage, warp_and_occlude
from vizbow.features.base import OPPONENT_NAMES, Extractor, Features, Segmentation
from vizbow.features.patches import PatchDescription, crop_patch, describe_patch
from vizbow.pipeline.caches import NO_CACHES
from vizbow.pipeline.keys import compute_component_key
from vizbow.pipeline.scaling import NO_SCALING
from vizbow.pipeline.working_image import WorkingImage
from vizbow.recipe.stages import ChannelStages
lazy from vizbow.features.colour_spaces import render_opponent_channels

ALL_SCALES = "all"
_ROSE_BIN_COUNT = 24
_CONTRAST_WINDOW = 15, 15


class OpponentChannel(NamedTuple):
    """One opponent colour channel of an image, with one feature in it."""

    name: str
    image: Pixels
    pose: tuple[float, float, float, float]
    """The feature's x, y and radius, and the angle of its descriptor's frame."""
    patch: Pixels
    descriptor: Floats | None
    """(128,), if the extractor computes SIFT in each channel."""


@dataclass(frozen=True)
class FeatureView:
    """The features of a working image, with their angles, grouped by scale. Needs no fit."""

    image: WorkingImage
    stages: ChannelStages

    @property
    def extractor(self) -> Extractor:
        return self.stages.extractor

    @property
    def pixels(self) -> Pixels:
        return self.image.pixels

    @cached_property
    def features(self) -> Features:
        return self.image.extract_features(self.stages, angles=True)

    @cached_property
    def segmentations(self) -> list[Segmentation]:
        """Empty, unless the features are pairs of regions."""
        key = f"segmentations {self.image.key} {compute_component_key(self.extractor)}"
        return self.image.caches.image_cache.get_or_compute(
            key, lambda: self.extractor.compute_segmentations(self.pixels)
        )

    @cached_property
    def scales(self) -> dict[str, Ints]:
        """The feature indices of each scale, by its label. `ALL_SCALES` is the last."""
        groups = self.extractor.group_by_scale(self.features, self.segmentations)
        return groups | {ALL_SCALES: np.arange(len(self.features))}

    def get_indices(self, scale: str) -> Ints:
        """Return the feature indices of `scale`. An unknown scale has none."""
        return self.scales.get(scale, np.zeros(0, int))

    def select_legible_scale(self, max_count: int = 1100) -> str:
        """Return the scale with the most features up to `max_count`, or else the smallest."""
        counts = {scale: len(indices) for scale, indices in self.scales.items() if len(indices)}
        if not self.extractor.detects_keypoints and len(counts) > 1:
            del counts[ALL_SCALES]
        if self.segmentations:
            max_count //= 3
        if legible_scales := [scale for scale in counts if counts[scale] <= max_count]:
            return max(legible_scales, key=counts.__getitem__)
        return min(counts, key=counts.__getitem__, default=ALL_SCALES)

    def rotate(self, angle: float) -> RotatedView:
        """Rotate the image clockwise by `angle` radians. Its features are extracted anew."""
        if not angle:
            return RotatedView(self, self, 0, WarpedImage(self.pixels, np.eye(2, 3, dtype="f")))
        warp = warp_and_occlude(self.pixels, angle, border="replicate")
        image = WorkingImage(Item.from_pixels(warp.image), NO_SCALING, NO_CACHES)
        return RotatedView(self, FeatureView(image, self.stages), angle, warp)

    def describe_opponent_channels(self, index: int) -> list[OpponentChannel]:
        """Return the three opponent channels, each with the patch of feature `index`."""
        x, y, radius, angle = get_poses(self.features, np.array(index)).tolist()
        pose = x, y, radius, angle if self.extractor.is_oriented else 0.0
        descriptors: list[Floats | None] = [None] * len(OPPONENT_NAMES)
        if self.extractor.sift_channel_count == len(OPPONENT_NAMES):
            descriptors = [*self.features.descriptors[index].reshape(len(OPPONENT_NAMES), -1)]
        images = render_opponent_channels(self.pixels)
        return [
            OpponentChannel(name, image, pose, crop_patch(image, *pose), descriptor)
            for name, image, descriptor in zip(OPPONENT_NAMES, images, descriptors, strict=True)
        ]


@dataclass(frozen=True)
class RotatedView:
    """A rotated image, and the mapping of the original's features into it."""

    original: FeatureView
    view: FeatureView
    """The rotated image with its own features."""
    angle: float
    warp: WarpedImage

    def map_poses(self, indices: Ints) -> Floats:
        """Return the (n, 4) poses of the original's features `indices` in the rotated image."""
        x, y, radius, angle = get_poses(self.original.features, indices).T
        rotated_angle = (angle.astype(np.float64) + self.angle) % (2 * np.pi)
        return np.column_stack([*self.warp.map_points(x, y), radius, rotated_angle])

    def describe_patch(self, index: int) -> PatchDescription:
        """Describe the patch of the rotated image to which the original's feature `index` maps."""
        x, y, radius, angle = self.map_poses(np.array([index]))[0].tolist()
        is_keypoint = self.view.extractor.detects_keypoints
        return describe_patch(self.view.pixels, x, y, radius, angle if is_keypoint else None)


def get_poses(features: Features, indices: Ints) -> Floats:
    """Return the (*indices.shape, 4) x, y, radius and angle. The angle is 0 if not computed."""
    angle = np.zeros_like(features.x) if features.angle is None else features.angle
    columns = features.x, features.y, features.radius, angle
    return np.stack([column[indices] for column in columns], axis=-1)


def count_angles(features: Features, indices: Ints) -> Ints:
    """Return the (24,) histogram of the angles of `indices`. Bin b is centred on b × 15°.

    Flat patches have no angle, and are omitted.
    """
    angles = get_poses(features, indices[features.descriptors[indices].any(axis=1)])[:, 3]
    bins = np.round(angles / (2 * np.pi / _ROSE_BIN_COUNT)).astype(int) % _ROSE_BIN_COUNT
    return np.bincount(bins, minlength=_ROSE_BIN_COUNT)


def compute_prominence(pixels: Pixels, features: Features) -> Floats:
    """Return an (n,) score that is high for large features of high contrast near the centre."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    contrast = cv2.blur(np.abs(grey - cv2.blur(grey, _CONTRAST_WINDOW)), _CONTRAST_WINDOW)
    centrality = 1 - np.hypot(features.x / features.width - 0.5, features.y / features.height - 0.5)
    return (sample_at_features(contrast, features) + 1e-3) * centrality**2 * features.radius**0.5


def select_prominent_feature(pixels: Pixels, features: Features, indices: Ints) -> int:
    """Return the element of `indices` with the highest `compute_prominence`."""
    return int(indices[compute_prominence(pixels, features)[indices].argmax()])


def sample_at_features(array: np.ndarray, features: Features) -> np.ndarray:
    """Return the (n, ...) values of a (height, width, ...) `array` at the features' centres."""
    rows = features.y.astype(int).clip(0, features.height - 1)
    return array[rows, features.x.astype(int).clip(0, features.width - 1)]


def compute_descriptor_distances(a: PatchDescription, b: PatchDescription) -> tuple[float, float]:
    """Return the Euclidean distances between the upright, and between the oriented, descriptors."""
    upright = np.linalg.norm(a.upright_descriptor - b.upright_descriptor)
    return float(upright), float(np.linalg.norm(a.oriented_descriptor - b.oriented_descriptor))
