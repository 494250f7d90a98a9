"""An image's features at one scale, and the values and colour channels of one descriptor."""

from collections.abc import Sequence

import cv2
import numpy as np

from vizbow.array_types import Ints, Pixels
from vizbow.inspection.features import ALL_SCALES, FeatureView, OpponentChannel, RotatedView
from vizbow.plots.colours import HIGHLIGHT_COLOUR
from vizbow.plots.keypoints import create_angle_layers, create_descriptor_scene
from vizbow.plots.spec.scene import Bars, Panel, Raster, Scene, Section, Squares, Targets

_MIN_OUTLINE_SIDE = 700


def create_feature_scene(rotated: RotatedView, scale: str, index: int) -> Scene:
    """Draw the rotated image's features of `scale`, and frame the original's feature `index`.

    The targets are the original's features of `scale`.
    """
    view, indices = rotated.view, rotated.original.get_indices(scale)
    layers = create_angle_layers(view.features, view.get_indices(scale), view.extractor)
    if view.segmentations and scale != ALL_SCALES:
        labels, pairs = view.segmentations[list(view.scales).index(scale)]
        pair = pairs[index - indices[0]] if index in indices and not rotated.angle else None
        layers.insert(0, Raster(_render_outlines(labels, pair, view.pixels.shape[1::-1])))
    x, y, radius, _ = rotated.map_poses(np.array([index])).T
    layers.append(Squares(x, y, radius, colour=HIGHLIGHT_COLOUR, line_width=2.5))
    x, y, radius, angle = rotated.map_poses(indices).T
    return Scene.from_image(
        view.pixels,
        *layers,
        dim=0.3,
        zoomable=True,
        targets=Targets(
            x, y, radius, [f"{degrees:.0f}°" for degrees in np.degrees(angle).tolist()]
        ),
        description=f"The image with {len(view.get_indices(scale)):,} features and their angles",
    )


def create_descriptor_bars(view: FeatureView, index: int) -> Bars:
    """Draw the descriptor of feature `index`, in the extractor's sections."""
    values = view.features.descriptors[index]
    sections = [Section(*section) for section in view.extractor.sections]
    title = f"The {len(values)} numbers that describe this patch"
    return Bars(values, sections=sections, unit="value", title=title)


def create_opponent_panels(channels: Sequence[OpponentChannel]) -> list[Panel]:
    """Draw each channel's image, followed by its descriptor if it has one."""
    panels: list[Panel] = []
    for name, image, pose, patch, descriptor in channels:
        frame = Squares(*pose, colour=HIGHLIGHT_COLOUR)
        panels.append(Scene.from_image(image, frame, title=name.capitalize()))
        if descriptor is not None:
            panels.append(create_descriptor_scene(patch, descriptor, "Its descriptor"))
    return panels


def _render_outlines(labels: Ints, pair: Ints | None, image_size: Sequence[int]) -> Pixels:
    """Return the borders between `labels` as RGBA, with the two regions of `pair` filled."""
    scale = max(1.0, _MIN_OUTLINE_SIDE / max(image_size))
    size = [round(side * scale) for side in image_size]
    resized = cv2.resize(labels.astype(np.int32), size, interpolation=cv2.INTER_NEAREST)
    labels = np.asarray(resized, np.int32)
    pixels = np.zeros((*labels.shape, 4), np.uint8)
    if pair is not None:
        pixels[labels == pair[0]] = 255, 225, 77, 190
        pixels[labels == pair[1]] = 61, 146, 240, 190
    pixels[1:][labels[1:] != labels[:-1]] = 255, 255, 255, 200
    pixels[:, 1:][labels[:, 1:] != labels[:, :-1]] = 255, 255, 255, 200
    return pixels
