"""Images in which one object is rotated, scaled and covered, inside a fixed square viewport."""

import math
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.data.collection import Item
from vizbow.data.transforms import OCCLUSION_GREY
from vizbow.inspection.thumbnails import group_by_class
lazy from vizbow.geometry.similarity import Similarity

_BACKDROP_RGB = 38, 43, 54
_COVER_MARGIN = 0.1


class Perturbation(NamedTuple):
    """What the sliders do to an object."""

    degrees: float = 0
    scale: float = 1
    cover: float = 0
    """The hidden fraction of the object's width, from the left, before the rotation."""


class Subject(NamedTuple):
    """An image at its working size, and the region of it that a `Perturbation` acts on."""

    item: Item
    pixels: Pixels
    corners: Floats | None = None
    """(4, 2): the object's outline, or None for the whole image."""


def render_subject(subject: Subject, perturbation: Perturbation, max_side: int) -> Pixels:
    """Return the square viewport, of at most `max_side` pixels, that holds the image at rest.

    The image turns and scales about the object's centre. An enlarged object also moves to the
    middle of the viewport, so that it stays in view.
    """
    height, width = subject.pixels.shape[:2]
    corners = np.array([(0, 0), (width, height)]) if subject.corners is None else subject.corners
    low, high = corners.min(axis=0), corners.max(axis=0)
    pixels = subject.pixels
    if perturbation.cover:
        margin = _COVER_MARGIN * (high - low)
        left, top = (low - margin).clip(0).astype(int)
        right = max(int(low[0] + perturbation.cover * (high[0] - low[0])), 0)
        pixels = pixels.copy()
        pixels[top : max(int(high[1] + margin[1]), 0), left:right] = OCCLUSION_GREY

    side = min(max(width, height), max_side)
    reduction, pivot = side / max(width, height), (low + high) / 2
    # Whole-pixel padding keeps the image at rest as sharp as it is.
    resting_pivot = reduction * (pivot + (max(width, height) - np.array([width, height])) // 2)
    centring = min(max(2 * (perturbation.scale - 1), 0), 1)
    x, y = (resting_pivot + centring * (side / 2 - resting_pivot)).tolist()
    pose = Similarity(x, y, reduction * perturbation.scale, math.radians(perturbation.degrees))
    return warp_image(pixels, pose.compose(Similarity(*(-pivot).tolist())), side)


def warp_image(pixels: Pixels, transform: Similarity, side: int) -> Pixels:
    """Resample `pixels` through `transform` into a (side, side, 3) image, without aliasing."""
    matrix = transform.to_matrix()
    if transform.scale < 0.9:
        size = np.array(pixels.shape[1::-1])
        reduced_size = np.maximum(np.round(size * transform.scale), 1).astype(int)
        pixels = np.asarray(cv2.resize(pixels, reduced_size.tolist(), interpolation=cv2.INTER_AREA))
        matrix[:, :2] *= size / reduced_size
    # OpenCV's pixel centres are integers, and ours are half-integers.
    matrix[:, 2] += matrix[:, :2] @ (0.5, 0.5) - 0.5
    warped = cv2.warpAffine(pixels, matrix, (side, side), borderValue=_BACKDROP_RGB)
    return np.asarray(warped, np.uint8)


def select_class_items(items: Sequence[Item], label: str, max_count: int) -> list[Item]:
    """Return the first `max_count` of the `items` that have the class `label`."""
    return group_by_class(items).get(label, [])[:max_count]


def select_other_items(items: Sequence[Item], label: str, max_count: int) -> list[Item]:
    """Return `max_count` of the `items` without the class `label`, from each class in turn."""
    groups = group_by_class(items)
    excluded = set(groups.get(label, ()))
    interleaved = dict.fromkeys(chain.from_iterable(zip_longest(*groups.values())))
    return list(islice((i for i in interleaved if i and i not in excluded), max_count))
