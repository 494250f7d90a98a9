"""A bicycle from the side, facing right."""

import numpy as np
from numpy.random import Generator

from vizbow.data.synthetic.painter import Painter, create_ellipse, create_spline

_FRAME_COLOURS = ("#d3342b", "#1f66c4", "#0f8a6d", "#e0701a", "#8a3fb0", "#c22f70")
_SADDLE_COLOURS = ("#5b341c", "#23252b", "#3d2a22")
_RUBBER, _STEEL = "#22242a", "#8b94a1"
_SPOKE_COUNT = 18


def draw_bicycle(painter: Painter, rng: Generator) -> None:
    """Draw a bicycle whose colours and proportions are sampled from `rng`."""
    paint, saddle = str(rng.choice(_FRAME_COLOURS)), str(rng.choice(_SADDLE_COLOURS))
    radius, tyre_width = rng.uniform(16.3, 17.5), rng.uniform(2.3, 3.3)
    rear, front, crank = (23, 59), (77, 59), (45, 61)
    seat = 38 + rng.uniform(-0.7, 0.7), 35 + rng.uniform(-1, 1.5)
    head, fork = (68, 32), (70, 39)
    for x, y in (rear, front):
        rim = create_ellipse(x, y, radius - 0.75 * tyre_width)
        for direction in np.exp(
            2j * np.pi * (np.arange(_SPOKE_COUNT) / _SPOKE_COUNT + rng.random())
        ):
            end = complex(x, y) + (radius - 2) * direction
            painter.draw_line([(x, y), (end.real, end.imag)], 0.2, _STEEL)
        painter.draw_line(rim, 1.3, "#b4bcc8")
        painter.draw_tube(create_ellipse(x, y, radius), tyre_width, _RUBBER)
    if rng.random() < 0.4:
        for (x, y), start in ((rear, 185), (front, 205)):
            painter.draw_tube(create_ellipse(x, y, radius + 2.9, 0, start, start + 110), 1.3, paint)
    pedal = np.exp(1j * rng.uniform(0.5, 1.2)) * 8.5
    _draw_pedal(painter, crank, -pedal)
    painter.draw_tube([seat, (seat[0] - 2, 28)], 1.7, _STEEL)
    painter.draw_tube([head, (66.3, 25), (70, 23.5)], 1.8, "#4a505b")
    painter.draw_tube([seat, rear, crank], 1.9, paint)
    painter.draw_tube(create_spline([fork, (73.3, 51), front], closed=False), 2.2, paint)
    for tube in (
        [crank, seat],
        [(seat[0] + 0.6, seat[1] + 2), (68.4, 33.5)],
        [crank, fork],
        [head, fork],
    ):
        painter.draw_tube(tube, 2.8, paint)
    painter.draw_line([(45, 55.8), (23, 56.4), (23, 61.6), (45, 66.2)], 0.7, _RUBBER)
    for (x, y), size in ((rear, 3.1), (front, 2.1), (crank, 5.4)):
        painter.fill_shape(create_ellipse(x, y, size), "#30343c", 0.15)
        painter.draw_line(create_ellipse(x, y, 0.55 * size), 0.15 * size, "#c9d0d9")
    _draw_pedal(painter, crank, pedal)
    cushion = np.array([(-7, -2.6), (-2, -2), (7, -1.4), (7, 0.3), (0, 1.4), (-6, 1.4)])
    painter.fill_shape(create_spline(cushion + np.array([seat[0] - 2, 27.5])), saddle, 0.25)
    if rng.random() < 0.5:
        handlebar = [(70, 23.5), (75, 23.5), (77.5, 27), (75.5, 30.5), (72.5, 30.7)]
    else:
        handlebar = [(70, 23.5), (70.5, 21), (67, 19.8), (61, 20.5)]
    painter.draw_tube(create_spline(handlebar, closed=False), 2.1, saddle)


def _draw_pedal(painter: Painter, crank: tuple[float, float], offset: complex) -> None:
    x, y = crank[0] + offset.real, crank[1] + offset.imag
    painter.draw_tube([crank, (x, y)], 1.5, _STEEL)
    painter.draw_line([(x - 2.2, y), (x + 2.2, y)], 1.6, _RUBBER)
