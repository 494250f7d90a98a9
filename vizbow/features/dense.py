"""Base classes of the extractors that sample patches on a grid."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Literal

import numpy as np
lazy import cv2

from vizbow.array_types import Floats, Pixels
from vizbow.components import Cost
from vizbow.features.base import Extractor, Features
from vizbow.features.grid import FINE_PATCH_COUNT, GridScale, create_grid, iterate_scales
from vizbow.features.scale_space import ScaleSpace
from vizbow.features.sift_layout import SIFT_DIMENSION, VectorField
lazy from vizbow.features.orientation import (
    compute_patch_histograms,
    find_dominant_angles,
    find_empty_histograms,
)
lazy from vizbow.features.sift import compute_oriented_histograms, compute_upright_histograms

_ORIENTED_SECONDS_PER_PATCH_VALUE = 4e-8


@dataclass(frozen=True)
class DenseExtractor(Extractor):
    """Describes every patch of a grid, by ascending radius and then in row-major order."""

    settings: ClassVar[tuple[str, ...]] = ("grid", "patches", "patch_size", "rotation_normalised")
    is_on_grid = True
    requires_angle: ClassVar[bool] = True
    """Whether the oriented descriptor of a patch without a dominant angle is set to zero."""

    grid: Literal["paper", "fine"] = "paper"
    patches: int = FINE_PATCH_COUNT
    patch_size: float = 0.0
    rotation_normalised: bool = False

    @property
    def is_oriented(self) -> bool:
        return self.rotation_normalised

    @abstractmethod
    def compute_descriptors(
        self, image: Pixels, scales: list[GridScale], angles: Floats | None
    ) -> Floats:
        """Return (n, D) descriptors, in the frames of the (n,) `angles`, or upright if None."""

    def compute_features(self, image: Pixels) -> Features:
        height, width = image.shape[:2]
        scales = self._create_grid(width, height)
        x, y, radius = np.hstack(
            [np.empty((3, 0), np.float32), *map(GridScale.get_patches, scales)]
        )
        angles = None
        if self.rotation_normalised:
            histograms = compute_patch_histograms(image, x, y, radius)
            angles = find_dominant_angles(histograms)
        descriptors = self.compute_descriptors(image, scales, angles)
        if self.rotation_normalised and self.requires_angle:
            # An edge in a corner, outside the orientation window, would be described upright.
            descriptors[find_empty_histograms(histograms)] = 0
        return Features(descriptors, x, y, radius, width, height, angles)

    def find_inactive_settings(self) -> dict[str, str]:
        return {} if self.grid == "fine" else dict.fromkeys(("patches", "patch_size"), "grid=fine")

    def estimate_feature_count(self, width: int, height: int) -> int:
        return sum(map(len, self._create_grid(width, height)))

    def estimate_cost(self, width: int, height: int) -> Cost:
        seconds, memory_bytes = super().estimate_cost(width, height)
        patch_count = self.estimate_feature_count(width, height)
        # A grid that is denser than the paper's takes time in proportion to its patches.
        seconds = max(
            seconds, self.seconds_per_megapixel * patch_count / self.features_per_megapixel
        )
        if self.rotation_normalised:
            seconds += _ORIENTED_SECONDS_PER_PATCH_VALUE * patch_count * self.dimension
        return Cost(seconds, memory_bytes)

    def _create_grid(self, width: int, height: int) -> list[GridScale]:
        return create_grid(self.grid, width, height, self.patches, self.patch_size)


def pool_vector_fields(
    planes: Sequence[Floats],
    fields: Sequence[VectorField],
    scales: list[GridScale],
    angles: Floats | None,
) -> Floats:
    """Compute an unnormalised SIFT histogram for each patch, plane and vector field.

    Parameters
    ----------
    planes : sequence of (height, width)
    angles : (n,) or None
        The frames of the patches. None is upright.

    Returns
    -------
    (n, planes × fields × 128)
    """
    block_count = len(planes) * len(fields)
    histograms = np.empty((sum(map(len, scales)), block_count * SIFT_DIMENSION), np.float32)
    for block_index, (plane, field) in enumerate(product(planes, fields)):
        if cv2.norm(plane, cv2.NORM_INF) < 1e-3:  # such as a chromatic plane of a grey image
            histograms[:, block_index * SIFT_DIMENSION :][:, :SIFT_DIMENSION] = 0
            continue
        scale_space = ScaleSpace(plane)
        for scale, rows in iterate_scales(scales):
            level, out = scale_space.compute_level(scale.radius), histograms[rows]
            if angles is None:
                compute_upright_histograms(level, scale, out, field, block_index)
            else:
                compute_oriented_histograms(level, scale, angles[rows], out, field, block_index)
    return histograms
