"""Histograms of curvature on a grid. They respond to thin lines and spots, as SIFT does to edges.

A descriptor is `(2, 4, 4, 8)` flattened: dark or light, cell row, cell column, direction. The
normal of a line has no sign, so direction b is a normal at b × 22.5° from +x towards +y.
"""

from dataclasses import dataclass

import numpy as np
lazy import cv2

from vizbow.array_types import Floats, Pixels
from vizbow.features.base import DescriptorSection
from vizbow.features.dense import DenseExtractor, pool_vector_fields
from vizbow.features.grid import GridScale
from vizbow.features.sift_layout import CELL_COUNT, SIFT_DIMENSION
lazy from vizbow.features.colour_spaces import convert_to_grey
lazy from vizbow.features.sift import normalise_descriptors


@dataclass(frozen=True)
class Curvature(DenseExtractor):
    """The Hessian's positive and negative eigenvalues, pooled as SIFT pools gradients."""

    title = "Curvature"
    dimension = 2 * SIFT_DIMENSION
    sections = (
        DescriptorSection("dark lines", SIFT_DIMENSION, CELL_COUNT),
        DescriptorSection("light lines", SIFT_DIMENSION, CELL_COUNT),
    )
    seconds_per_megapixel = 0.06
    bytes_per_pixel = 20

    def compute_descriptors(
        self, image: Pixels, scales: list[GridScale], angles: Floats | None
    ) -> Floats:
        fields = [compute_positive_curvature, compute_negative_curvature]
        descriptors = pool_vector_fields([convert_to_grey(image)], fields, scales, angles)
        normalise_descriptors(descriptors)
        return descriptors


def compute_positive_curvature(plane: Floats) -> tuple[Floats, Floats]:
    """Compute the response of a (height, width) plane to dark lines and spots.

    Returns
    -------
    magnitude : (height, width)
        Twice the Hessian's larger eigenvalue, xx + yy + √((xx − yy)² + 4 xy²), or 0 if negative.
    direction : (height, width)
        The direction of its eigenvector, in half turns.
    """
    xx, yy = (cv2.Sobel(plane, -1, *orders, scale=1 / 4) for orders in ((2, 0), (0, 2)))
    eigengap, double_angle = cv2.cartToPolar(xx - yy, cv2.Sobel(plane, -1, 1, 1, scale=1 / 2))
    return np.maximum(xx + yy + eigengap, 0), np.asarray(double_angle / (2 * np.pi), np.float32)


def compute_negative_curvature(plane: Floats) -> tuple[Floats, Floats]:
    """Compute the response to light lines and spots: the positive curvature of `-plane`."""
    return compute_positive_curvature(-plane)
