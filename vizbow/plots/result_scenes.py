"""Detections and search results as scenes in the pixels of the full-size images."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from vizbow.data.collection import Item
from vizbow.data.image_io import reduce_image
from vizbow.errors import InputError
from vizbow.plots.colours import HIGHLIGHT_COLOUR
from vizbow.plots.escaping import truncate_text
from vizbow.plots.spec.scene import Boxes, Labels, Layer, Lines, Raster, Scene
lazy from vizbow.pipeline.detection import ObjectDetection
lazy from vizbow.plots.detections import draw_detections

_MAX_RESULTS = 4
_DETECTION_SIDE, _RESULT_SIDE = 1600, 700
_MAX_NAME_LENGTH = 24


def create_detection_scene(
    item: Item, detections: Sequence[ObjectDetection], classes: Sequence[str]
) -> Scene:
    """Return the picture that `vizbow detect --draw` writes."""
    drawing = np.asarray(draw_detections(item.read(), detections, classes))
    caption = "" if any(detection.present for detection in detections) else "Nothing found"
    return Scene(*item.size, [Raster(reduce_image(drawing, _DETECTION_SIDE))], caption=caption)


def create_ranking_scenes(
    query: Item, box: Sequence[float] | None, results: Sequence[tuple[Item, Mapping[str, Any]]]
) -> list[Scene]:
    """Draw the query with its `box`, and the first `results`, each an image and its record."""
    layers = [_create_photo_layer(query)]
    if box is not None:
        layers.append(Boxes(box[0], box[1], box[2], box[3], colour=HIGHLIGHT_COLOUR))
    scenes = [Scene(*query.size, layers, title="Query")]
    for rank, (item, record) in enumerate(results[:_MAX_RESULTS], 1):
        layers, verification = [_create_photo_layer(item)], "not verified"
        if "corners" in record:
            x, y = np.transpose(record["corners"])
            layers.append(Lines(x, y, np.roll(x, 1), np.roll(y, 1), colour=HIGHLIGHT_COLOUR))
            verification = f"{record['inlier_count']:,} inliers"
        title = f"{rank}. {truncate_text(PurePosixPath(item.name).name, _MAX_NAME_LENGTH)}"
        caption = f"score {record['score']:.4g}, {verification}"
        scenes.append(Scene(*item.size, layers, title=title, caption=caption))
    return scenes


def _create_photo_layer(item: Item) -> Layer:
    """An index outlives its files, so one that is gone or changed gets a placeholder."""
    try:
        return Raster(item.read(_RESULT_SIDE))
    except InputError:
        return Labels(item.size[0] / 2, item.size[1] / 2, ["missing or changed file"])
