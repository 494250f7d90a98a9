"""The sampling grids of dense features."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.features.scale_space import convert_to_image_coordinates, convert_to_level_indices

PAPER_STEPS = frozendict({16: 8, 24: 14, 32: 20, 40: 26})
"""Koniusz and Mikolajczyk's step for each radius, in pixels."""
FINE_RADII = (8, 12, 16, 24, 32)
FINE_PATCH_COUNT = 16_000
FINE_MIN_STEP = 3.0
_MIN_RADIUS = 4


@dataclass(frozen=True)
class GridScale:
    """The patches of one radius, centred on the Cartesian product of `rows` and `columns`."""

    radius: float
    columns: Ints
    rows: Ints
    """Ascending pixel indices into the level of this radius."""

    def __len__(self) -> int:
        return len(self.rows) * len(self.columns)

    def get_level_indices(self) -> tuple[Ints, Ints]:
        """Return the level row and column of each patch, in row-major order."""
        return np.repeat(self.rows, len(self.columns)), np.tile(self.columns, len(self.rows))

    def get_patches(self) -> Floats:
        """Return the (3, n) image x, y and radius of the patches, in row-major order."""
        patches = np.empty((3, len(self.rows), len(self.columns)), np.float32)
        patches[0] = convert_to_image_coordinates(self.columns, self.radius)
        patches[1] = convert_to_image_coordinates(self.rows, self.radius)[:, None]
        patches[2] = self.radius
        return patches.reshape(3, -1)


@lru_cache(256)
def create_grid(
    grid: str, width: int, height: int, patch_count: int = FINE_PATCH_COUNT, patch_size: float = 0
) -> list[GridScale]:
    """Return the scales whose patches fit in a `width` × `height` image, by ascending radius.

    Parameters
    ----------
    grid : {"paper", "fine"}
    patch_count
        The approximate number of patches of the fine grid.
    patch_size
        The width of the fine grid's smallest patch as a fraction of √area, or 0 for `FINE_RADII`.
    """
    area = width * height
    steps = PAPER_STEPS if grid == "paper" else _compute_fine_steps(area, patch_count, patch_size)
    return [
        GridScale(radius, *(_compute_centres(length, radius, step) for length in (width, height)))
        for radius, step in steps.items()
        if 2 * radius <= min(width, height)
    ]


def iterate_scales(scales: list[GridScale]) -> Iterator[tuple[GridScale, slice]]:
    """Yield each scale with the slice of its features among those of the whole grid."""
    start = 0
    for scale in scales:
        yield scale, slice(start, start + len(scale))
        start += len(scale)


def _compute_fine_steps(area: int, patch_count: int, patch_size: float) -> dict[int, float]:
    """Map each radius to a step proportional to √radius, for about `patch_count` patches."""
    radius_factor = max(patch_size * math.sqrt(area) / 2, _MIN_RADIUS) / FINE_RADII[0]
    radii = [round(radius * radius_factor) for radius in FINE_RADII] if patch_size else FINE_RADII
    step_factors = {radius: math.sqrt(radius / radii[0]) for radius in radii}
    density = sum(factor**-2 for factor in step_factors.values())
    base_step = max(FINE_MIN_STEP, math.sqrt(area * density / patch_count))
    return {radius: base_step * factor for radius, factor in step_factors.items()}


def _compute_centres(length: int, radius: float, step: float) -> Ints:
    """Return the level indices of all patches that fit along one axis, with equal margins."""
    count = int((length - 2 * radius) / step) + 1
    first_centre = (length - (count - 1) * step) / 2
    return convert_to_level_indices(first_centre + step * np.arange(count), radius)
