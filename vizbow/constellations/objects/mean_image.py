"""The mean of an object's aligned instances."""

from collections.abc import Iterable

import cv2
import numpy as np

from vizbow.array_types import Pixels
from vizbow.geometry.similarity import Similarity

MEAN_IMAGE_SIDE = 320
MEAN_IMAGE_FRAME = Similarity(MEAN_IMAGE_SIDE / 2, MEAN_IMAGE_SIDE / 2, 235)
"""From a constellation's frame to the pixels of its mean image."""
_BACKGROUND_LEVEL = 128
# Where few instances reach, the mean fades to the background, and so shows no single photo.
_MIN_COVERAGE = 0.5
# OpenCV puts pixel centres on integers.
_TO_OPENCV = Similarity(-0.5, -0.5)


def align_instance(pixels: Pixels, transform: Similarity) -> Pixels:
    """Warp `pixels` to `MEAN_IMAGE_FRAME`, given the `transform` from the frame to them."""
    warp = _TO_OPENCV.compose(MEAN_IMAGE_FRAME).compose(_TO_OPENCV.compose(transform).invert())
    size = MEAN_IMAGE_SIDE, MEAN_IMAGE_SIDE
    return np.asarray(cv2.warpAffine(pixels, warp.to_matrix(), size), np.uint8)


def compute_mean_image(instances: Iterable[tuple[Pixels, Similarity]]) -> Pixels:
    """Average one or more images, each given with its transform from the frame to its pixels.

    Returns
    -------
    (MEAN_IMAGE_SIDE, MEAN_IMAGE_SIDE, 3) uint8, in `MEAN_IMAGE_FRAME`
    """
    sums, instance_count = np.zeros((MEAN_IMAGE_SIDE, MEAN_IMAGE_SIDE, 4), np.float32), 0
    for pixels, transform in instances:
        opaque = np.full(pixels.shape[:2], 255, np.uint8)
        sums += align_instance(np.dstack([pixels, opaque]), transform)
        instance_count += 1
    counts = sums[..., 3:] / 255
    deficits = np.maximum(_MIN_COVERAGE * instance_count - counts, 0)
    means = (sums[..., :3] + _BACKGROUND_LEVEL * deficits) / (counts + deficits)
    return means.round().clip(0, 255).astype(np.uint8)
