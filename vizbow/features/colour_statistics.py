"""Colour statistics on a grid: the mean and the standard deviation in each cell of a patch."""

from dataclasses import dataclass

from vizbow.array_types import Floats, Pixels
from vizbow.features.base import DescriptorSection
from vizbow.features.dense import DenseExtractor
from vizbow.features.grid import GridScale
from vizbow.features.sift_layout import CELL_COUNT
lazy from vizbow.features.cell_moments import compute_cell_moments


@dataclass(frozen=True)
class ColourStatistics(DenseExtractor):
    """Moments of the opponent channels, not normalised, to preserve brightness and saturation."""

    title = "Colour statistics"
    dimension = CELL_COUNT * 3 * 2
    sections = (
        DescriptorSection("mean and spread of 3 channels in 16 cells", dimension, CELL_COUNT),
    )
    uses_opponent_channels = True
    requires_angle = False
    seconds_per_megapixel = 0.03
    bytes_per_pixel = 50

    def compute_descriptors(
        self, image: Pixels, scales: list[GridScale], angles: Floats | None
    ) -> Floats:
        return compute_cell_moments(image, scales, angles)
