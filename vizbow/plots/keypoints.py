"""Features with their dominant angles, and the descriptors of one patch."""

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.features.base import Extractor, Features
from vizbow.features.patches import PatchDescription
from vizbow.features.sift_layout import CELLS_PER_SIDE, DIRECTION_COUNT
from vizbow.inspection.features import compute_descriptor_distances, get_poses
from vizbow.plots.colours import HIGHLIGHT_COLOUR, get_angle_colours
from vizbow.plots.spec.scene import (
    Arrows,
    Bars,
    Circles,
    Labels,
    Layer,
    Lines,
    Panel,
    Scene,
    Wedges,
)

_COMPASS_LABELS = ("0°", "90°", "180°", "270°")


def create_angle_layers(features: Features, indices: Ints, extractor: Extractor) -> list[Layer]:
    """Draw the features `indices` in the colour of their angle. A flat patch gets a grey dot."""
    is_flat = ~features.descriptors[indices].any(axis=1)
    x, y, radius, angle = get_poses(features, indices[~is_flat]).T
    colours = get_angle_colours(angle)
    if extractor.detects_keypoints:
        return [Circles(x, y, radius / 3, angle, colour=colours, line_width=1.3)]
    spacing = (features.width * features.height / max(len(indices), 60)) ** 0.5
    length = min(0.8 * spacing, 24) if extractor.is_on_grid else np.minimum(0.6 * spacing, radius)
    flat_x, flat_y = features.x[indices[is_flat]], features.y[indices[is_flat]]
    return [
        Circles(flat_x, flat_y, spacing / 14, fill_opacity=0.8, line_width=0, colour="#999"),
        Arrows(x, y, angle, length, colour=colours, line_width=1.8 if len(indices) < 1500 else 1.1),
    ]


def create_rose_scene(counts: Ints) -> Scene:
    """Draw the result of `count_angles` as wedge areas, inside a ring that is the colour legend."""
    bin_width = 2 * np.pi / len(counts)
    centres, ring = bin_width * np.arange(len(counts)), np.linspace(0, 2 * np.pi, 49)
    radii = 36 * np.sqrt(counts / (counts.max() or 1))
    wedges = 60, 50, radii, centres - bin_width / 2, centres + bin_width / 2
    x, y = 60 + 39.5 * np.cos(ring), 50 + 39.5 * np.sin(ring)
    ring_colours = get_angle_colours(ring[:-1])
    layers: list[Layer] = [
        Wedges(*wedges, colour=get_angle_colours(centres), fill_opacity=1, line_width=0),
        Wedges(*wedges, colour="muted", line_width=0.4, halo=False),
        Lines(x[:-1], y[:-1], x[1:], y[1:], colour=ring_colours, line_width=3.5, halo=False),
        Labels(np.array([108, 60, 7, 60]), np.array([50, 96, 50, 4]), _COMPASS_LABELS),
    ]
    title = f"Angles of {counts.sum():,} features"
    mode_degrees = np.degrees(centres[counts.argmax()])
    description = f"Rose of angles: most features point near {mode_degrees:.0f}°"
    return Scene(120, 101, layers, title=title, description=description)


def create_orientation_bars(description: PatchDescription) -> Bars:
    """Draw a patch's orientation histogram, with the bin of its angle selected."""
    bin_count, degrees = len(description.histogram), np.degrees(description.angle)
    directions = np.arange(bin_count) * 2 * np.pi / bin_count
    return Bars(
        description.histogram,
        bar_colour=get_angle_colours(directions),
        labels=[f"{direction:.0f}°" for direction in np.degrees(directions)],
        title=f"This patch: {degrees:.0f}°",
        description=f"Orientation histogram, with its peak at {degrees:.0f}°",
        selected_index=round(description.angle / (2 * np.pi) * bin_count) % bin_count,
    )


def create_descriptor_scene(
    patch: Pixels, descriptor: Floats, title: str, caption: str = ""
) -> Scene:
    """Draw a (128,) SIFT `descriptor` over its square `patch`, as one ray for each bin."""
    size = patch.shape[0]
    cell_size = size / CELLS_PER_SIDE
    shape = CELLS_PER_SIDE, CELLS_PER_SIDE, DIRECTION_COUNT
    lengths = descriptor / max(float(descriptor.max()), 1e-6) * cell_size / 2
    is_visible = lengths > size / 200
    row, column, direction = np.indices(shape).reshape(3, -1)[:, is_visible]
    x, y = (column + 0.5) * cell_size, (row + 0.5) * cell_size
    angle = direction * 2 * np.pi / DIRECTION_COUNT
    ends = x + lengths[is_visible] * np.cos(angle), y + lengths[is_visible] * np.sin(angle)
    borders = np.arange(1, CELLS_PER_SIDE) * cell_size
    return Scene.from_image(
        patch,
        Lines(borders, 0, borders, size, line_width=0.5, opacity=0.5, halo=False),
        Lines(0, borders, size, borders, line_width=0.5, opacity=0.5, halo=False),
        Lines(x, y, *ends, colour=get_angle_colours(angle), line_width=1.6),
        dim=0.55,
        title=title,
        caption=caption,
    )


def create_patch_panels(description: PatchDescription, reference: PatchDescription) -> list[Panel]:
    """Draw a patch and both of its descriptors, each with its distance from that of `reference`."""
    patch, centre = description.patch, description.patch.shape[0] / 2
    upright, oriented = description.upright_descriptor, description.oriented_descriptor
    upright_distance, oriented_distance = compute_descriptor_distances(description, reference)
    arrow = Arrows(
        centre, centre, description.angle, 0.8 * centre, colour=HIGHLIGHT_COLOUR, line_width=2.5
    )
    return [
        Scene.from_image(patch, arrow, title="Patch", caption="with its angle"),
        create_descriptor_scene(patch, upright, "Upright", f"moved by {upright_distance:.2f}"),
        create_descriptor_scene(
            description.oriented_patch, oriented, "Normalised", f"moved by {oriented_distance:.2f}"
        ),
    ]
