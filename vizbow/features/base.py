"""The `Extractor` interface, its result type, and the conventions that all stages share.

x increases to the right and y downwards, in pixels; the image covers [0, width] × [0, height].
Angles are radians in [0, 2π), from +x towards +y, which is clockwise on the screen.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from vizbow.array_types import Bools, Floats, Ints, Pixels
from vizbow.components import Component, Cost
lazy from vizbow.features.backbones.weights import Weights
lazy from vizbow.features.colour_histogram import compute_patch_colours
lazy from vizbow.features.orientation import compute_patch_histograms, find_dominant_angles

COLOUR_DIMENSION = 20
"""The number of bins of an opponent colour histogram."""
OPPONENT_NAMES = ("red − green", "yellow − blue", "intensity")
"""The labels of the opponent colour channels."""


@dataclass(frozen=True)
class Features:
    """The n local features of one image. All arrays are C-contiguous float32."""

    descriptors: Floats
    """(n, D). SIFT has unit norm, or is zero for a flat patch. Colour statistics and regions
    preserve brightness and contrast, so their norms are only approximately 1."""
    x: Floats
    y: Floats
    radius: Floats
    """(n,): half the width of the patch that each descriptor covers."""
    width: int
    height: int
    angle: Floats | None = None
    """(n,): the dominant angles, if computed."""
    colours: Floats | None = None
    """(n, 20): the opponent colour histograms, if computed."""

    def __len__(self) -> int:
        return len(self.descriptors)

    def select(self, indices: Ints | Bools | slice) -> Self:
        """Return the subset of the features that `indices` selects."""
        return replace(
            self,
            descriptors=self.descriptors[indices],
            x=self.x[indices],
            y=self.y[indices],
            radius=self.radius[indices],
            angle=None if self.angle is None else self.angle[indices],
            colours=None if self.colours is None else self.colours[indices],
        )


class DescriptorSection(NamedTuple):
    """A labelled range of consecutive descriptor values."""

    label: str
    size: int
    cell_count: int = 1
    """The number of equal spatial cells that the range consists of."""


class Segmentation(NamedTuple):
    """A partition of an image into regions."""

    labels: Ints
    """(h, w): the region index of each pixel of a downscaled copy of the whole image."""
    pairs: Ints
    """(m, 2): the indices of adjacent regions."""


@dataclass(frozen=True)
class Extractor(Component, ABC):
    """Maps an image to local features. A subclass defines `dimension` and `compute_features`."""

    is_on_grid: ClassVar[bool] = False
    """Whether feature positions depend only on the image size."""
    detects_keypoints: ClassVar[bool] = False
    """Whether positions, scales and angles are covariant with the image, as constellations need."""
    has_colours: ClassVar[bool] = False
    """Whether `Features.colours` is always present."""
    colour_weight: ClassVar[float] = 0.0
    """The weight with which colour histograms are appended to the descriptors. 0 appends none."""
    is_slow: ClassVar[bool] = False
    """Whether extraction takes longer than reading its result from a disk cache."""
    uses_opponent_channels: ClassVar[bool] = False
    """Whether descriptors are computed from the three opponent colour channels."""
    sift_channel_count: ClassVar[int] = 0
    """The number of gradient SIFT descriptors in a descriptor: 1 for grey, 3 for opponent."""
    scale_label: ClassVar[str] = "Patch radius"
    """What the keys of `group_by_scale` denote."""
    note: ClassVar[str] = ""
    """A caveat to show beside the features."""

    seconds_per_megapixel: ClassVar[float] = 0.2
    bytes_per_pixel: ClassVar[float] = 50
    features_per_megapixel: ClassVar[float] = 22_000

    @property
    @abstractmethod
    def dimension(self) -> int:
        """An upper bound on the descriptor length, including appended colours."""

    @property
    def is_oriented(self) -> bool:
        """Whether descriptors are computed in the frame of the feature's angle."""
        return self.detects_keypoints

    @property
    def is_global(self) -> bool:
        """Whether an image has one descriptor. It is not quantised: there is one word."""
        return False

    @property
    def has_angles(self) -> bool:
        """Whether `Features.angle` is always present."""
        return self.is_oriented

    @property
    def sections(self) -> tuple[DescriptorSection, ...]:
        """The layout of a descriptor, for plots."""
        return (DescriptorSection("descriptor", self.dimension),)

    @abstractmethod
    def compute_features(self, image: Pixels) -> Features:
        """Compute positions and descriptors. `angle` and `colours` are optional."""

    def extract_features(
        self, image: Pixels, *, angles: bool = False, colours: bool = False
    ) -> Features:
        """Extract the local features of an image.

        Parameters
        ----------
        image : (height, width, 3) uint8
        angles, colours
            Whether the result must include dominant angles, and colour histograms. Neither
            changes the descriptors.
        """
        features = self.compute_features(image)
        patches = features.x, features.y, features.radius
        if angles and features.angle is None:
            histograms = compute_patch_histograms(image, *patches)
            features = replace(features, angle=find_dominant_angles(histograms))
        if colours and features.colours is None:
            features = replace(features, colours=compute_patch_colours(image, *patches))
        return features

    def require_weights(self) -> Weights | None:
        """Return the extractor's pretrained weights, if any. Raise InputError if absent."""
        return None

    def compute_segmentations(self, image: Pixels) -> list[Segmentation]:
        """Return the segmentations whose region pairs are the features, in order, if any."""
        return []

    def group_by_scale(
        self, features: Features, segmentations: list[Segmentation]
    ) -> dict[str, Ints]:
        """Map a label for each scale to the indices of its features, from fine to coarse."""
        radii = np.unique(features.radius)
        return {f"{radius:g}": np.flatnonzero(features.radius == radius) for radius in radii}

    def estimate_feature_count(self, width: int, height: int) -> int:
        """Estimate the number of features in an image of this size."""
        return round(self.features_per_megapixel * width * height / 1e6)

    def estimate_cost(self, width: int, height: int) -> Cost:
        """Estimate the time and peak memory of `extract_features` on one image."""
        descriptor_bytes = 4 * self.dimension * self.estimate_feature_count(width, height)
        return Cost(
            self.seconds_per_megapixel * width * height / 1e6,
            self.bytes_per_pixel * width * height + descriptor_bytes,
        )
