"""The map of a collection and the findings of its audit, as panels for the canvas."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from vizbow.array_types import Floats
from vizbow.data.collection import Item, get_classes
from vizbow.inspection.map_layers import Categories
from vizbow.plots.colours import CLASS_COLOURS, UNLABELLED_COLOUR, get_class_colour
from vizbow.plots.gallery import plot_gallery
from vizbow.plots.spec.image_map import ImageMap, LegendEntry, TileSource
from vizbow.plots.spec.scene import Scene

ERROR_COLOURS = CLASS_COLOURS[1], CLASS_COLOURS[4]


def plot_image_map(
    items: Sequence[Item],
    positions: Floats,
    categories: Categories,
    tiles: TileSource,
    *,
    palette: Sequence[str] = CLASS_COLOURS,
    selected_names: Collection[str] = (),
    current_item: Item | None = None,
) -> ImageMap:
    """Return the map of `items` at the (n, 2) `positions`, which are stretched to fill it."""
    present, indices, counts = np.unique(categories.indices, False, True, True)
    names = [[*categories.names, categories.remainder_name][index] for index in present]
    legend = [
        LegendEntry(
            f"{name} · {count:,}", UNLABELLED_COLOUR if index < 0 else palette[index % len(palette)]
        )
        for name, index, count in zip(names, present, counts, strict=True)
    ]
    centre = (positions.min(axis=0) + positions.max(axis=0)) / 2
    item_names = [item.name for item in items]
    return ImageMap(
        description=f"Map of {len(items):,} images",
        positions=0.5 + (positions - centre) / np.ptp(positions, axis=0).clip(1e-4),
        identifiers=np.array([int(item.digest[:7], 16) for item in items], np.int32),
        categories=indices,
        legend=legend,
        tooltips=[f"{name} · {names[i]}" for name, i in zip(item_names, indices, strict=True)],
        selection=np.flatnonzero([name in selected_names for name in item_names]),
        current_index=item_names.index(current_item.name) if current_item else None,
        tiles=tiles,
    )


def plot_labelled_images(
    items: Sequence[Item], classes: Sequence[str], selected_item: Item | None = None
) -> list[Scene]:
    """Return a thumbnail of each image, with its class above and its file name below."""
    return [
        replace(
            scene,
            title=", ".join(get_classes(item)) or "No class" if classes else "",
            colour=get_class_colour(item.label, classes),
            description=item.name,
        )
        for item, scene in zip(items, plot_gallery(items, selected_item), strict=True)
    ]
