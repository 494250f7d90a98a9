"""Detections drawn into a copy of their image, for a file."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from vizbow.array_types import Pixels
from vizbow.pipeline.detection import ObjectDetection
from vizbow.plots.colours import get_class_colour

_DRAWN_PART_COUNT = 30
_PIXELS_PER_LINE_WIDTH = 260
# A keypoint's radius is its descriptor's, which is three times that of the blob.
_BLOB_RADIUS_FRACTION = 1 / 3


def draw_detections(
    pixels: Pixels, detections: Sequence[ObjectDetection], classes: Sequence[str]
) -> Image.Image:
    """Return `pixels` with the outline, strongest parts and label of each present detection.

    The top edge of an object's outline is thicker than the others.
    """
    image = Image.fromarray(pixels)
    canvas, width = ImageDraw.Draw(image), max(round(max(image.size) / _PIXELS_PER_LINE_WIDTH), 1)
    font = ImageFont.load_default(8 * width + 2)
    for detection in reversed([each for each in detections if each.present]):
        colour, corners = get_class_colour(str(detection.label), classes), detection.corners
        for fill, extra_width in ("white", 2 * max(width // 2, 1)), (colour, 0):
            canvas.line([*corners, *corners[:2]], fill, width + extra_width, joint="curve")
            canvas.line(corners[:2], fill, 3 * width + extra_width)
        for part in sorted(detection.parts, key=lambda each: -each.evidence)[:_DRAWN_PART_COUNT]:
            radius = part.radius * _BLOB_RADIUS_FRACTION
            canvas.circle((part.x, part.y), radius + 1, outline="white", width=width // 2 + 2)
            canvas.circle((part.x, part.y), radius, outline=colour, width=max(width // 2, 1))
        text = f"{detection.label}: {detection.score:.1f}"
        *_, text_width, text_height = canvas.textbbox((0, 0), text, font, stroke_width=width)
        x, y = min(corners, key=lambda corner: corner[1])
        left = max(min(x - text_width / 2, image.width - text_width), width)
        top = max(y - text_height - 2 * width, 0)
        canvas.text((left, top), text, "white", font, stroke_width=width, stroke_fill="black")
    return image
