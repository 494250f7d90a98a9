"""Renders a scene of sprites, antialiased at any size and angle."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw

from vizbow.array_types import Pixels
from vizbow.data.synthetic.sprites import FILL_PLACEHOLDER, SPRITE_SHAPES

_SPRITE_SIDE = 128
_NEUTRAL_FILL = "#969696"
_SUBPIXEL_BITS = 4


class Sprite(NamedTuple):
    """An object that fills a disc, rotated clockwise by `angle` degrees."""

    name: str
    x: float
    y: float
    radius: float
    angle: float = 0
    fill_colour: str = _NEUTRAL_FILL
    is_discriminative: bool = True
    """Whether the class depends on it."""


class Scene(NamedTuple):
    """The content of a square image of `side` pixels."""

    side: int
    background: str
    sprites: Sequence[Sprite]
    trays: Sequence[Sequence[Sprite]] = ()
    """Groups of sprites that share a coloured background polygon."""
    tray_colour: str = ""
    on_plates: bool = False


def render_scene(scene: Scene) -> Pixels:
    """Render `scene`, with trays and fill colours that leave the luma unchanged.

    Returns
    -------
    ndarray of shape (side, side, 3)
    """
    image = _render_colours(scene)
    if not scene.trays and all(sprite.fill_colour == _NEUTRAL_FILL for sprite in scene.sprites):
        return image
    neutral_sprites = [sprite._replace(fill_colour=_NEUTRAL_FILL) for sprite in scene.sprites]
    expected_grey = cv2.cvtColor(
        _render_colours(scene._replace(sprites=neutral_sprites, trays=())), cv2.COLOR_RGB2GRAY
    )
    # Adding the same number to red, green and blue adds exactly that number to the grey.
    error = cv2.subtract(expected_grey, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), dtype=cv2.CV_16S)
    return np.asarray(cv2.add(image, cv2.merge([error] * 3), dtype=cv2.CV_8U), np.uint8)


def _render_colours(scene: Scene) -> Pixels:
    row = np.full((scene.side, 3), ImageColor.getrgb(scene.background), np.uint8)
    image = np.tile(row, (scene.side, 1, 1))
    for group in scene.trays:
        corners = np.array([(sprite.x, sprite.y) for sprite in group]) * 2**_SUBPIXEL_BITS
        outline, colour = [corners.astype(np.int32)], ImageColor.getrgb(scene.tray_colour)
        width = round(2.6 * group[0].radius)
        cv2.fillPoly(image, outline, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(image, outline, True, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)
    for sprite in scene.sprites:
        if scene.on_plates:
            _composite_sprite(image, Sprite("plate", sprite.x, sprite.y, 1.05 * sprite.radius))
        _composite_sprite(image, sprite)
    return image


def _composite_sprite(image: Pixels, sprite: Sprite) -> None:
    """Rotate `sprite` at twice its final size, downsample it, and blend it into `image`."""
    left, top = max(int(sprite.x - sprite.radius) - 1, 0), max(int(sprite.y - sprite.radius) - 1, 0)
    patch = image[top : int(sprite.y + sprite.radius) + 3, left : int(sprite.x + sprite.radius) + 3]
    height, width = patch.shape[:2]
    centre = (_SPRITE_SIDE - 1) / 2
    transform = cv2.getRotationMatrix2D(
        (centre, centre), -sprite.angle, 4 * sprite.radius / _SPRITE_SIDE
    )
    transform[:, 2] += 2 * np.array([sprite.x - left, sprite.y - top]) + 0.5 - centre
    supersampled = cv2.warpAffine(
        _rasterize_sprite(sprite.name, sprite.fill_colour), transform, (2 * width, 2 * height)
    )
    layer = cv2.resize(supersampled, (width, height), interpolation=cv2.INTER_AREA)
    transparency = cv2.merge([255 - layer[..., 3]] * 3)
    background = cv2.multiply(patch, transparency, scale=1 / 255)
    patch[:] = cv2.add(background, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))


@cache
def _rasterize_sprite(name: str, fill_colour: str) -> Pixels:
    """Return RGBA pixels with premultiplied alpha."""
    scale = 5
    image = Image.new("RGBA", (100 * scale, 100 * scale))
    drawing = ImageDraw.Draw(image)
    for method, colour, parameters in SPRITE_SHAPES[name]:
        fill, scaled = (
            fill_colour if colour == FILL_PLACEHOLDER else colour,
            [n * scale for n in parameters],
        )
        match method:
            case "line":
                drawing.line(scaled[1:], fill, scaled[0])
            case "chord":
                drawing.chord(scaled[2:], parameters[0], parameters[1], fill)
            case _:
                getattr(drawing, method)(scaled, fill)
    size = _SPRITE_SIDE, _SPRITE_SIDE
    return np.asarray(cv2.resize(np.asarray(image), size, interpolation=cv2.INTER_AREA), np.uint8)
