"""Generated collections in which exactly one cue distinguishes the classes."""

import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vizbow.data.collection import Item
from vizbow.data.synthetic import objects, posters, scenes
from vizbow.data.synthetic.rendering import Scene, render_scene
from vizbow.runtime.directory_cache import get_or_build_directory
from vizbow.runtime.parallel import map_parallel

_VERSION = 3
_TEST_IMAGE_COUNT = 200
_DISCS_FILE = ".deciding-objects.json"


class TeachingSet(NamedTuple):
    """A generator of scenes, and the classes that it produces."""

    description: str
    classes: tuple[str, ...]
    create_scene: Callable[[np.random.Generator, int], Scene]
    train_per_class: int


class Disc(NamedTuple):
    """The extent of a sprite, in pixels of the unreduced image."""

    x: float
    y: float
    radius: float


TEACHING_SETS = frozendict(
    position=TeachingSet(
        "The same four toys in different places. The class is the balloon's corner.",
        ("bottom-left", "bottom-right", "top-left", "top-right"),
        scenes.create_position_scene,
        20,
    ),
    angle=TeachingSet(
        "The same rockets, flying in different directions.",
        ("down", "left", "right", "up"),
        scenes.create_angle_scene,
        20,
    ),
    colour=TeachingSet(
        "The same flowers in four colours that look alike in grey.",
        ("blue", "green", "red", "violet"),
        scenes.create_colour_scene,
        20,
    ),
    arrangement=TeachingSet(
        "The same three toys put together differently, on a tray that lies anywhere.",
        ("boat-on-top", "fish-on-top", "house-on-top"),
        scenes.create_arrangement_scene,
        25,
    ),
    triples=TeachingSet(
        "Both classes have the same toys and the same pairs. Only trays of three differ.",
        ("house-boat-fish", "house-boat-duck"),
        scenes.create_triples_scene,
        40,
    ),
)
TEACHING_DESCRIPTIONS = frozendict(
    {name: teaching_set.description for name, teaching_set in TEACHING_SETS.items()},
    objects=objects.DESCRIPTION,
    posters=posters.DESCRIPTION,
)
"""The sets of sprites in `TEACHING_SETS`, and the sets that are made from photos."""
_PHOTO_GENERATORS = frozendict(objects=objects.generate_objects, posters=posters.generate_posters)


def get_teaching_directory(name: str, seed: int) -> Path:
    """Return the directory with `train/` and `test/`, generating it on first use."""
    generate = _PHOTO_GENERATORS.get(name) or partial(_generate_images, name)
    return get_or_build_directory(f"{name}-{seed}-v{_VERSION}", partial(generate, seed))


def get_discriminative_discs(item: Item) -> tuple[Disc, ...]:
    """Return the sprites that determine the class of `item`, if it is from a teaching set."""
    if item.path is None or not (file := item.path.parent / _DISCS_FILE).is_file():
        return ()
    return tuple(Disc(*disc) for disc in json.loads(file.read_bytes())[item.path.name])


def _generate_images(name: str, seed: int, root: Path) -> None:
    teaching_set = TEACHING_SETS[name]
    rng = np.random.default_rng(seed % 2**64)
    test_per_class = math.ceil(_TEST_IMAGE_COUNT / len(teaching_set.classes))
    scenes_by_path: dict[Path, Scene] = {}
    for part, count in (("train", teaching_set.train_per_class), ("test", test_per_class)):
        for class_index, label in enumerate(teaching_set.classes):
            directory = root / part / label
            directory.mkdir(parents=True)
            files = {
                f"{n + 1:03}.png": teaching_set.create_scene(rng, class_index) for n in range(count)
            }
            discs = {
                file: [
                    (sprite.x, sprite.y, sprite.radius)
                    for sprite in scene.sprites
                    if sprite.is_discriminative
                ]
                for file, scene in files.items()
            }
            (directory / _DISCS_FILE).write_text(json.dumps(discs))
            scenes_by_path |= {directory / file: scene for file, scene in files.items()}

    def save_image(path: Path) -> int:
        _, png = cv2.imencode(
            ".png", cv2.cvtColor(render_scene(scenes_by_path[path]), cv2.COLOR_RGB2BGR)
        )
        return path.write_bytes(png.data)

    list(map_parallel(save_image, list(scenes_by_path), f"Drawing {name}"))
