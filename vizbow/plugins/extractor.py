"""The extractor that wraps a function from an image to keypoints and descriptors."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.components import Cost
from vizbow.features.base import Extractor, Features, Segmentation
from vizbow.plugins.component import PluginComponent, measure_call
from vizbow.plugins.function import PluginError, PluginFunction

_PROBE_SIDE, _PROBE_BLOCK_SIDE = 192, 8
_DEFAULT_DIMENSION = 128
_MAX_SCALE_GROUPS = 6


@dataclass
class _Profile:
    """What is known of one version of the function. The defaults hold if it fails on the probe."""

    dimension: int | None = None
    feature_count: float = Extractor.features_per_megapixel * _PROBE_SIDE**2 / 1e6
    seconds: float = 0.1


@dataclass(frozen=True)
class FunctionExtractor(PluginComponent, Extractor):
    """Its descriptor length and cost are measured on a synthetic probe image."""

    is_slow = True
    note = "Your function gives the arrows and the numbers. The patch's gradients are SIFT's."
    _profiles: ClassVar[dict[str, _Profile]] = {}

    @classmethod
    def create_class(cls, plugin: PluginFunction, **attributes: Any) -> type[Any]:
        return super().create_class(plugin, detects_keypoints=plugin.options["covariant"])

    @property
    def dimension(self) -> int:
        return self._get_profile().dimension or _DEFAULT_DIMENSION

    @property
    def has_angles(self) -> bool:
        return True

    def compute_features(self, image: Pixels) -> Features:
        profile, (height, width) = self._get_profile(), image.shape[:2]
        keypoints, descriptors = self._call_function(image)
        if not len(keypoints):
            descriptors = np.empty((0, self.dimension), np.float32)
        elif profile.dimension is None:
            profile.dimension = descriptors.shape[1]
        elif descriptors.shape[1] != profile.dimension:
            raise self.plugin.create_error(
                f"descriptors has shape {descriptors.shape}; expected "
                f"{(len(keypoints), profile.dimension)}, the same length for every image."
            )
        x, y, radius, degrees = np.ascontiguousarray(keypoints.T)
        # The second remainder maps a value that rounds up to 2π to 0.
        angle = np.radians(degrees % 360) % np.float32(2 * np.pi)
        return Features(descriptors, x, y, radius, width, height, angle)

    def group_by_scale(
        self, features: Features, segmentations: list[Segmentation]
    ) -> dict[str, Ints]:
        if len(np.unique(features.radius)) <= _MAX_SCALE_GROUPS:
            return super().group_by_scale(features, segmentations)
        octaves = np.floor(np.log2(features.radius))
        return {
            f"{2**octave:g}–{2 ** (octave + 1):g}": np.flatnonzero(octaves == octave)
            for octave in np.unique(octaves)
        }

    def estimate_feature_count(self, width: int, height: int) -> int:
        return round(self._get_profile().feature_count * width * height / _PROBE_SIDE**2)

    def estimate_cost(self, width: int, height: int) -> Cost:
        seconds = self._get_profile().seconds * width * height / _PROBE_SIDE**2
        return Cost(seconds, super().estimate_cost(width, height).memory_bytes)

    def compute_fingerprint(self) -> Floats:
        _, descriptors = self._call_function(_create_probe_image())
        return np.asarray(np.square(descriptors).sum(axis=0) / max(len(descriptors), 1))

    def _get_profile(self) -> _Profile:
        if (digest := self.plugin.digest) not in self._profiles:
            profile, image = _Profile(), _create_probe_image()
            # The same failure on one of the user's images gives a more useful message.
            with suppress(PluginError):
                (_, descriptors), profile.seconds = measure_call(lambda: self._call_function(image))
                if len(descriptors):
                    profile.feature_count, profile.dimension = descriptors.shape
            self._profiles.setdefault(digest, profile)
        return self._profiles[digest]

    def _call_function(self, image: Pixels) -> tuple[Floats, Floats]:
        """Return the validated (n, 4) keypoints and (n, d) descriptors."""
        plugin, (height, width) = self.plugin, image.shape[:2]
        result = plugin.call_function(image)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise plugin.create_error(
                f"it returned a value of type {type(result).__name__}; expected the pair "
                "(keypoints, descriptors), of shapes (n, 4) and (n, d)."
            )
        keypoints = plugin.convert_array(result[0], "keypoints")
        # OpenCV gives None as the descriptors of no keypoints.
        descriptors = plugin.convert_array([] if result[1] is None else result[1], "descriptors")
        if not keypoints.size and not descriptors.size:
            return np.empty((0, 4), np.float32), np.empty((0, 0), np.float32)
        if keypoints.ndim != 2 or keypoints.shape[1] != 4:
            raise plugin.create_error(
                f"keypoints has shape {keypoints.shape}; expected (n, 4): x, y, radius and angle."
            )
        if descriptors.ndim != 2 or len(descriptors) != len(keypoints) or not descriptors.size:
            raise plugin.create_error(
                f"descriptors has shape {descriptors.shape}; expected ({len(keypoints)}, d), "
                "with one row for each keypoint."
            )
        x, y, radius, _ = keypoints.T
        is_valid = (x >= 0) & (x <= width) & (y >= 0) & (y <= height) & (radius > 0)
        if not (is_valid := is_valid & (radius <= width + height)).all():
            index = is_valid.argmin()
            raise plugin.create_error(
                f"keypoint {index} has x={x[index]:g}, y={y[index]:g} and radius={radius[index]:g}"
                f"; expected 0 ≤ x ≤ {width}, 0 ≤ y ≤ {height} and 0 < radius ≤ {width + height}."
            )
        return keypoints, descriptors


def _create_probe_image() -> Pixels:
    """Return random blocks, in which corner and blob detectors find keypoints."""
    block_count = _PROBE_SIDE // _PROBE_BLOCK_SIDE
    blocks = np.random.default_rng(0).integers(0, 256, (block_count, block_count, 3), np.uint8)
    return blocks.repeat(_PROBE_BLOCK_SIDE, axis=0).repeat(_PROBE_BLOCK_SIDE, axis=1)
