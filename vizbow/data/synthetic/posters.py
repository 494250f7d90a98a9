"""The teaching set `posters`: five sample photos recur on brick walls, at known corners."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.data.collection import Item
from vizbow.data.image_io import read_image
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.paths import SAMPLE_DIRECTORY

NAME = "posters"
DESCRIPTION = "Five photos that recur as posters on cluttered walls, near and far, for Search."
IMAGE_SIZE = 560, 420
TRAIN_PER_CLASS, TEST_PER_CLASS = 6, 4

_POSTER_PHOTOS = frozendict(
    colosseum="monuments/colosseum.webp",
    gate="monuments/brandenburgGate.webp",
    louvre="monuments/leMusee.webp",
    reef="fish/fish10.webp",
    temple="monuments/monument2.webp",
)
_CORNERS_FILE = ".corners.json"
_FLYER_COUNT = 2
_MAX_POSTER_WIDTH, _MIN_POSTER_WIDTH = 280, 115
_MAX_YAW_DEGREES = 55
_CAMERA_DISTANCE = 750
_WALL_SIDE = 768
_BRICK_COLOURS = (166, 88, 66), (190, 160, 118), (128, 124, 122), (140, 98, 84), (204, 198, 186)
_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_SUPERSAMPLING = 2


def get_poster_corners(item: Item) -> Floats | None:
    """Return the (4, 2) corners of the photo on the poster, if `item` is from this set.

    They run clockwise from the photo's top left.
    """
    if item.path is None or not (file := item.path.parent / _CORNERS_FILE).is_file():
        return None
    corners = json.loads(file.read_bytes()).get(item.path.name)
    return None if corners is None else np.array(corners)


def generate_posters(seed: int, root: Path) -> None:
    """Write `train/` and `test/` under `root`. Only the poster recurs: each flyer is used once."""
    rng = np.random.default_rng(seed % 2**64)
    posters = {label: SAMPLE_DIRECTORY / name for label, name in _POSTER_PHOTOS.items()}
    others = sorted(set(SAMPLE_DIRECTORY.glob("*/*.webp")) - set(posters.values()))
    flyers = (others[index] for index in rng.permutation(len(others)))
    # The test images are the easier ones, because the lessons use them as queries.
    parts = ["test"] * TEST_PER_CLASS + ["train"] * TRAIN_PER_CLASS
    jobs = [
        (
            root / part / label / f"{number + 1:03}.jpg",
            [poster, *(next(flyers) for _ in range(_FLYER_COUNT))],
            number / (len(parts) - 1),
            rng.spawn(1)[0],
        )
        for label, poster in posters.items()
        for number, part in enumerate(parts)
    ]

    def save_image(job: tuple[Path, list[Path], float, np.random.Generator]) -> Floats:
        path, photo_paths, difficulty, scene_rng = job
        poster, *flyers = (read_image(photo.read_bytes()) for photo in photo_paths)
        image, corners = render_wall(poster, flyers, difficulty, scene_rng)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".jpg", image[..., ::-1])[1].data)
        return corners

    records: dict[Path, dict[str, object]] = {}
    all_corners = map_parallel(save_image, jobs, "Drawing posters")
    for (path, *_), corners in zip(jobs, all_corners, strict=True):
        records.setdefault(path.parent, {})[path.name] = corners.tolist()
    for directory, record in records.items():
        (directory / _CORNERS_FILE).write_text(json.dumps(record))


def render_wall(
    poster: Pixels, flyers: Sequence[Pixels], difficulty: float, rng: np.random.Generator
) -> tuple[Pixels, Floats]:
    """Return a view of a wall with `poster` and `flyers`, and the poster's (4, 2) corners.

    As `difficulty` rises from 0 to 1, the poster shrinks and turns away, the image blurs, and the
    last flyer covers more of the poster.
    """
    width = np.interp(difficulty, (0, 1), (_MAX_POSTER_WIDTH, _MIN_POSTER_WIDTH))
    yaw = np.radians(np.interp(difficulty, (0, 1), (15, _MAX_YAW_DEGREES))) * rng.choice((-1, 1))
    view = _create_view(yaw, rng.uniform(-0.25, 0.25), rng.uniform(-0.1, 0.1))
    slack = (np.array(IMAGE_SIZE) - (1.3 * width, 1.1 * width)) / 2
    centre = np.array(IMAGE_SIZE) / 2 + rng.uniform(-0.7, 0.7, 2) * slack
    view = _create_translation(*centre) @ view
    image = cv2.warpPerspective(
        _draw_bricks(rng),
        view @ _create_translation(-_WALL_SIDE / 2, -_WALL_SIDE / 2),
        IMAGE_SIZE,
        borderMode=cv2.BORDER_REFLECT,
    )

    def place_sheet(photo: Pixels, side: float, offset: Floats, angle: float) -> Floats:
        size = side * np.array(photo.shape[1::-1]) / max(photo.shape)
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        points = (_UNIT_SQUARE * size) @ rotation + offset
        corners = np.asarray(cv2.perspectiveTransform(points[None], view)[0])
        _paste_sheet(np.asarray(image, np.uint8), photo, corners)
        return corners

    direction = np.sign(np.array(IMAGE_SIZE) / 2 - centre)
    for flyer in flyers[:-1]:
        offset = direction * (width / 2 + 125, rng.uniform(0, 90))
        place_sheet(flyer, rng.uniform(170, 220), offset, rng.uniform(-0.3, 0.3))
    corners = place_sheet(
        poster, width, np.zeros(2), rng.uniform(-1, 1) * (0.05 + 0.5 * difficulty)
    )
    offset = direction * (-(0.6 - 0.2 * difficulty) * width - 45, 0.3 * width + 40)
    place_sheet(flyers[-1], rng.uniform(130, 160), offset, rng.uniform(-0.4, 0.4))

    blurred = cv2.GaussianBlur(image, (0, 0), 0.4 + 0.5 * difficulty)
    left_gain, right_gain = rng.uniform(0.75, 1.1, 2)
    gains = np.linspace(left_gain, right_gain, IMAGE_SIZE[0], dtype=np.float32)
    return np.asarray(cv2.convertScaleAbs(blurred * gains[:, None]), np.uint8), corners


def _create_translation(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _create_view(yaw: float, pitch: float, roll: float) -> Floats:
    """Return the homography from the wall to a pinhole camera that looks at the wall's origin."""
    rotation = cv2.Rodrigues(np.array([pitch, yaw, roll]))[0]
    return np.column_stack([rotation[:, :2] / [[1], [1], [_CAMERA_DISTANCE]], (0, 0, 1)])


def _draw_bricks(rng: np.random.Generator) -> Pixels:
    """The bricks' lengths are random, so two walls share words but no arrangement of them."""
    colour = np.array(_BRICK_COLOURS[rng.integers(len(_BRICK_COLOURS))])
    wall = np.full((_WALL_SIDE, _WALL_SIDE, 3), 120 if colour.mean() > 140 else 180, np.uint8)
    height = int(rng.integers(30, 44))
    for top in range(0, _WALL_SIDE, height):
        edges = np.cumsum(rng.uniform(1, 3.4, _WALL_SIDE // height + 4) * height) - 3.4 * height
        edges = edges.clip(0).astype(int).tolist()
        for left, right, shade in zip(edges, edges[1:], rng.uniform(0.88, 1.1, 99), strict=False):
            wall[top + 3 : top + height, left + 3 : right] = colour * shade
    return np.asarray(cv2.GaussianBlur(wall, (0, 0), 0.9), np.uint8)


def _paste_sheet(image: Pixels, photo: Pixels, corners: Floats) -> None:
    """Draw `photo` into `image` at `corners`, with a white margin around it."""
    margin = 9
    sheet = cv2.copyMakeBorder(
        photo, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=(246, 244, 238)
    )
    source = (_UNIT_SQUARE + 0.5) * photo.shape[1::-1] + margin
    low = (corners.min(axis=0) - 3 * margin).clip(0).astype(int)
    right, bottom = (corners.max(axis=0) + 3 * margin).clip(0).astype(int)
    if not (region := image[low[1] : bottom, low[0] : right]).size:
        return
    # OpenCV puts the centres of pixels at integers, where `corners` has their edges.
    points = (np.asarray(p - 0.5, np.float32) for p in (source, (corners - low) * _SUPERSAMPLING))
    height, width = region.shape[:2]
    size = width * _SUPERSAMPLING, height * _SUPERSAMPLING
    rgba = cv2.cvtColor(sheet, cv2.COLOR_RGB2RGBA)
    source_points, target_points = points
    homography = cv2.getPerspectiveTransform(source_points, target_points)
    layer = cv2.warpPerspective(rgba, homography, size)
    layer = cv2.resize(layer, (width, height), interpolation=cv2.INTER_AREA)
    transparency = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
    region[:] = cv2.add(cv2.multiply(region, transparency, scale=1 / 255), layer[..., :3])
