"""One scene of each teaching set, given the index of its class.

The class sets one cue, and all else is drawn from the same distribution in every class. A dense
patch is up to 80 pixels wide and could include a border or a neighbour, so sprites are far apart.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.random import Generator

from vizbow.data.synthetic.rendering import Scene, Sprite

_LIGHT_BACKGROUNDS = ("#dcecf7", "#e3f1e4", "#f8efdd", "#ece6f5", "#f8e6e4")
_DARK_BACKGROUNDS = ("#16213e", "#1b2a4e", "#241f47", "#12304a")
# The tray has the luma of its background, and each fill colour that of the neutral fill.
_TRAY_BACKGROUND, _TRAY_COLOUR = "#a4c4e4", "#eeba56"
_FILL_COLOURS = ("#5c9ef6", "#48c850", "#f86c6c", "#cc6cec")


def create_position_scene(rng: Generator, corner_index: int) -> Scene:
    """Create a sprite in each corner. Each class is a different reflection of the layout."""
    side, distance = 384, 84
    corners = np.array([(-1, 1), (1, 1), (-1, -1), (1, -1)])
    # A shift of up to one step of each coarse grid hides how a corner lines up with it.
    centre = side / 2 + rng.uniform(-13, 13, 2) + rng.uniform(-10, 10, 2)
    sprites = []
    for index, name in enumerate(("balloon", "house", "fish", "boat")):
        x, y = centre + distance * corners[corner_index ^ index] + rng.uniform(-6, 6, 2)
        sprites.append(Sprite(name, x, y, rng.uniform(28, 36), rng.uniform(-20, 20)))
    return Scene(side, str(rng.choice(_LIGHT_BACKGROUNDS)), sprites)


def create_angle_scene(rng: Generator, direction_index: int) -> Scene:
    """Create rockets among stars. Classes differ by 90°, which the pixel grid preserves."""
    side, direction = 208, (180, 270, 90, 0)[direction_index]
    discs = _sample_discs(rng, side, [*rng.uniform(26, 36, 3), *rng.uniform(5, 9, 7)])
    rockets = [Sprite("rocket", *disc, direction + rng.uniform(-15, 15)) for disc in discs[:3]]
    stars = [
        Sprite("star", *disc, rng.uniform(0, 90), is_discriminative=False) for disc in discs[3:]
    ]
    return Scene(side, str(rng.choice(_DARK_BACKGROUNDS)), rockets + stars)


def create_colour_scene(rng: Generator, colour_index: int) -> Scene:
    """Create flowers of one colour."""
    side = 192
    discs = _sample_discs(rng, side, sorted(rng.uniform(16, 30, rng.integers(4, 7)), reverse=True))
    flowers = [
        Sprite("flower", *disc, rng.uniform(0, 72), _FILL_COLOURS[colour_index]) for disc in discs
    ]
    return Scene(side, str(rng.choice(_LIGHT_BACKGROUNDS)), flowers)


def create_arrangement_scene(rng: Generator, top_index: int) -> Scene:
    """Create three sprites on a randomly posed tray. The class is the top sprite."""
    side, scale = 304, rng.uniform(0.9, 1.1)
    names = ["boat", "fish", "house"]
    distance, radius = 66 * scale, 27 * scale
    margin = distance + 1.3 * radius + 4
    x, y = rng.uniform(margin, side - margin, 2)
    group = _create_triangle(rng, names[top_index:] + names[:top_index], x, y, distance, radius)
    return _create_tray_scene(side, [group])


def create_triples_scene(rng: Generator, parity: int) -> Scene:
    """Create four trays of three positions, with two possible sprites for each position.

    Of the eight possible trays, a class has those with an even number of second choices, or those
    with an odd number. Either way each sprite occurs twice, and each pair on exactly one tray.
    """
    side, distance, radius = 416, 50, 23
    choices = (("house", "truck"), ("boat", "key"), ("fish", "duck"))
    trays = [
        choice_indices
        for choice_indices in product((0, 1), repeat=3)
        if sum(choice_indices) % 2 == parity
    ]
    centres = rng.permutation(list(product((0.26 * side, 0.74 * side), repeat=2)))
    groups = []
    for choice_indices, (x, y) in zip(trays, centres + rng.uniform(-16, 16, (4, 2)), strict=True):
        names = [
            pair[choice_index] for pair, choice_index in zip(choices, choice_indices, strict=True)
        ]
        groups.append(_create_triangle(rng, names, x, y, distance, radius))
    return _create_tray_scene(side, groups)


def _create_tray_scene(side: int, groups: Sequence[Sequence[Sprite]]) -> Scene:
    """Put each group on a tray, and each sprite on a white plate.

    Three dark sprites would surround a bright blob, whose keypoint covers the whole group. With
    its plate a sprite has the mean luma of the background, so coarse scales detect nothing.
    """
    sprites = [sprite for group in groups for sprite in group]
    return Scene(side, _TRAY_BACKGROUND, sprites, groups, _TRAY_COLOUR, on_plates=True)


def _create_triangle(
    rng: Generator, names: Sequence[str], x: float, y: float, distance: float, radius: float
) -> list[Sprite]:
    """Create sprites at 120° intervals around (`x`, `y`), with one random rotation."""
    rotation = rng.uniform(0, 360)
    sprites = []
    for index, name in enumerate(names):
        bearing = math.radians(rotation + 120 * index)
        position = x + distance * math.sin(bearing), y - distance * math.cos(bearing)
        sprites.append(Sprite(name, *position, radius, rotation + rng.uniform(-4, 4)))
    return sprites


def _sample_discs(
    rng: Generator, side: int, radii: Sequence[float]
) -> list[tuple[float, float, float]]:
    """Sample non-overlapping discs (x, y, radius) inside an image of `side` pixels."""
    while True:
        discs: list[tuple[float, float, float]] = []
        for radius in radii:
            for x, y in rng.uniform(radius + 6, side - radius - 6, (30, 2)):
                if all(
                    math.hypot(x - u, y - v) > radius + other_radius + 2
                    for u, v, other_radius in discs
                ):
                    discs.append((x, y, radius))
                    break
        if len(discs) == len(radii):
            return discs
