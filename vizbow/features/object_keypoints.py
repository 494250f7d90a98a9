"""Difference-of-Gaussians keypoints for object detection: low contrast, and coarse scales first."""

from dataclasses import dataclass

import numpy as np
lazy import cv2

from vizbow.array_types import Floats
from vizbow.features.keypoints import SiftKeypoints

CONTRAST_THRESHOLD = 0.01
EDGE_THRESHOLD = 20
OCTAVE_LAYER_COUNT = 4


@dataclass(frozen=True)
class ObjectKeypoints(SiftKeypoints):
    """SIFT keypoints with permissive contrast and edge thresholds, by descending size × √response.

    Ranking by response alone would let the fine texture of a cluttered scene displace the coarse
    keypoints that recur within a class.
    """

    title = "Object keypoints"
    max_keypoints = 2_000
    seconds_per_megapixel = 0.7
    bytes_per_pixel = 290
    features_per_megapixel = 14_000

    def create_detector(self) -> cv2.SIFT:
        return cv2.SIFT.create(
            0, OCTAVE_LAYER_COUNT, CONTRAST_THRESHOLD, EDGE_THRESHOLD, enable_precise_upscale=True
        )

    def compute_priorities(self, sizes: Floats, responses: Floats) -> Floats:
        return sizes * np.sqrt(responses)


@dataclass(frozen=True)
class FineObjectKeypoints(ObjectKeypoints):
    """The same ranking with a higher limit, which retains the keypoints of small objects."""

    max_keypoints = 6_000
