"""The pixels, the orientation histogram and the SIFT descriptors of a single patch."""

from dataclasses import dataclass

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.features.grid import GridScale
from vizbow.features.scale_space import CELL_SIZE, ScaleSpace, convert_to_level_indices
from vizbow.features.sift_layout import SIFT_DIMENSION
lazy from vizbow.features.colour_spaces import convert_to_grey
lazy from vizbow.features.orientation import (
    compute_orientation_histograms,
    find_dominant_angles,
    find_empty_histograms,
)
lazy from vizbow.features.sift import (
    compute_oriented_histograms,
    compute_upright_histograms,
    normalise_descriptors,
)

PATCH_SIZE = 96


@dataclass(frozen=True)
class PatchDescription:
    """A patch and its grey SIFT descriptor, upright and in the frame of its dominant angle."""

    patch: Pixels
    oriented_patch: Pixels
    histogram: Floats
    """(36,): the orientation histogram. Bin b is centred on b × 10°."""
    angle: float
    upright_descriptor: Floats
    oriented_descriptor: Floats


def describe_patch(
    image: Pixels, x: float, y: float, radius: float, angle: float | None = None
) -> PatchDescription:
    """Describe the patch of `radius` at (`x`, `y`), which is clamped to the image.

    Parameters
    ----------
    angle
        None for a grid patch or a region pair: the histogram is then the one whose peak
        `extract_features` reports. For a detected keypoint, its angle. OpenCV does not expose that
        histogram, so it is recomputed with the same window and blur, and has nearly the same peaks.
    """
    x, y = min(max(x, 0), image.shape[1]), min(max(y, 0), image.shape[0])
    scale_space = ScaleSpace(convert_to_grey(image))
    level, scale = scale_space.compute_level(radius), _create_single_patch_scale(x, y, radius)
    if angle is None:
        histograms = compute_orientation_histograms(level, *scale.get_level_indices())
        angle = float(find_dominant_angles(histograms)[0])
    else:
        # A keypoint's window has σ = half a cell, on an image blurred with σ = a third of a cell.
        blurred = cv2.GaussianBlur(scale_space.compute_level(radius / 2), (0, 0), 2 * CELL_SIZE / 3)
        indices = _create_single_patch_scale(x, y, radius / 2).get_level_indices()
        histograms = compute_orientation_histograms(np.asarray(blurred, np.float32), *indices)

    descriptors = np.empty((2, SIFT_DIMENSION), np.float32)
    compute_upright_histograms(level, scale, descriptors[:1])
    compute_oriented_histograms(level, scale, np.array([angle], np.float32), descriptors[1:])
    normalise_descriptors(descriptors)
    descriptors[1:][find_empty_histograms(histograms)] = 0
    return PatchDescription(
        patch=crop_patch(image, x, y, radius),
        oriented_patch=crop_patch(image, x, y, radius, angle),
        histogram=histograms[0],
        angle=angle,
        upright_descriptor=descriptors[0],
        oriented_descriptor=descriptors[1],
    )


def crop_patch(
    image: Pixels, x: float, y: float, radius: float, angle: float = 0, size: int = PATCH_SIZE
) -> Pixels:
    """Return the (size, size, 3) square that a descriptor covers, with `angle` pointing right."""
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    axes = rotation * (2 * radius / size)
    origin = np.array([x, y]) - 0.5 - axes @ np.full(2, (size - 1) / 2)
    patch = cv2.warpAffine(
        image,
        np.column_stack([axes, origin]),
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(patch, np.uint8)


def _create_single_patch_scale(x: float, y: float, radius: float) -> GridScale:
    columns, rows = convert_to_level_indices([[x], [y]], radius)
    return GridScale(radius, columns, rows)
