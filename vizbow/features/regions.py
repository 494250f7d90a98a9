"""Pairs of adjacent regions: a substitute for Koniusz and Mikolajczyk's segmentation descriptors.

A descriptor concatenates the lighter region (gradients and shape, 31 values), the darker region
(31), their boundary (gradients, 27) and the direction from the first to the second (2). Gradients
are computed in each of the three opponent channels.
"""

from dataclasses import dataclass

import numpy as np
lazy import cv2

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.components import Cost
from vizbow.features.base import (
    COLOUR_DIMENSION,
    DescriptorSection,
    Extractor,
    Features,
    Segmentation,
)
from vizbow.features.sift_layout import DIRECTION_COUNT
lazy from vizbow.features.colour_histogram import compute_region_colours
lazy from vizbow.features.colour_spaces import convert_to_opponent
lazy from vizbow.features.gradients import compute_gradients
lazy from vizbow.features.region_statistics import (
    compute_gradient_votes,
    compute_region_statistics,
    concatenate_statistics,
)
lazy from vizbow.features.segmentation import segment_image

MAX_AREA = 83_000
"""Larger images are downscaled to this many pixels, which also equalises the number of pairs."""
SEGMENTATION_SCALES = ((25, 40), (40, 65), (60, 100), (100, 160))
"""The scale parameter and the minimum region size of each segmentation."""

PLANE_GAINS = np.repeat(np.array([3, 3, 1], np.float32), DIRECTION_COUNT)
"""Chromatic gradients are much weaker than intensity gradients."""
NOISE_FLOOR = 2.0
"""Added to the L1 norm before normalising, so that faint gradients are not amplified."""
DIRECTION_WEIGHT, SHAPE_WEIGHT, CONTRAST_WEIGHT = 0.1, 0.3, 0.075


@dataclass(frozen=True)
class RegionPairs(Extractor):
    """One feature for each pair of adjacent regions, at the midpoint of their centroids.

    Its radius is that of a disc with the pair's area. Both regions have equal weight in its colour
    histogram.
    """

    title = "Region pairs"
    dimension = 128
    sections = (
        DescriptorSection("lighter region", 31),
        DescriptorSection("darker", 31),
        DescriptorSection("border", 29),
    )
    has_colours = True
    colour_weight = 0.6
    is_slow = True
    uses_opponent_channels = True
    scale_label = "Segmentation, fine to coarse"
    note = "Pairs of touching regions are our stand-in for the paper's region descriptors."
    # These apply to the downscaled image.
    seconds_per_megapixel = 0.8
    bytes_per_pixel = 200
    features_per_megapixel = 30_000

    def compute_features(self, image: Pixels) -> Features:
        height, width = image.shape[:2]
        downscaled = downscale_image(image)
        label_maps = segment_image(downscaled, SEGMENTATION_SCALES)
        planes = convert_to_opponent(downscaled)
        votes = compute_gradient_votes([compute_gradients(plane) for plane in planes])
        moments, gradients, pairs, boundary_gradients = concatenate_statistics(
            [compute_region_statistics(labels, votes) for labels in label_maps]
        )
        colours = np.vstack(compute_region_colours(downscaled, label_maps))

        # The second half of a colour histogram holds the high-intensity bins.
        lightness = colours[:, COLOUR_DIMENSION // 2 :].sum(axis=1)
        lighter, darker = np.take_along_axis(pairs, np.argsort(-lightness[pairs], stable=True), 1).T
        areas, centroids = moments[:, 0], moments[:, 1:3] / moments[:, :1]
        directions = centroids[darker] - centroids[lighter]
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1)
        regions = np.hstack(
            [_describe_gradients(gradients), _describe_shapes(moments)], dtype=np.float32
        )
        boundaries = _describe_gradients(boundary_gradients)
        descriptors = np.hstack(
            [regions[lighter], regions[darker], boundaries, DIRECTION_WEIGHT * directions],
            dtype=np.float32,
        )

        scale_factors = np.array([width / downscaled.shape[1], height / downscaled.shape[0]])
        midpoints = (centroids[lighter] + centroids[darker]) / 2 * scale_factors
        x, y = np.array(midpoints.T, np.float32, order="C")
        pair_areas = (areas[lighter] + areas[darker]) * scale_factors.prod()
        radius = _quantise_radii(np.sqrt(pair_areas / np.pi))
        pair_colours = (colours[lighter] + colours[darker]) / 2
        return Features(descriptors, x, y, radius, width, height, colours=pair_colours)

    def compute_segmentations(self, image: Pixels) -> list[Segmentation]:
        downscaled = downscale_image(image)
        empty_votes = np.empty((*downscaled.shape[:2], 0), np.float32)
        return [
            Segmentation(labels, compute_region_statistics(labels, empty_votes).pairs)
            for labels in segment_image(downscaled, SEGMENTATION_SCALES)
        ]

    def group_by_scale(
        self, features: Features, segmentations: list[Segmentation]
    ) -> dict[str, Ints]:
        ends = np.cumsum([len(segmentation.pairs) for segmentation in segmentations])
        groups = np.split(np.arange(len(features)), ends[:-1])
        return {str(number): indices for number, indices in enumerate(groups, 1)}

    def estimate_feature_count(self, width: int, height: int) -> int:
        return super().estimate_feature_count(*_compute_downscaled_size(width, height))

    def estimate_cost(self, width: int, height: int) -> Cost:
        seconds, memory_bytes = super().estimate_cost(*_compute_downscaled_size(width, height))
        # Downscaling and the dominant angles read the full-size image.
        return Cost(seconds + 5e-9 * width * height, memory_bytes + 10 * width * height)


def downscale_image(image: Pixels) -> Pixels:
    """Resize the image to at most about `MAX_AREA` pixels."""
    size = _compute_downscaled_size(image.shape[1], image.shape[0])
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def _compute_downscaled_size(width: int, height: int) -> tuple[int, int]:
    ratio = min(1.0, (MAX_AREA / (height * width)) ** 0.5)
    return max(1, round(width * ratio)), max(1, round(height * ratio))


def _describe_gradients(mean_gradients: Floats) -> Floats:
    """Return (n, 27): the square root of the L1-normalised bins, then each plane's log total."""
    weighted = mean_gradients * PLANE_GAINS
    totals = weighted.reshape(-1, 3, DIRECTION_COUNT).sum(axis=2)
    normalised = weighted / (totals.sum(axis=1, keepdims=True) + NOISE_FLOOR)
    return np.hstack([np.sqrt(normalised), CONTRAST_WEIGHT * np.log(totals + 0.5)]) / 2


def _describe_shapes(moments: Floats) -> Floats:
    """Return (r, 4): the covariance's two log eigenvalues, its anisotropy, and the fill ratio."""
    areas = moments[:, 0]
    x, y, xx, xy, yy = moments[:, 1:].T / areas
    # A pixel is a unit square, whose variance is 1/12.
    xx, xy, yy = xx - x * x + 1 / 12, xy - x * y, yy - y * y + 1 / 12
    trace, eigengap = xx + yy, np.hypot(xx - yy, 2 * xy)
    major, minor = (trace + eigengap) / 2, (trace - eigengap) / 2
    fill_ratio = areas / (4 * np.pi * np.sqrt(major * minor))
    # 50 and 15 are typical eigenvalues, so the logarithms are approximately centred.
    columns = [np.log(major / 50) / 4, np.log(minor / 15) / 4, eigengap / trace, fill_ratio]
    return SHAPE_WEIGHT * np.stack(columns, axis=1)


def _quantise_radii(radii: Floats) -> Floats:
    """Round to thirds of an octave, so that dominant angles need few scale-space levels."""
    return (2 ** (np.round(3 * np.log2(radii)) / 3)).astype(np.float32)
