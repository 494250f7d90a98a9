"""Scenes in which a sample photo is a poster under a known homography."""

from functools import cache

import cv2
import numpy as np

from vizbow.data.collection import Item
from vizbow.data.image_io import read_image
from vizbow.retrieval.indexing import build_index
from vizbow.retrieval.search import get_corners
from vizbow.runtime.paths import TOP_LEVEL

SAMPLES = TOP_LEVEL / "sample_data"
POSTER_PATH = SAMPLES / "monuments" / "colosseum.webp"
POSTER_CORNERS = np.array(
    [
        [[40, 50], [250, 30], [260, 190], [35, 170]],
        [[230, 30], [235, 215], [110, 205], [105, 40]],
    ],
    np.float32,
)
"""Where the poster is in scenes 0 and 1: in perspective, and turned by a right angle."""


def create_scene(scene_index):
    poster = read_image(POSTER_PATH)
    scene = cv2.resize(read_image(SAMPLES / "energy" / f"dam{scene_index + 1}.webp"), (320, 240))
    corners = get_corners((0, 0, *poster.shape[1::-1])).astype(np.float32)
    homography = cv2.getPerspectiveTransform(corners - 0.5, POSTER_CORNERS[scene_index] - 0.5)
    cv2.warpPerspective(poster, homography, (320, 240), scene, borderMode=cv2.BORDER_TRANSPARENT)
    return scene


@cache
def get_poster_index():
    """Return the items and the index of the two scenes, then four photos without the poster."""
    items = [Item.from_pixels(create_scene(scene_index)) for scene_index in range(2)]
    items += [Item.from_file(SAMPLES / "fish" / f"fish{number}.webp") for number in range(1, 5)]
    return items, build_index(items)
