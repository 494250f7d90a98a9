"""Grey SIFT on a grid."""

from dataclasses import dataclass

from vizbow.array_types import Floats, Pixels
from vizbow.features.base import DescriptorSection
from vizbow.features.dense import DenseExtractor, pool_vector_fields
from vizbow.features.grid import GridScale
from vizbow.features.sift_layout import CELL_COUNT, SIFT_DIMENSION
lazy from vizbow.features.colour_spaces import convert_to_grey
lazy from vizbow.features.gradients import compute_gradients
lazy from vizbow.features.sift import normalise_descriptors

SIFT_SECTION = DescriptorSection("8 directions in each of 16 cells", SIFT_DIMENSION, CELL_COUNT)


@dataclass(frozen=True)
class DenseSift(DenseExtractor):
    """Histograms of the luma gradient in 4 × 4 cells."""

    title = "SIFT"
    dimension = SIFT_DIMENSION
    sections = (SIFT_SECTION,)
    sift_channel_count = 1
    seconds_per_megapixel = 0.03
    bytes_per_pixel = 15

    def compute_descriptors(
        self, image: Pixels, scales: list[GridScale], angles: Floats | None
    ) -> Floats:
        planes = [convert_to_grey(image)]
        descriptors = pool_vector_fields(planes, [compute_gradients], scales, angles)
        normalise_descriptors(descriptors)
        return descriptors
