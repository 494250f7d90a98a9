"""The small figures that only the start page has."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.data.collection import Item
from vizbow.inspection.neighbours import rank_classes
from vizbow.plots.colours import get_class_colour
from vizbow.plots.escaping import truncate_text
from vizbow.plots.montage import crop_centre
from vizbow.plots.spec.figures import format_number
from vizbow.plots.spec.scene import Boxes, Labels, Layer, Raster, Scene

_WIDTH, _HEIGHT = 300, 190
_MAX_BARS = 150
_MAX_CLASSES = 5
_MAX_LABEL_LENGTH = 14


def create_histogram_sketch(histogram: Floats, colour: str) -> Scene:
    """Draw a (bins,) `histogram`, downsampled by the maximum of each range of bins."""
    starts = np.unique(np.linspace(0, len(histogram), _MAX_BARS, endpoint=False).astype(int))
    heights = np.sqrt(np.maximum.reduceat(np.abs(histogram), starts))
    top = (_HEIGHT - 5) * (1 - heights / max(heights.max(), 1e-12))
    left, pitch = np.linspace(0, _WIDTH, len(starts), endpoint=False, retstep=True)
    right = left + 0.8 * pitch
    bars = Boxes(left, top, right, _HEIGHT - 4, colour=colour, fill_opacity=1, line_width=0)
    return Scene(_WIDTH, _HEIGHT, [bars], description="Open the histograms")


def create_neighbours_sketch(
    items: Sequence[Item], thumbnails: Sequence[Pixels], classes: Sequence[str]
) -> Scene:
    """Draw up to six `items` in two rows, each over a stripe in the colour of its class."""
    layers: list[Layer] = []
    for index, (item, pixels) in enumerate(zip(items, thumbnails, strict=True)):
        x, y = 5 + 98 * (index % 3), 96 * (index // 3)
        colour = get_class_colour(item.label, classes)
        layers += [
            Raster(crop_centre(pixels, 93 / 87), (x, y, 93, 87)),
            Boxes(x, y + 86, x + 93, y + 93, colour=colour, fill_opacity=1, line_width=0),
        ]
    return Scene(_WIDTH, _HEIGHT, layers, description="Open the comparison of recipes")


def create_scores_sketch(scores: Floats, classes: Sequence[str]) -> Scene:
    """Draw the highest of the (classes,) `scores`, as bars that start at the lowest."""
    layers: list[Layer] = []
    indices = rank_classes(scores)[:_MAX_CLASSES]
    lengths = 6 + 140 * (scores - scores.min()) / (np.ptp(scores) or 1)
    for row, index in enumerate(indices):
        y, right = (row + 0.5) * _HEIGHT / len(indices), 104 + float(lengths[index])
        label = truncate_text(classes[index], _MAX_LABEL_LENGTH)
        colour = get_class_colour(classes[index], classes)
        layers += [
            Labels(96, y, [label], "ink", font_size=14, align="right"),
            Boxes(104, y - 12, right, y + 12, colour=colour, fill_opacity=1, line_width=0),
            Labels(right + 6, y, [format_number(scores[index], ".2f")], align="left"),
        ]
    return Scene(_WIDTH, _HEIGHT, layers, description=f"Open the prediction: {classes[indices[0]]}")
