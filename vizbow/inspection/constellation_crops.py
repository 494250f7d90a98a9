"""Crops of a constellation's instances: its parts, and whole matches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.constellations.model import Constellations
from vizbow.data.collection import Item
from vizbow.features.patches import crop_patch
from vizbow.geometry.pose_bins import BINS_PER_RADIAN, GRID_SHAPE
from vizbow.inspection.constellations import ConstellationCatalogue, Instance

_PATCH_SIZE = 64
_PROTOTYPE_INSTANCE_COUNT = 12


class Prototype(NamedTuple):
    """One constellation, with the appearance of its most typical instance."""

    constellations: Constellations
    classes: tuple[str, ...]
    constellation_index: int
    angles: Floats
    """(parts,): the anchor's mean angle in the instances, and each part's angle from its cell."""
    patches: list[Pixels]
    """Each part's patch, rotated to its entry of `angles`. Empty if there is no instance."""


class InstanceCrop(NamedTuple):
    """A square crop around one instance."""

    item: Item
    pixels: Pixels
    poses: Floats
    """(parts, 4), in the coordinates of `pixels`."""


def create_prototype(catalogue: ConstellationCatalogue, index: int) -> Prototype:
    """Return the prototype of constellation `index`."""
    constellations, instances = catalogue.constellations, catalogue.find_instances(index)
    cells = constellations.cells[index, : constellations.count_parts(index) - 1]
    rotations = np.append(0, np.unravel_index(cells, GRID_SHAPE)[0] / BINS_PER_RADIAN)
    angles = _compute_mean_angle(instances[:_PROTOTYPE_INSTANCE_COUNT]) + rotations
    patches = [
        crop_patch(catalogue.read_pixels(item), x, y, radius, angle - target_angle, _PATCH_SIZE)
        for item, poses in instances[:1]
        for (x, y, radius, angle), target_angle in zip(poses.tolist(), angles, strict=True)
    ]
    return Prototype(constellations, catalogue.classes, index, angles, patches)


def crop_instance(catalogue: ConstellationCatalogue, instance: Instance) -> InstanceCrop:
    """Crop the smallest square around all parts, rotated so that the anchor points right."""
    x, y, radii, angles = instance.poses.T
    centre = complex(x.mean(), y.mean())
    half_width = 1.1 * float((np.abs(x + 1j * y - centre) + radii).max())
    angle, pixels = float(angles[0]), catalogue.read_pixels(instance.item)
    crop = crop_patch(pixels, centre.real, centre.imag, half_width, angle, _PATCH_SIZE)
    poses = _map_poses(instance.poses, centre, half_width, angle, _PATCH_SIZE)
    return InstanceCrop(instance.item, crop, poses)


def _compute_mean_angle(instances: Sequence[Instance]) -> float:
    """Return the circular mean of the anchors' angles, at which the objects appear upright."""
    return float(np.angle(sum(np.exp(1j * instance.poses[0, 3]) for instance in instances)))


def _map_poses(
    poses: Floats, centre: complex, half_width: float, angle: float, size: int
) -> Floats:
    """Map (parts, 4) image poses into the result of `crop_patch`."""
    x, y, radii, angles = poses.astype(np.float64).T
    scale = size / (2 * half_width)
    positions = (x + 1j * y - centre) * np.exp(-1j * angle) * scale + size / 2 * (1 + 1j)
    return np.column_stack([positions.real, positions.imag, radii * scale, angles - angle])
