"""A car from the side, facing right."""

import numpy as np
from numpy.random import Generator

from vizbow.data.synthetic.painter import (
    Painter,
    create_ellipse,
    create_rectangle,
    create_spline,
    shade_colour,
)

_PAINT_COLOURS = ("#e0463a", "#3d86dc", "#f2b52c", "#35a878", "#ee7f2d", "#9aa7b8", "#a56fd0")
_TRIM, _CHROME = "#1b1e25", "#dde2e9"


def draw_car(painter: Painter, rng: Generator) -> None:
    """Draw a car whose colours and proportions are sampled from `rng`."""
    paint = str(rng.choice(_PAINT_COLOURS))
    roof, tail, bonnet = rng.uniform(29, 32), rng.uniform(0, 7), rng.uniform(47, 49)
    body = [
        *[(6, 63), (4.5, 57), (6, 48), (16 - tail, 44), (27 - tail, roof + 3), (40, roof)],
        *[(56, roof + 1.5), (70, 44), (87, bonnet), (94.5, 53), (95.5, 60), (92, 64)],
        *[(80, 64.5), (20, 64.5)],
    ]
    painter.fill_shape(create_spline(body), paint, 0.3)
    painter.tint_shape([(10, 48), (70, 47), (88, 51), (70, 50), (9, 51)], "#ffffff", 0.5, 0.6)
    painter.tint_shape(create_rectangle(6, 59.5, 95, 66), "#000000", 0.35, 1)
    pillar, top = rng.uniform(42, 45), roof + 2.6
    for corners in (
        [
            (21 - tail, 44.5),
            (29 - tail, top + 2),
            (36, top + 0.2),
            (pillar - 1.4, top),
            (pillar - 1.4, 44.5),
        ],
        [(pillar + 1.4, 44.5), (pillar + 1.4, top), (51, top + 0.4), (56, top + 2), (66, 44.5)],
    ):
        painter.fill_shape(corners, "#27445f", 0.3)
        painter.draw_line([*corners, corners[0]], 0.8, _TRIM)
    for x in (34.0, 50.0):
        glint = [(x + 2, top + 1.5), (x + 4.5, top + 1.5), (x, 43.5), (x - 2.5, 43.5)]
        painter.tint_shape(glint, "#d8efff", 0.4, 0.2)
    seam = shade_colour(paint, -0.55)
    painter.draw_line([(pillar, 45.5), (pillar, 61.5)], 0.4, seam)
    painter.draw_line([(67, 45.5), (67.5, 52), (64, 61.5), (35, 61.5)], 0.4, seam)
    for x in (pillar - 15, pillar + 3):
        painter.draw_tube([(x, 49), (x + 4, 49)], 1.4, _TRIM)
    painter.fill_shape(create_ellipse(64, 44.3, 2.6, 1.9), shade_colour(paint, -0.3), 0.3)
    lamp = create_spline([(86, bonnet + 2), (91, bonnet + 2.8), (94, 55), (88, 54.6)])
    painter.fill_shape(lamp, "#fff7d1")
    painter.draw_line(lamp, 0.5, _TRIM)
    painter.fill_shape(
        create_spline([(5.6, 49.5), (11, 49.5), (10, 53.5), (4.8, 54)]), "#8f1018", 0.2
    )
    for left, right in ((4.5, 12), (88, 95.5)):
        painter.draw_tube([(left, 60.5), (right, 60.5)], 3, "#39404c")
    radius, spoke_count = rng.uniform(8.8, 9.8), int(rng.integers(5, 8))
    for x in (24 + rng.uniform(-1, 1), 76 + rng.uniform(-1, 1)):
        painter.fill_shape(create_ellipse(x, 63, radius + 1.7, 0, 172, 368), "#0e1014")
        _draw_wheel(painter, x, 63, radius, np.arange(spoke_count) / spoke_count + rng.random())


def _draw_wheel(painter: Painter, x: float, y: float, radius: float, turns: np.ndarray) -> None:
    painter.fill_shape(create_ellipse(x, y, radius), "#23262d", 0.1)
    painter.fill_shape(create_ellipse(x, y, 0.63 * radius), _CHROME, 0.2)
    for direction in np.exp(2j * np.pi * turns):
        hole = complex(x, y) + 0.4 * radius * direction
        painter.fill_shape(create_ellipse(hole.real, hole.imag, 0.11 * radius), "#4b5260")
    painter.fill_shape(create_ellipse(x, y, 0.14 * radius), "#79818f")
