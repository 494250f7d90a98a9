"""SIFT on a grid, in each of the three opponent colour channels."""

from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.features.base import OPPONENT_NAMES, DescriptorSection
from vizbow.features.dense import DenseExtractor, pool_vector_fields
from vizbow.features.grid import GridScale
from vizbow.features.sift_layout import CELL_COUNT, SIFT_DIMENSION
lazy from vizbow.features.colour_spaces import convert_to_opponent
lazy from vizbow.features.gradients import compute_gradients
lazy from vizbow.features.sift import normalise_descriptors


@dataclass(frozen=True)
class OpponentSift(DenseExtractor):
    """Three concatenated SIFT descriptors.

    Unless `joint_planes` is set, each is normalised separately, so that weak chromatic gradients
    have the same weight as intensity gradients.
    """

    title = "Opponent SIFT"
    settings = (*DenseExtractor.settings, "joint_planes")
    dimension = 3 * SIFT_DIMENSION
    sections = tuple(DescriptorSection(name, SIFT_DIMENSION, CELL_COUNT) for name in OPPONENT_NAMES)
    uses_opponent_channels = True
    sift_channel_count = 3
    seconds_per_megapixel = 0.09
    bytes_per_pixel = 25

    joint_planes: bool = False

    def compute_descriptors(
        self, image: Pixels, scales: list[GridScale], angles: Floats | None
    ) -> Floats:
        planes = convert_to_opponent(image)
        descriptors = pool_vector_fields(planes, [compute_gradients], scales, angles)
        if self.joint_planes:
            normalise_descriptors(descriptors)
        else:
            normalise_descriptors(descriptors.reshape(-1, SIFT_DIMENSION))
            # The concatenation has unit norm, even if some of the planes are flat.
            descriptors /= np.sqrt(np.maximum(np.vecdot(descriptors, descriptors), 1))[:, None]
        return descriptors
