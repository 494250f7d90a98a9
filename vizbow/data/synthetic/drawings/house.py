"""A house from the front."""

import numpy as np
from numpy.random import Generator

from vizbow.data.synthetic.painter import Painter, create_ellipse, create_rectangle, shade_colour

_WALL_COLOURS = ("#f3dfb4", "#f0c9a8", "#cfe0ea", "#f5d67e", "#d6e3c0", "#f0cfcd")
_ROOF_COLOURS = ("#a23c2a", "#46506a", "#70432c", "#2f5f5c", "#7d2f3b")
_DOOR_COLOURS = ("#8d2622", "#1f4577", "#24573c", "#59351f")
_FRAME, _GLASS = "#fffdf7", "#2b4a6b"


def draw_house(painter: Painter, rng: Generator) -> None:
    """Draw a house whose colours and proportions are sampled from `rng`."""
    wall, roof, door = (str(rng.choice(c)) for c in (_WALL_COLOURS, _ROOF_COLOURS, _DOOR_COLOURS))
    half_width, ridge, eaves = rng.uniform(30, 32.5), rng.uniform(21, 25), 45
    left, right, chimney = 50 - half_width, 50 + half_width, rng.uniform(64, 68)
    painter.fill_shape(create_rectangle(chimney, ridge - 7, chimney + 6, 35), "#99503a", 0.2)
    painter.fill_shape(
        create_rectangle(chimney - 1, ridge - 9, chimney + 7, ridge - 6.6), "#45403f"
    )
    painter.fill_shape(create_rectangle(left, eaves, right, 78), wall, 0.08)
    for y in range(eaves + 3, 76, 3):
        painter.draw_line([(left, y), (right, y)], 0.2, shade_colour(wall, -0.16))
    painter.fill_shape(create_rectangle(left - 0.6, 75.5, right + 0.6, 79), "#7d7c80", 0.15)
    painter.tint_shape(create_rectangle(left, eaves - 2, right, eaves + 3), "#000000", 0.4, 0.9)
    slope = np.array([(left + 9, ridge), (right - 9, ridge), (right + 5, eaves), (left - 5, eaves)])
    painter.fill_shape(slope, roof, 0.2)
    for fraction in np.arange(1, 7) / 7:
        painter.draw_line(
            slope[:2] + fraction * (slope[:1:-1] - slope[:2]), 0.35, shade_colour(roof, -0.35)
        )
    painter.draw_tube(slope[2:], 1.5, shade_colour(roof, -0.3))
    gable = [(36, eaves + 1), (50, rng.uniform(26.5, 29)), (64, eaves + 1)]
    painter.fill_shape([*gable, (62, eaves + 5), (38, eaves + 5)], wall)
    painter.draw_line(np.array(gable) + np.array([0, 1.3]), 1.4, shade_colour(wall, -0.35))
    painter.draw_tube(gable, 2.2, _FRAME)
    painter.fill_shape(create_ellipse(50, 41, 4.5), _FRAME)
    painter.fill_shape(create_ellipse(50, 41, 3.5), _GLASS, 0.25)
    for bar in ([(46, 41), (54, 41)], [(50, 37), (50, 45)]):
        painter.draw_line(bar, 0.45, _FRAME)
    spacing, has_shutters = rng.uniform(18, 19.5), rng.random() < 0.5
    for x in (50 - spacing, 50 + spacing):
        _draw_window(painter, x, door if has_shutters else None)
    for margin, colour in ((1.2, _FRAME), (0, door)):
        arch = create_ellipse(50, 59, 5.2 + margin, 0, 180, 360)
        painter.fill_shape([*arch, (55.2 + margin, 77), (44.8 - margin, 77)], colour, 0.15)
    painter.fill_shape(create_ellipse(50, 60, 3.3, 0, 180, 360), "#ffe7a0")
    for x in (46.6, 50.6):
        painter.fill_shape(create_rectangle(x, 63, x + 2.8, 74), shade_colour(door, -0.3))
    painter.fill_shape(create_ellipse(54, 67.5, 0.7), "#f5cf5a")
    painter.fill_shape(create_rectangle(41.5, 77, 58.5, 80.5), "#c3c1bf", 0.25)
    for x in (left + 1, right - 1):
        for dx, dy, radius in ((0, -2.5, 4), (-3.2, 0.5, 3.4), (3.2, 0.6, 3.3)):
            leaves = create_ellipse(x + dx, 76.5 + dy, radius * rng.uniform(0.85, 1.1))
            painter.fill_shape(leaves, "#3c8341", 0.35)


def _draw_window(painter: Painter, x: float, shutter_colour: str | None) -> None:
    if shutter_colour:
        shutters = create_rectangle(x - 8.6, 53.5, x + 8.6, 67)
        painter.fill_shape(shutters, shade_colour(shutter_colour, 0.4), 0.15)
    painter.fill_shape(create_rectangle(x - 5.8, 53, x + 5.8, 67.5), _FRAME)
    painter.fill_shape(create_rectangle(x - 4.7, 54.1, x + 4.7, 66.4), _GLASS, 0.3)
    painter.tint_shape([(x - 4.7, 54), (x + 2, 54), (x - 4.7, 63)], "#cfe8ff", 0.3, 0.2)
    for bar in ([(x, 54), (x, 66.5)], [(x - 5, 60.2), (x + 5, 60.2)]):
        painter.draw_line(bar, 0.6, _FRAME)
    painter.draw_tube([(x - 6.4, 68.2), (x + 6.4, 68.2)], 1.3, "#a5a29e")
