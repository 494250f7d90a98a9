"""Geometric perturbations of an image, with the mapping of its coordinates."""

import math
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vizbow.array_types import Floats, Pixels

OCCLUSION_GREY = 128


class WarpedImage(NamedTuple):
    """The result of `warp_and_occlude`."""

    image: Pixels
    matrix: Floats
    """(2, 3) float64: the affine map from source (x, y, 1) to result (x, y). In both, the image
    covers [0, width] × [0, height]."""

    def map_points(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Map coordinates of any shape from the source image to the warped one."""
        mapped_x, mapped_y = (a * np.asarray(x) + b * np.asarray(y) + c for a, b, c in self.matrix)
        return mapped_x, mapped_y


def warp_and_occlude(
    image: Pixels,
    angle: float,
    scale: float = 1,
    occlusion: float = 0,
    *,
    border: Literal["median", "replicate"] = "median",
) -> WarpedImage:
    """Occlude an image, then rotate and scale it onto a canvas that contains all of it.

    Parameters
    ----------
    image : (height, width, 3) uint8
    angle
        The clockwise rotation, in radians.
    scale
        The magnification. Below 1, the image is first blurred to prevent aliasing.
    occlusion
        The fraction of the width, from the left, that is filled with grey.
    border
        Fills the corners with the median colour of the outermost pixels, or replicates them.
    """
    height, width = image.shape[:2]
    source = image.copy()
    source[:, : round(occlusion * width)] = OCCLUSION_GREY
    if scale < 1:
        source = np.asarray(cv2.GaussianBlur(source, (0, 0), math.sqrt(scale**-2 - 1) / 2))

    centre = (width - 1) / 2, (height - 1) / 2
    matrix = np.asarray(cv2.getRotationMatrix2D(centre, -math.degrees(angle), scale), np.float64)
    size = (np.abs(matrix[:, :2]) @ (width, height)).round().clip(1).astype(int)
    matrix[:, 2] += (size - (width, height)) / 2
    outermost = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    warped = cv2.warpAffine(
        source,
        matrix,
        size.tolist(),
        borderMode=cv2.BORDER_REPLICATE if border == "replicate" else cv2.BORDER_CONSTANT,
        borderValue=np.median(outermost, axis=0).tolist(),
    )
    # OpenCV's pixel centres are integers, and ours are half-integers.
    matrix[:, 2] += 0.5 - matrix[:, :2] @ (0.5, 0.5)
    return WarpedImage(np.asarray(warped, np.uint8), matrix)
