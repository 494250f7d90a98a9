"""The images of a collection as pages show them: reduced, grouped by class, or shuffled."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.working_image import WorkingImage
from vizbow.runtime.parallel import map_parallel

THUMBNAIL_SIDE = 200
_TILES_PER_SIDE = 3


def load_thumbnails(items: Sequence[Item], caches: Caches = DEFAULT_CACHES) -> list[Pixels]:
    """Return each image scaled to `THUMBNAIL_SIDE`, of shape (height, width, 3)."""
    images = [WorkingImage(item, ImageScaling(THUMBNAIL_SIDE), caches) for item in items]
    return list(map_parallel(lambda image: image.pixels, images, "Reading images"))


def group_by_class(items: Sequence[Item]) -> dict[str | None, list[Item]]:
    """Group `items` by class, unlabelled last. A multi-label image is in each of its classes."""
    groups: dict[str | None, list[Item]] = {}
    for item in items:
        labels: list[str | None] = [name for name, tag in (item.tags or {}).items() if tag == 1]
        for label in labels or [item.label]:
            groups.setdefault(label, []).append(item)
    return dict(sorted(groups.items(), key=lambda group: (group[0] is None, group[0] or "")))


def shuffle_tiles(pixels: Pixels, seed: int) -> Pixels:
    """Return a copy of `pixels` whose 3 × 3 tiles are permuted with no fixed point."""
    height, width = (side // _TILES_PER_SIDE for side in pixels.shape[:2])
    grid = np.ndindex(_TILES_PER_SIDE, _TILES_PER_SIDE)
    corners = [(row * height, column * width) for row, column in grid]
    cycle = np.random.default_rng(abs(seed)).permutation(corners)
    shuffled = pixels.copy()
    for (top, left), (source_top, source_left) in zip(cycle, np.roll(cycle, 1, 0), strict=True):
        tile = pixels[source_top : source_top + height, source_left : source_left + width]
        shuffled[top : top + height, left : left + width] = tile
    return shuffled
