"""SIFT at its own keypoints: the extrema of a difference of Gaussians, detected by OpenCV."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy import cv2

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.features.base import Extractor, Features, Segmentation
from vizbow.features.dense_sift import SIFT_SECTION
from vizbow.features.sift_layout import CELL_COUNT, DIRECTION_COUNT, SIFT_DIMENSION

MAX_KEYPOINTS = 4_000
RADIUS_PER_SIZE = 3
"""OpenCV's `size` is 2σ and a cell is 3σ wide, so a radius of two cells is 3 × `size`."""
_RADIUS_RANGES = frozendict(small=(0, 10), medium=(10, 24), large=(24, np.inf))


@dataclass(frozen=True)
class SiftKeypoints(Extractor):
    """At most `max_keypoints` oriented keypoints, by descending detector response."""

    title = "SIFT keypoints"
    dimension = SIFT_DIMENSION
    sections = (SIFT_SECTION,)
    detects_keypoints = True
    is_slow = True
    sift_channel_count = 1
    scale_label = "Size"
    seconds_per_megapixel = 0.4
    # 11 float32 images an octave, from twice the image size: 11 × 4 bytes × 4 × 4/3.
    bytes_per_pixel = 240
    features_per_megapixel = 5_000
    max_keypoints: ClassVar[int] = MAX_KEYPOINTS

    def create_detector(self) -> cv2.SIFT:
        """Return OpenCV's detector, with this extractor's thresholds."""
        return cv2.SIFT.create(self.max_keypoints, enable_precise_upscale=True)

    def compute_priorities(self, sizes: Floats, responses: Floats) -> Floats:
        """Return the (n,) values by which keypoints are sorted, in descending order."""
        return responses

    def compute_features(self, image: Pixels) -> Features:
        height, width = image.shape[:2]
        detector = self.create_detector()
        keypoints, values = detector.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)
        attributes = [(*point.pt, point.size, point.angle, point.response) for point in keypoints]
        x, y, size, degrees, response = np.array(attributes, np.float32).reshape(-1, 5).T
        priorities = self.compute_priorities(size, response)
        order = np.lexsort((degrees, size, x, y, -priorities))[: self.max_keypoints]

        cells = np.asarray(values if keypoints else [], np.float32)
        cells = cells.reshape(-1, CELL_COUNT, DIRECTION_COUNT)[order]
        # OpenCV orders a descriptor's directions anticlockwise, and has integer pixel centres.
        descriptors = cells.take(-np.arange(DIRECTION_COUNT), axis=2).reshape(-1, SIFT_DIMENSION)
        descriptors /= np.maximum(np.linalg.norm(descriptors, axis=1, keepdims=True), 1)
        angle = np.radians(degrees[order]) % np.float32(2 * np.pi)
        radius = RADIUS_PER_SIZE * size[order]
        return Features(descriptors, x[order] + 0.5, y[order] + 0.5, radius, width, height, angle)

    def group_by_scale(
        self, features: Features, segmentations: list[Segmentation]
    ) -> dict[str, Ints]:
        return {
            label: np.flatnonzero((low <= features.radius) & (features.radius < high))
            for label, (low, high) in _RADIUS_RANGES.items()
        }

    def estimate_feature_count(self, width: int, height: int) -> int:
        return min(super().estimate_feature_count(width, height), self.max_keypoints)
