"""The teaching set `objects`: one drawing over each sample photo, at a known pose."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.data.image_io import read_image
from vizbow.data.synthetic.drawings.bicycle import draw_bicycle
from vizbow.data.synthetic.drawings.car import draw_car
from vizbow.data.synthetic.drawings.face import draw_face
from vizbow.data.synthetic.drawings.house import draw_house
from vizbow.data.synthetic.painter import Painter
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.paths import SAMPLE_DIRECTORY

DESCRIPTION = "Drawn faces, bicycles, cars and houses, at any pose over the sample photos."
IMAGE_SIDE = 352
TRAIN_PER_CLASS, TEST_PER_CLASS = 12, 12

_DRAWINGS = frozendict(face=draw_face, bicycle=draw_bicycle, car=draw_car, house=draw_house)
_POSES_FILE = ".poses.json"
_MIN_SIZE, _MAX_SIZE = 185, 270
_BORDER_PIXELS = 5


class TruePose(NamedTuple):
    """Where the square canvas of a drawing lies in its image."""

    x: float
    y: float
    size: float
    """The canvas's side in pixels. The drawing spans about 90% of it."""
    angle: float
    """Degrees, clockwise."""


def get_true_pose(item: Item) -> TruePose | None:
    """Return the pose at which the object of `item` was drawn, if it is from this set."""
    if item.path is None or not (file := item.path.parent / _POSES_FILE).is_file():
        return None
    return TruePose(*json.loads(file.read_bytes())[item.path.name])


def generate_objects(seed: int, root: Path) -> None:
    """Write `train/` and `test/` under `root`. No two images have the same photo behind them."""
    rng = np.random.default_rng(seed % 2**64)
    photos = sorted(SAMPLE_DIRECTORY.glob("*/*.webp"))
    photo_indices = iter(rng.permutation(len(photos)))
    jobs = []
    for part, count in (("train", TRAIN_PER_CLASS), ("test", TEST_PER_CLASS)):
        for label in _DRAWINGS:
            directory = root / part / label
            directory.mkdir(parents=True)
            # Labels alone cannot say which way is up, so half the training images are upright.
            poses = {
                f"{n + 1:03}.png": _sample_pose(rng, is_upright=part == "train" and n % 2 == 0)
                for n in range(count)
            }
            (directory / _POSES_FILE).write_text(json.dumps(poses))
            jobs += [
                (directory / name, pose, photos[next(photo_indices)], rng.spawn(1)[0])
                for name, pose in poses.items()
            ]

    def save_image(job: tuple[Path, TruePose, Path, np.random.Generator]) -> int:
        path, pose, photo, drawing_rng = job
        painter = Painter()
        _DRAWINGS[path.parent.name](painter, drawing_rng)
        image = composite_drawing(_read_background(photo), painter.pixels, pose)
        return path.write_bytes(cv2.imencode(".png", image[..., ::-1])[1].data)

    list(map_parallel(save_image, jobs, "Drawing objects"))


def composite_drawing(background: Pixels, drawing: Pixels, pose: TruePose) -> Pixels:
    """Blend `Painter.pixels` into `background` as a sticker, with a white border and a shadow."""
    side = round(pose.size)
    reduced = cv2.resize(drawing, (side, side), interpolation=cv2.INTER_AREA)
    centre = (side - 1) / 2
    transform = cv2.getRotationMatrix2D((centre, centre), -pose.angle, pose.size / side)
    transform[:, 2] += np.array([pose.x, pose.y]) - 0.5 - centre
    layer = cv2.warpAffine(reduced, transform, background.shape[1::-1], flags=cv2.INTER_CUBIC)

    outside = np.full(background.shape[:2], 255, np.uint8)
    mask = (layer[..., 3] > 100).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(outside, contours, -1, (0,), cv2.FILLED)
    distances = cv2.blur(cv2.distanceTransform(outside, cv2.DIST_L2, 5), (3, 3))
    border = np.clip(_BORDER_PIXELS * pose.size / _MAX_SIZE + 0.5 - distances, 0, 1)
    shadow = cv2.GaussianBlur(np.roll(border, 3, axis=0), (0, 0), 4)
    image = background * ((1 - 0.5 * shadow) * (1 - border))[..., None] + 250 * border[..., None]
    image = image * (1 - layer[..., 3:] / np.float32(255)) + layer[..., :3]
    return np.asarray(image.clip(0, 255).round(), np.uint8)


def _sample_pose(rng: np.random.Generator, *, is_upright: bool) -> TruePose:
    size = rng.uniform(_MIN_SIZE, _MAX_SIZE)
    x, y = rng.uniform(size / 2, IMAGE_SIDE - size / 2, 2).tolist()
    return TruePose(x, y, size, (rng.uniform(-2, 2) if is_upright else rng.uniform(0, 360)) % 360)


def _read_background(photo: Path) -> Pixels:
    """Return the central square of `photo`."""
    pixels = read_image(photo.read_bytes())
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    square = pixels[top : top + side, left : left + side]
    size = IMAGE_SIDE, IMAGE_SIDE
    return np.asarray(cv2.resize(square, size, interpolation=cv2.INTER_AREA), np.uint8)
