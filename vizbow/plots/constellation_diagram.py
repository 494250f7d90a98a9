"""A constellation as a diagram of its parts' patches, and its occurrence in each class."""

import math

import cv2
import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.constellations.model import Constellations
from vizbow.geometry.pose_bins import BIN_COUNT, BINS_PER_RADIAN, EQUAL_SCALE_BIN, GRID_SHAPE
from vizbow.inspection.constellation_consistency import UnseenFigures
from vizbow.inspection.constellation_crops import Prototype
from vizbow.plots.colours import get_class_colours
from vizbow.plots.constellation_marks import PART_COLOURS
from vizbow.plots.spec.scene import Boxes, Circles, Layer, Lines, Raster, Scene

_WIDTH, _HEIGHT, _BAR_HEIGHT = 120, 100, 22
_SIZE_PHRASES = frozendict(
    {0.25: "a quarter of its", 0.5: "half its", 1: "the same", 2: "twice its"}
)


def layout_parts(cells: Ints, anchor_angle: float) -> Floats:
    """Return the (parts, 3) x, y and radius in the diagram, for the (parts − 1,) pose `cells`.

    Bearings are exact. Size ratios are square-rooted, so that a small part stays visible, and the
    distances have no meaning.
    """
    _, bearing, scale = np.unravel_index(cells, GRID_SHAPE)
    radii = np.append(1, 2.0 ** ((scale - EQUAL_SCALE_BIN) / 2))
    distances = 1 + radii[1:] + 0.7 * radii.max()
    if len(cells) == 2 and (bearing[1] - bearing[0] + 1) % BIN_COUNT <= 2:
        distances[1] = distances[0] + radii[1] + 1.2 * radii[2]
    positions = np.append(0, distances * np.exp(1j * (anchor_angle + bearing / BINS_PER_RADIAN)))
    centres = np.column_stack([positions.real, positions.imag])
    low, high = (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)
    size = np.array([_WIDTH, _HEIGHT])
    zoom = ((size - 10) / (high - low)).min()
    return np.column_stack([(centres - (low + high) / 2) * zoom + size / 2, radii * zoom])


def create_diagram_scene(prototype: Prototype, *, show_occurrence: bool = True) -> Scene:
    """Draw the parts of a constellation, over one bar for its occurrence in each class's
    training images if `show_occurrence`.
    """
    constellations, classes, index, angles, patches = prototype
    parts = layout_parts(constellations.cells[index, : len(angles) - 1], angles[0])
    layers: list[Layer] = [Lines(*parts[0, :2], *parts[1:].T[:2], colour="muted", halo=False)]
    for part, (x, y, radius) in enumerate(parts.tolist()):
        if patches:
            box = x - radius, y - radius, 2 * radius, 2 * radius
            layers.append(Raster(mask_to_disc(patches[part]), box))
        layers.append(Circles(x, y, radius, angles[part], colour=PART_COLOURS[part], line_width=2))
    if not show_occurrence:
        return Scene(_WIDTH, _HEIGHT, layers)

    occurrence, class_index = constellations.occurrence[index], int(constellations.classes[index])
    edges, bottom = np.linspace(10, _WIDTH - 10, len(classes) + 1), _HEIGHT + _BAR_HEIGHT
    margin, colours = (edges[1] - edges[0]) / 8, get_class_colours(classes, classes)
    for top, opacity in ((_HEIGHT, 0.15), (bottom - _BAR_HEIGHT * occurrence, 1.0)):
        bars = edges[:-1] + margin, top, edges[1:] - margin, bottom
        layers.append(
            Boxes(*bars, colour=colours, line_width=0, fill_opacity=1, opacity=opacity, halo=False)
        )
    caption = f"{occurrence[class_index]:.0%}"
    if len(classes) > 1:
        caption += f" vs {np.delete(occurrence, class_index).mean():.0%}"
    title = f"No. {constellations.ranks[index] + 1}"
    return Scene(_WIDTH, bottom + 2, layers, title=title, caption=caption)


def describe_constellation(constellations: Constellations, index: int) -> str:
    """Return the descriptor of constellation `index` as sentences."""
    words, cells = constellations.words[index], constellations.cells[index]
    text = f"The anchor is word {words[0]}."
    for part in range(1, constellations.count_parts(index)):
        orientation, bearing, scale = np.unravel_index(cells[part - 1], GRID_SHAPE)
        ratio = 2.0 ** (scale - EQUAL_SCALE_BIN)
        size = _SIZE_PHRASES.get(ratio, f"{ratio:g} times its")
        text += (
            f" Word {words[part]} lies {45 * bearing}° clockwise of where it points,"
            f" turned by {45 * orientation}°, at {size} size."
        )
    return text


def summarize_unseen_figures(figures: UnseenFigures | None, row: int) -> str:
    """Return the figures of the constellation at `row` in a few characters."""
    if figures is None:
        return ""
    if figures.consistency is not None:
        return f"{figures.consistency[row]:.0%} in place"
    rate, other = figures.occurrence[row]
    return f"{rate:.0%} vs {other:.0%}" if figures.other_count else ""


def describe_unseen_figures(figures: UnseenFigures | None, row: int) -> str:
    """Return the figures of the constellation at `row` as Markdown."""
    if figures is None:
        return "This class has no unseen image to measure it on."
    sentences, (rate, other) = [], figures.occurrence[row]
    if figures.consistency is not None:
        count = round(figures.consistency[row] * figures.class_count)
        sentences.append(
            f"Its strongest match is on the same spot of the object in **{count} of "
            f"{figures.class_count}** unseen images."
        )
    if figures.other_count:
        sentences.append(
            f"It is commoner than average in **{rate:.0%}** of {figures.class_count} unseen images "
            f"of this class, and in **{other:.0%}** of {figures.other_count} others."
        )
    return " ".join(sentences)


def mask_to_disc(patch: Pixels, angle: float = 0) -> Pixels:
    """Return as RGBA the disc inscribed in the square `patch`, rotated by `angle` radians."""
    side, centre = len(patch), (len(patch) - 1) / 2
    rotation = cv2.getRotationMatrix2D((centre, centre), -math.degrees(angle), 1)
    alpha = np.zeros((side, side), np.uint8)
    cv2.circle(alpha, (side // 2, side // 2), side // 2 - 1, (255,), -1, cv2.LINE_AA)
    return np.dstack([cv2.warpAffine(patch, rotation, (side, side)), alpha])
