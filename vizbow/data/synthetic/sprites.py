"""Each sprite as shapes on a 100 × 100 square, drawn in order, inside its inscribed circle.

A shape is a method of Pillow's `ImageDraw`, a colour, and x, y pairs. A line's first number is its
width, and a chord's first two are its angles. Sprites are asymmetric and have high luma contrast,
so that SIFT finds the same keypoints and angles on them at any rotation.
"""

type Shape = tuple[str, str, tuple[int, ...]]

INK = "#1f2a44"
WHITE = "#fdfdfa"
RED = "#d1402f"
ORANGE = "#f08a24"
YELLOW = "#fcc93c"
TEAL = "#12807c"
BLUE = "#2563b0"
PLUM = "#7b3f98"
BROWN = "#74452a"
FILL_PLACEHOLDER = "paint"
"""Replaced by `Sprite.fill_colour`."""

SPRITE_SHAPES: frozendict[str, tuple[Shape, ...]] = frozendict(
    house=(
        ("rectangle", BROWN, (62, 14, 73, 40)),
        ("rectangle", ORANGE, (20, 44, 80, 86)),
        ("polygon", RED, (6, 48, 48, 8, 94, 48)),
        ("rectangle", INK, (28, 58, 44, 86)),
        ("rectangle", INK, (53, 55, 74, 75)),
        ("rectangle", WHITE, (56, 58, 71, 72)),
        ("ellipse", WHITE, (42, 27, 54, 39)),
    ),
    boat=(
        ("polygon", BLUE, (46, 6, 46, 62, 12, 62)),
        ("polygon", RED, (54, 26, 54, 62, 84, 62)),
        ("line", INK, (4, 50, 3, 50, 70)),
        ("polygon", INK, (6, 68, 94, 68, 76, 90, 24, 90)),
        ("ellipse", WHITE, (29, 74, 39, 84)),
        ("ellipse", WHITE, (45, 74, 55, 84)),
        ("polygon", WHITE, (40, 36, 40, 55, 28, 55)),
    ),
    fish=(
        ("polygon", INK, (32, 50, 6, 28, 13, 50, 6, 72)),
        ("polygon", INK, (46, 32, 38, 10, 72, 28)),
        ("polygon", INK, (50, 70, 46, 85, 66, 72)),
        ("ellipse", TEAL, (24, 25, 98, 76)),
        ("polygon", YELLOW, (46, 28, 56, 25, 61, 50, 56, 76, 46, 73, 51, 50)),
        ("ellipse", WHITE, (71, 36, 87, 52)),
        ("ellipse", INK, (77, 40, 85, 48)),
    ),
    duck=(
        ("polygon", ORANGE, (76, 22, 94, 32, 76, 39)),
        ("polygon", BROWN, (3, 40, 34, 52, 16, 70)),
        ("ellipse", BROWN, (12, 46, 84, 90)),
        ("ellipse", TEAL, (46, 10, 81, 52)),
        ("chord", WHITE, (0, 180, 28, 46, 62, 78)),
        ("ellipse", WHITE, (61, 20, 73, 32)),
        ("ellipse", INK, (66, 23, 72, 29)),
    ),
    key=(
        ("line", PLUM, (13, 40, 48, 97, 48)),
        ("rectangle", PLUM, (81, 48, 92, 74)),
        ("rectangle", PLUM, (63, 48, 73, 67)),
        ("ellipse", PLUM, (2, 24, 50, 72)),
        ("ellipse", YELLOW, (12, 38, 32, 58)),
    ),
    truck=(
        ("rectangle", RED, (10, 22, 58, 66)),
        ("polygon", BLUE, (61, 34, 82, 34, 96, 52, 96, 66, 61, 66)),
        ("polygon", WHITE, (67, 39, 79, 39, 88, 51, 67, 51)),
        ("rectangle", WHITE, (17, 31, 44, 39)),
        ("ellipse", INK, (16, 58, 42, 84)),
        ("ellipse", INK, (62, 58, 86, 82)),
        ("ellipse", WHITE, (25, 67, 33, 75)),
        ("ellipse", WHITE, (70, 66, 78, 74)),
    ),
    balloon=(
        ("line", INK, (2, 36, 62, 43, 84)),
        ("line", INK, (2, 64, 62, 57, 84)),
        ("polygon", RED, (22, 52, 78, 52, 59, 75, 41, 75)),
        ("ellipse", RED, (17, 2, 83, 66)),
        ("ellipse", YELLOW, (30, 2, 70, 74)),
        ("ellipse", BLUE, (42, 2, 58, 75)),
        ("rectangle", BROWN, (40, 83, 60, 97)),
    ),
    rocket=(
        ("polygon", ORANGE, (39, 74, 61, 74, 50, 99)),
        ("polygon", YELLOW, (44, 74, 56, 74, 50, 90)),
        ("polygon", RED, (50, 40, 76, 66, 76, 86, 58, 70, 42, 70, 24, 86, 24, 66)),
        ("ellipse", WHITE, (33, 10, 67, 78)),
        ("polygon", RED, (50, 1, 59, 12, 65, 26, 35, 26, 41, 12)),
        ("ellipse", INK, (41, 33, 59, 51)),
        ("ellipse", "#6cc3f0", (44, 36, 56, 48)),
    ),
    plate=(("ellipse", WHITE, (0, 0, 100, 100)),),
    star=(("polygon", YELLOW, (50, 2, 61, 39, 98, 50, 61, 61, 50, 98, 39, 61, 2, 50, 39, 39)),),
    flower=(
        ("ellipse", FILL_PLACEHOLDER, (30, 2, 70, 42)),
        ("ellipse", FILL_PLACEHOLDER, (57, 21, 97, 61)),
        ("ellipse", FILL_PLACEHOLDER, (46, 53, 86, 93)),
        ("ellipse", FILL_PLACEHOLDER, (14, 53, 54, 93)),
        ("ellipse", FILL_PLACEHOLDER, (3, 21, 43, 61)),
        ("ellipse", WHITE, (34, 34, 66, 66)),
        ("ellipse", INK, (41, 41, 59, 59)),
    ),
)
