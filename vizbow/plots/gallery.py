"""Thumbnails, as panels for the canvas."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from vizbow.data.collection import Item
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.plots.colours import get_class_colour
from vizbow.plots.spec.scene import Labels, Scene


def plot_gallery(
    items: Sequence[Item], selected_item: Item | None = None, **panel_options: Any
) -> list[Scene]:
    """Return a thumbnail of each image, captioned with its file name."""
    return [
        Scene.from_image(
            pixels,
            caption=item.name.rpartition("/")[2],
            selected=item == selected_item,
            **panel_options,
        )
        for item, pixels in zip(items, load_thumbnails(items), strict=True)
    ]


def plot_class_rows(
    groups: Mapping[str | None, Sequence[Item]],
    classes: Sequence[str],
    selected_item: Item,
    column_count: int,
) -> tuple[list[Scene], list[Item | str | None]]:
    """Lay out one row of at most `column_count` thumbnails for each class.

    Returns
    -------
    scenes : list of Scene
    targets : list
        For each scene, its image; or the class label, for the tile that counts omitted images.
    """
    visible_groups = {
        label: items if len(items) <= column_count else items[: column_count - 1]
        for label, items in groups.items()
    }
    visible_items = [item for items in visible_groups.values() for item in items]
    thumbnails = iter(plot_gallery(visible_items, selected_item))
    scenes: list[Scene] = []
    targets: list[Item | str | None] = []
    for label, items in visible_groups.items():
        row = list(islice(thumbnails, len(items)))
        title = f"{label or 'No class'} · {len(groups[label]):,}"
        row[0] = replace(row[0], heading=title, colour=get_class_colour(label, classes))
        scenes += row
        targets += items
        if omitted_count := len(groups[label]) - len(items):
            count_label = Labels(50, 40, [f"+{omitted_count:,}"], "accent", font_size=19)
            scenes.append(Scene(100, 80, [count_label], description=f"Show all of {title}"))
            targets.append(label)
    return scenes, targets
