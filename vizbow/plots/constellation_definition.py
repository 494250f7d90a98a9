"""A pair or a triple drawn as its definition (Mekuz and Tsotsos, section 2)."""

import cmath
import math

import numpy as np

from vizbow.geometry.pose_bins import BINS_PER_RADIAN, EQUAL_SCALE_BIN, GRID_SHAPE
from vizbow.inspection.constellation_crops import Prototype
from vizbow.plots.constellation_diagram import mask_to_disc
from vizbow.plots.constellation_marks import PART_COLOURS
from vizbow.plots.spec.figures import format_number
from vizbow.plots.spec.scene import (
    Arrows,
    Boxes,
    Circles,
    Labels,
    Layer,
    Lines,
    Raster,
    Scene,
    Wedges,
)

_WIDTH, _ROW_HEIGHT = 420, 270
_ANCHOR_X, _PART_X, _REFERENCE_X = 82, 250, 372
_MAX_RADIUS, _ARC_RADIUS = 38, 58
_PANEL_COLOUR, _TEXT_COLOUR, _REFERENCE_COLOUR = "#171d2b", "#f2f4f8", "#98a2b5"


def create_definition_scene(prototype: Prototype, title: str = "") -> Scene:
    """Draw each part to the right of the anchor, with the three numbers that relate them.

    The angles are exact. The size ratio is square-rooted, so that a small part stays visible.
    """
    row_count = len(prototype.angles) - 1
    height = row_count * _ROW_HEIGHT
    layers: list[Layer] = [
        Boxes(0, 0, _WIDTH, height, colour=_PANEL_COLOUR, fill_opacity=1, line_width=0)
    ]
    for part in range(1, row_count + 1):
        layers += _create_relation_layers(prototype, part, (part - 1) * _ROW_HEIGHT)
    return Scene(_WIDTH, height, layers, title=title)


def _create_relation_layers(prototype: Prototype, part: int, top: float) -> list[Layer]:
    constellations, _, index, angles, patches = prototype
    bins = np.unravel_index(constellations.cells[index, part - 1], GRID_SHAPE)
    rotation, bearing = (
        math.remainder(bin_index / BINS_PER_RADIAN, math.tau) for bin_index in bins[:2]
    )
    ratio, y = 2.0 ** (int(bins[2]) - EQUAL_SCALE_BIN), top + 131
    radii = _MAX_RADIUS * min(ratio**-0.5, 1), _MAX_RADIUS * min(ratio**0.5, 1)
    anchor_angle = -bearing
    reference = complex(_PART_X, y) + cmath.rect(_ARC_RADIUS + 14, anchor_angle)
    dashes = np.arange(_PART_X + radii[1] + 4, _WIDTH - 10, 10)
    layers: list[Layer] = [
        Lines(_ANCHOR_X, y, _PART_X, y, colour=_TEXT_COLOUR, halo=False),
        Lines(dashes, y, dashes + 4, y, colour=_REFERENCE_COLOUR, halo=False),
        Circles(
            _REFERENCE_X,
            y,
            radii[1],
            anchor_angle + rotation,
            colour=PART_COLOURS[part],
            opacity=0.4,
            halo=False,
        ),
        Lines(
            _PART_X,
            y,
            reference.real,
            reference.imag,
            colour=PART_COLOURS[0],
            line_width=1,
            halo=False,
        ),
    ]
    for member, x, radius, arc, angle in (
        (0, _ANCHOR_X, radii[0], bearing, anchor_angle),
        (part, _PART_X, radii[1], rotation, anchor_angle + rotation),
    ):
        colour, length = PART_COLOURS[member], _ARC_RADIUS + 14
        sector = x, y, _ARC_RADIUS, anchor_angle + min(arc, 0), anchor_angle + max(arc, 0)
        layers.append(Wedges(*sector, colour=colour, fill_opacity=0.45, line_width=0))
        if patches:
            disc = mask_to_disc(patches[member], angle - float(angles[member]))
            layers.append(Raster(disc, (x - radius, y - radius, 2 * radius, 2 * radius)))
        middle = complex(x, y) + cmath.rect((radius + length) / 2, angle)
        name = "Anchor" if member == 0 else "Part"
        layers += [
            Circles(x, y, radius, colour=colour, line_width=3, halo=False),
            Arrows(middle.real, middle.imag, angle, length - radius, colour=colour, line_width=3),
            Labels(x, top + 22, [name], colour=colour, font_size=16),
            Labels(x, top + 42, [f"word {constellations.words[index, member]}"], _REFERENCE_COLOUR),
        ]
    columns = np.array([0.14, 0.39, 0.63, 0.86]) * _WIDTH
    values = [format_number(math.degrees(angle), ".0f") + "°" for angle in (bearing, rotation)]
    values += [f"{ratio:g}×", "any"]
    names = ["bearing", "relative angle", "scale ratio", "distance"]
    colours = PART_COLOURS[0], PART_COLOURS[part], _TEXT_COLOUR, _REFERENCE_COLOUR
    for x, value, name, colour in zip(columns.tolist(), values, names, colours, strict=True):
        layers += [
            Labels(x, top + 226, [value], colour, 22),
            Labels(x, top + 252, [name], colour, 13),
        ]
    return [*layers, Labels(_REFERENCE_X, top + 42, ["or here"], _REFERENCE_COLOUR)]
