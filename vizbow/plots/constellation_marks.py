"""Matches on images: each part as a circle with its angle, linked to the anchor."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats
from vizbow.inspection.matches import ImageMatches
from vizbow.plots.colours import HIGHLIGHT_COLOUR
from vizbow.plots.spec.scene import Circles, Layer, Lines, Raster, Scene

PART_COLOURS = (HIGHLIGHT_COLOUR, "#5cc8ff", "#ff8ad8")
"""The colours of the anchor, the second part and the third."""
_MAX_FAINT_LINKS = 60
_MAX_NAME_LENGTH = 24


def create_match_scene(
    result: ImageMatches, max_count: int, frame_size: Sequence[float], name: str = ""
) -> Scene:
    """Draw up to `max_count` matches in full, and the next strongest as faint links.

    The image is centred in a frame of at least `frame_size`, which is (width, height).
    """
    image_size, weights = np.array(result.pixels.shape[1::-1]), result.matches.weights
    scene_size = np.maximum(image_size, frame_size)
    left, top = (scene_size - image_size) / 2
    offset = np.array([left, top, 0, 0])
    poses = result.get_poses(result.select_separated(max_count)) + offset
    faint = result.get_poses(np.argsort(-weights)[:_MAX_FAINT_LINKS]) + offset
    layers: list[Layer] = [Raster(result.pixels, (left, top, *image_size.tolist()), dim=0.25)]
    layers += [
        Lines(*faint[:, 0].T[:2], *faint[:, part].T[:2], line_width=1, opacity=0.3, halo=False)
        for part in range(1, faint.shape[1])
    ]
    layers += _create_part_layers(poses[1:], 1.5, 0.9) + _create_part_layers(poses[:1], 3)
    caption = _format_match_count(result, len(poses))
    # The caption stays on one line, or the sliders under it would move during a drag.
    if name := name.rpartition("/")[2][-_MAX_NAME_LENGTH:]:
        caption = f"{name}: {caption}"
    width, height = scene_size.tolist()
    return Scene(width, height, layers, caption=caption, description="Matches on the picture")


def create_best_match_scene(result: ImageMatches, name: str = "") -> Scene:
    """Draw only the strongest match of each constellation."""
    matches = result.matches
    order = np.argsort(-matches.weights, kind="stable")
    rows = order[np.unique(matches.constellations[order], return_index=True)[1]]
    caption = {0: "No match", 1: "1 match"}.get(len(order), f"Best of {len(order):,} matches")
    layers = _create_part_layers(result.get_poses(rows), 2.5 if len(rows) == 1 else 1.5)
    description = f"{name}: {caption}" if name else caption
    return Scene.from_image(
        result.pixels, *layers, dim=0.25, caption=caption, description=description
    )


def _format_match_count(result: ImageMatches, drawn_count: int) -> str:
    weights = result.matches.weights
    if not len(weights):
        return f"0 matches among {len(result.features):,} keypoints."
    text = "1 match" if len(weights) == 1 else f"{len(weights):,} matches"
    if drawn_count < len(weights):
        text = f"{drawn_count} of {text}"
    return f"{text} drawn, of weight {weights.sum():.3g}."


def _create_part_layers(poses: Floats, line_width: float, opacity: float = 1) -> list[Layer]:
    """Return the links and circles for (matches, parts, 4) `poses`."""
    parts = poses.transpose(1, 2, 0)
    layers: list[Layer] = [
        Lines(parts[0, 0], parts[0, 1], x, y, line_width=0.75 * line_width, opacity=opacity)
        for x, y, _, _ in parts[1:]
    ]
    return layers + [
        Circles(*part, colour=colour, line_width=line_width, opacity=opacity)
        for colour, part in zip(PART_COLOURS, parts, strict=False)
    ]
