"""A portrait from the front."""

import numpy as np
from numpy.random import Generator

from vizbow.data.synthetic.painter import (
    Painter,
    Rgb,
    create_ellipse,
    create_spline,
    reflect_outline,
    shade_colour,
)

_SKIN_COLOURS = ("#f6d2b8", "#efc09c", "#e2ab80", "#cf9466", "#b57a50", "#9c6644")
_HAIR_COLOURS = ("#1d1718", "#33211a", "#4a2c1b", "#66351a", "#2b2b33", "#5a4022")
_IRIS_COLOURS = ("#4a2c17", "#2f5f86", "#3f6238", "#2e2019")
_SHIRT_COLOURS = ("#2d63b2", "#c0433a", "#1f8572", "#7548a0", "#d58a20", "#3a4658")
_INK = "#1c1413"


def draw_face(painter: Painter, rng: Generator) -> None:
    """Draw a face whose colours and proportions are sampled from `rng`."""
    skin, hair, shirt = (str(rng.choice(c)) for c in (_SKIN_COLOURS, _HAIR_COLOURS, _SHIRT_COLOURS))
    width, jaw, chin = rng.uniform(22, 24.5), rng.uniform(15, 18.5), rng.uniform(76, 79)
    shadow, length = shade_colour(skin, -0.42), float(rng.choice([46, 50, 66, 78]))
    mane = [(0, 6), (17, 9.5), (width + 5, 24), (width + 5.5, 40), (width + 3, length + 2)]
    painter.fill_shape(create_spline(reflect_outline([*mane, (12, length + 3)])), hair, 0.15)
    shoulders = [(9, 79), (21, 84), (27, 89), (15, 94), (0, 95)]
    painter.fill_shape(create_spline(reflect_outline(shoulders)), shirt, 0.25)
    neck = create_spline(reflect_outline([(10, 66), (10.5, 80), (7, 86), (0, 89)]))
    painter.draw_line(neck[7:-14], 2.6, shade_colour(shirt, 0.7))
    painter.fill_shape(neck, shade_colour(skin, -0.08))
    painter.tint_shape(create_ellipse(50, chin - 2, 10, 6), shadow, 0.7, 1.2)
    for side in (-1, 1):
        painter.fill_shape(create_ellipse(50 + side * (width + 0.8), 49, 3.6, 6.2), skin, 0.1)
        painter.tint_shape(
            create_ellipse(50 + side * (width + 1.2), 49, 1.4, 3.4), shadow, 0.8, 0.4
        )
    head = [(0, 14), (16, 18), (width, 34), (width - 0.4, 53), (jaw, 68), (8, chin - 2), (0, chin)]
    painter.fill_shape(create_spline(reflect_outline(head)), skin, 0.07)
    painter.tint_shape(create_ellipse(48, 34, 11, 5), "#ffffff", 0.22, 3)
    for side in (-1, 1):
        painter.tint_shape(create_ellipse(50 + side * (width - 1.5), 50, 2.2, 15), shadow, 0.4, 1.8)
        painter.tint_shape(create_ellipse(50 + side * 13.5, 57, 5, 3.6), "#e2574c", 0.3, 2)
    _draw_eyes(painter, rng, hair, shadow)
    _draw_nose(painter, rng, skin, shadow)
    _draw_mouth(painter, rng, shadow)
    _draw_fringe(painter, rng, hair, width)


def _draw_eyes(painter: Painter, rng: Generator, hair: str, shadow: Rgb) -> None:
    spacing, opening, gaze = rng.uniform(10, 11), rng.uniform(2.7, 3.3), rng.uniform(-0.5, 0.5)
    iris, brow_y, brow_width = (
        str(rng.choice(_IRIS_COLOURS)),
        rng.uniform(37, 38.5),
        rng.uniform(1.3, 2.1),
    )
    y = 45
    for side in (-1, 1):
        x = 50 + side * spacing
        painter.tint_shape(create_ellipse(x, y - 1.2, 6.6, 4.2), shadow, 0.45, 1.2)
        upper_lid, lower_lid = (
            create_spline(
                [(x - 5.4, y + 0.5), (x - 2.4, y + h), (x + 2.4, y + h), (x + 5.4, y + 0.5)],
                closed=False,
            )
            for h in (-0.85 * opening, 0.8 * opening)
        )
        painter.fill_shape(np.vstack([upper_lid, lower_lid[::-1]]), "#fbf8f4")
        painter.fill_shape(create_ellipse(x + gaze, y, 2.75, 0.92 * opening), iris, -0.25)
        painter.fill_shape(create_ellipse(x + gaze, y, 1.35), _INK)
        painter.fill_shape(create_ellipse(x + gaze - 0.9, y - 0.9, 0.6), "#ffffff")
        painter.draw_line(lower_lid, 0.3, shadow)
        painter.draw_line(upper_lid, 0.85, _INK)
        brow = [
            (x - side * 5.2, brow_y + 0.9),
            (x + side * 1.5, brow_y - 0.9),
            (x + side * 6.6, brow_y + 1.3),
        ]
        arch = create_spline(brow, closed=False)
        thickness = np.linspace((0, brow_width), (0, 0.4), len(arch))
        painter.fill_shape(np.vstack([arch - thickness / 2, (arch + thickness)[::-1]]), hair)


def _draw_nose(painter: Painter, rng: Generator, skin: str, shadow: Rgb) -> None:
    y, width = rng.uniform(56, 57.5), rng.uniform(4, 5)
    painter.tint_shape([(51.6, 45), (50 + width, y), (51.6, y)], shadow, 0.55, 0.8)
    painter.tint_shape(create_ellipse(50, y + 0.9, width, 1.7), shadow, 0.7, 0.6)
    painter.tint_shape(create_ellipse(49.5, y - 2.4, 1.7, 2.6), shade_colour(skin, 0.6), 0.7, 0.7)
    for side in (-1, 1):
        painter.fill_shape(
            create_ellipse(50 + side * 0.55 * width, y + 0.4, 1.15, 0.65),
            shade_colour(shadow, -0.45),
        )


def _draw_mouth(painter: Painter, rng: Generator, shadow: Rgb) -> None:
    y, width, smile = rng.uniform(65, 66.3), rng.uniform(7.8, 9.4), rng.uniform(0.8, 2.4)
    gap, lips = (
        float(rng.choice([0, 0, 1.8, 2.4])),
        str(rng.choice(["#b5504c", "#a4453f", "#b83a48"])),
    )

    def create_curve(*offsets: float) -> np.ndarray:
        x = np.linspace(50 - width, 50 + width, len(offsets) + 2)
        return create_spline(
            np.column_stack([x, y + np.array([-smile, *offsets, -smile])]), closed=False
        )

    painter.tint_shape(create_ellipse(50, y + gap + 4, 4.5, 1), shadow, 0.5, 0.8)
    outline = (
        create_curve(-1.5, -2.2, -1.6, -2.2, -1.5),
        create_curve(gap + 1.7, gap + 3, gap + 1.7)[::-1],
    )
    painter.fill_shape(np.vstack(outline), lips, -0.12)
    upper_edge = create_curve(-0.2, 0.1, -0.2)
    if gap:
        painter.fill_shape(
            np.vstack([upper_edge, create_curve(0.6 * gap, gap, 0.6 * gap)[::-1]]), "#fdfaf5"
        )
    painter.draw_line(upper_edge, 0.6, "#4d1c1c")


def _draw_fringe(painter: Painter, rng: Generator, hair: str, width: float) -> None:
    parting, depth = 50 + rng.choice([-1, 1]) * rng.uniform(2, 12), rng.uniform(26, 30)
    for side in (-1, 1):
        temple = 50 + side * (width + 0.8)
        middle = (parting + temple) / 2 + side * 2
        inner = create_spline(
            [(parting, 20), (middle, depth), (temple - side * 3.5, 35), (temple, 45)], closed=False
        )
        outer = create_spline(
            [(parting, 9), (middle, 11.5), (temple + side, 25), (temple + side, 43)], closed=False
        )
        painter.fill_shape(np.vstack([inner, outer[::-1]]), hair, 0.08)
        for fraction in (0.25, 0.5, 0.75):
            strand = (inner + fraction * (outer - inner))[rng.integers(1, 5) : rng.integers(14, 21)]
            painter.draw_line(strand, 0.45, shade_colour(hair, 0.2))
