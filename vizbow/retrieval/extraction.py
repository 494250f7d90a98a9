"""The local features of image search: RootSIFT at Hessian keypoints.

Each keypoint is described upright, which is the more discriminative frame and suits most photos,
and again at its dominant angle, which finds rotated copies.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vizbow.array_types import Floats
from vizbow.data.collection import Item
from vizbow.data.image_io import Size
from vizbow.features.orientation import compute_orientation_histograms, find_dominant_angles
from vizbow.features.scale_space import CELL_SIZE, PADDING
from vizbow.features.sift import compute_resampled_histograms, normalise_descriptors
from vizbow.features.sift_layout import SIFT_DIMENSION
from vizbow.retrieval.hessian import build_octaves, detect_blobs
from vizbow.vocabulary.root_sift import apply_root_sift

type Region = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels of the full-size image."""

WORKING_SIDE = 640
MAX_FEATURES = 2500
_MAX_ENLARGEMENT = 2
_MIN_REGION_SIDE = 320
"""In working pixels. A smaller region is read at a higher resolution, up to `_MAX_ZOOM` times."""
_MAX_ZOOM = 4
_REGION_MARGIN = 32
_RADIUS_PER_SIGMA = 8
_MIN_ROTATION = math.radians(15)
"""A dominant angle below this would repeat the upright descriptor."""


class LocalFeatures(NamedTuple):
    """n features of one image, strongest first."""

    keypoints: Floats
    """(n, 4): x, y and radius in pixels of the full-size image, and the angle in radians."""
    descriptors: Floats
    """(n, 128), of unit norm."""


def get_pixel_size(size: Size, region: Region | None = None) -> float:
    """Return the full-size pixels per working pixel, for `region` of an image of `size`."""
    left, top, right, bottom = region or (0, 0, *size)
    whole_size = max(size) / WORKING_SIDE
    region_size = max(right - left, bottom - top) / _MIN_REGION_SIDE
    return min(max(region_size, whole_size / _MAX_ZOOM), whole_size)


def extract_features(item: Item, region: Region | None = None) -> LocalFeatures:
    """Extract at most `MAX_FEATURES` features of `item`, with their centres inside `region`."""
    bounds = np.reshape(region or (0, 0, *item.size), (2, 2))
    side = round(max(item.size) / get_pixel_size(item.size, region))
    grey = cv2.cvtColor(item.read(side), cv2.COLOR_RGB2GRAY)
    if (factor := min(side / max(grey.shape), _MAX_ENLARGEMENT)) > 1:
        grey = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    scales = np.divide(grey.shape[::-1], item.size)
    origin = (bounds[0] * scales - _REGION_MARGIN).clip(0).astype(int)
    right, bottom = (bounds[1] * scales + _REGION_MARGIN).astype(int)
    crop = grey[origin[1] : bottom, origin[0] : right].astype(np.float32)
    keypoints, descriptors = _describe_plane(crop, bounds * scales - origin)
    keypoints[:, :2] = (keypoints[:, :2] + origin) / scales
    keypoints[:, 2] /= scales.max()
    return LocalFeatures(keypoints, descriptors)


def _describe_plane(grey: Floats, bounds: Floats) -> LocalFeatures:
    """Describe the strongest blobs between the two corners in the (2, 2) `bounds`."""
    octaves = build_octaves(grey)
    blobs = detect_blobs(octaves)
    steps = 2.0**blobs.octaves
    points = np.column_stack([blobs.x, blobs.y]) * steps[:, None] + 0.5
    inside = np.flatnonzero(((bounds[0] <= points) & (points <= bounds[1])).all(axis=1))
    # Large blobs survive a change of distance, so they are preferred.
    strengths = (blobs.response * blobs.sigma * steps)[inside]
    blob_indices = inside[np.argsort(-strengths, kind="stable")[:MAX_FEATURES]]

    # The level below a blob's own keeps more detail.
    planes = [level for levels in octaves for level in levels]
    plane_indices = blobs.octaves * (len(octaves[0]) if octaves else 0) + blobs.levels - 1
    angles = np.zeros((len(blob_indices), 2), np.float32)
    for plane_index in np.unique(plane_indices[blob_indices]):
        mask = plane_indices[blob_indices] == plane_index
        angles[mask, 1] = _find_angles(
            planes[plane_index], blobs.x[blob_indices[mask]], blobs.y[blob_indices[mask]]
        )
    is_described = np.cos(angles) < math.cos(_MIN_ROTATION)
    is_described[:, 0] = True
    blob_indices = np.repeat(blob_indices, is_described.sum(axis=1))[:MAX_FEATURES]
    angle = angles[is_described][:MAX_FEATURES]

    descriptors = np.empty((len(blob_indices), SIFT_DIMENSION), np.float32)
    radius = _RADIUS_PER_SIGMA * blobs.sigma[blob_indices]
    cosines, sines = radius / (2 * CELL_SIZE) * (np.cos(angle), np.sin(angle))
    for plane_index in np.unique(plane_indices[blob_indices]):
        mask = plane_indices[blob_indices] == plane_index
        histograms = np.empty((mask.sum(), SIFT_DIMENSION), np.float32)
        patches = (
            blobs.y[blob_indices[mask]],
            blobs.x[blob_indices[mask]],
            cosines[mask],
            sines[mask],
        )
        compute_resampled_histograms(planes[plane_index], *patches, histograms)
        descriptors[mask] = histograms
    normalise_descriptors(descriptors)
    keypoints = np.column_stack([points[blob_indices], radius * steps[blob_indices], angle]).astype(
        np.float32
    )
    return LocalFeatures(keypoints, apply_root_sift(descriptors))


def _find_angles(plane: Floats, x: Floats, y: Floats) -> Floats:
    rows, columns = (np.rint(values).astype(np.int64) + PADDING for values in (y, x))
    padded = np.pad(plane, PADDING, "edge")
    return find_dominant_angles(compute_orientation_histograms(padded, rows, columns))
