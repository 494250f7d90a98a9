"""Scenes of many square tiles: a montage, and test images grouped by predicted class."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.data.image_io import reduce_image
from vizbow.evaluation.run import Run
from vizbow.plots.colours import EMPHASIS_COLOUR
from vizbow.plots.escaping import truncate_text
from vizbow.plots.spec.scene import Boxes, Labels, Layer, Lines, Raster, Scene

TILE_PITCH = 24
"""The distance between the origins of adjacent tiles, in scene units."""
_TILE_SIZE = TILE_PITCH - 1
_TILE_RESOLUTION = 128
_MAX_CLASS_ROWS, _TOTAL_COLUMN_COUNT, _MAX_LABEL_LENGTH = 6, 12, 13
_MIN_LABEL_WIDTH, _TITLE_HEIGHT, _RUN_GAP = 46, 12, 9
# Text does not scale with the scene. On a phone, one scene unit is about one screen pixel.
_CHARACTER_WIDTH = 6.5


def crop_centre(pixels: Pixels, aspect_ratio: float = 1) -> Pixels:
    """Return the largest central crop of `pixels` whose width / height is `aspect_ratio`."""
    height, width = pixels.shape[:2]
    crop_height = min(height, math.ceil(width / aspect_ratio))
    crop_width = min(width, math.ceil(height * aspect_ratio))
    top, left = (height - crop_height) // 2, (width - crop_width) // 2
    return pixels[top : top + crop_height, left : left + crop_width]


def layout_tiles(
    images: Sequence[Pixels], column_count: int, left: float = 0, top: float = 0
) -> list[Raster]:
    """Return square crops of `images` in a grid whose origin is (`left`, `top`)."""
    layers = []
    for index, pixels in enumerate(images):
        row, column = divmod(index, column_count)
        box = left + TILE_PITCH * column, top + TILE_PITCH * row, _TILE_SIZE, _TILE_SIZE
        layers.append(Raster(crop_centre(pixels), box))
    return layers


def plot_montage(images: Sequence[Pixels], column_count: int, **panel_options: Any) -> Scene:
    """Return one scene of square crops of `images`, in rows of `column_count`."""
    row_count = max(math.ceil(len(images) / column_count), 1)
    tiles = layout_tiles(images, column_count)
    return Scene(TILE_PITCH * column_count, TILE_PITCH * row_count, tiles, **panel_options)


def plot_predictions_by_class(
    runs: Sequence[Run],
    test_sets: Sequence[Sequence[Item]],
    load_images: Callable[[Sequence[Item]], list[Pixels]],
) -> Scene:
    """For each run, show the first test images of each predicted class in a row.

    Misclassified images have a cross. A bar below shows the run's accuracy and its interval.

    Parameters
    ----------
    runs
        Single-label runs with the same classes.
    test_sets
        Each run's test images, in the order of `run.test`.
    load_images
        Returns the (height, width, 3) thumbnails of the images that the rows have space for.
    """
    classes = runs[0].classes[:_MAX_CLASS_ROWS]
    column_count = _TOTAL_COLUMN_COUNT // len(runs)
    bottom = _TITLE_HEIGHT + TILE_PITCH * len(classes)
    run_width = TILE_PITCH * column_count + _RUN_GAP
    labels = [truncate_text(name, _MAX_LABEL_LENGTH) for name in classes]
    label_width = max(_MIN_LABEL_WIDTH, 4 + _CHARACTER_WIDTH * max(map(len, labels)))
    row_centres = _TITLE_HEIGHT + TILE_PITCH * np.arange(len(classes)) + _TILE_SIZE / 2
    layers: list[Layer] = [
        Labels(label_width - 4, _TITLE_HEIGHT / 2, ["Answer"], align="right"),
        Labels(label_width - 4, row_centres, labels, "ink", align="right"),
    ]
    titles = [f"{run.name}: {run.accuracy:.0%}" for run in runs]
    for run_index, (run, items, title) in enumerate(zip(runs, test_sets, titles, strict=True)):
        left = label_width + run_index * run_width
        layers.append(Labels(left, _TITLE_HEIGHT / 2, [title], "ink", font_size=14, align="left"))
        for class_index in range(len(classes)):
            indices = np.flatnonzero(run.predicted_classes == class_index)[:column_count]
            thumbnails = load_images([items[index] for index in indices])
            images = [reduce_image(pixels, _TILE_RESOLUTION) for pixels in thumbnails]
            top = _TITLE_HEIGHT + TILE_PITCH * class_index
            layers += layout_tiles(images, column_count, left, top)
            error_columns = np.flatnonzero(~run.is_correct[indices])
            layers += create_error_marks(left + TILE_PITCH * error_columns, top)
        layers += _create_accuracy_bar(run, left, bottom + 2, TILE_PITCH * column_count - 1)
    return Scene(
        label_width + len(runs) * run_width - _RUN_GAP,
        bottom + 20,
        layers,
        description=f"Test images, in a row for each answer given. Right: {', '.join(titles)}",
    )


def _create_accuracy_bar(run: Run, left: float, top: float, width: float) -> list[Layer]:
    assert run.accuracy_interval is not None
    value, low, high = (left + width * fraction for fraction in run.accuracy_interval)
    chance, bottom, middle = left + width / len(run.classes), top + 5, top + 2.5
    bounds = np.array([low, high])
    fill_style: dict[str, Any] = {"line_width": 0, "halo": False}
    return [
        Boxes(left, top, left + width, bottom, colour="faint", fill_opacity=0.6, **fill_style),
        Boxes(left, top, value, bottom, colour="accent", fill_opacity=0.75, **fill_style),
        Lines(low, middle, high, middle, colour="ink", halo=False),
        Lines(bounds, top + 1, bounds, bottom - 1, colour="ink", halo=False),
        Lines(chance, bottom, chance, bottom + 2.5, colour="muted", line_width=1, halo=False),
        Labels(chance, bottom + 6, ["guessing"], font_size=11),
    ]


def create_error_marks(left: NDArray[Any], top: float) -> list[Layer]:
    """Return a frame for each tile, and a cross so that colour is not the only cue."""
    x0, x1, y0, y1 = left + _TILE_SIZE - 4.5, left + _TILE_SIZE - 1.5, top + 1.5, top + 4.5
    frame = left + 0.5, top + 0.5, left + _TILE_SIZE - 0.5, top + _TILE_SIZE - 0.5
    background = x0 - 1.3, y0 - 1.3, x1 + 1.3, y1 + 1.3
    return [
        Boxes(*frame, colour=EMPHASIS_COLOUR, line_width=1.4, halo=False),
        Boxes(*background, colour=EMPHASIS_COLOUR, fill_opacity=1, line_width=0, halo=False),
        Lines(x0, y0, x1, y1, line_width=1.2, halo=False),
        Lines(x0, y1, x1, y0, line_width=1.2, halo=False),
    ]
