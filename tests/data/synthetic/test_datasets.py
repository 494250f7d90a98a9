import math
from collections import Counter
from itertools import combinations

import cv2
import numpy as np
import pytest

from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.data.synthetic import scenes
from vizbow.data.synthetic.datasets import TEACHING_SETS, get_discriminative_discs
from vizbow.data.synthetic.rendering import render_scene


def render_grey(scene):
    return cv2.cvtColor(render_scene(scene), cv2.COLOR_RGB2GRAY)


def test_set_is_determined_by_seed_and_has_a_split(tmp_path, monkeypatch):
    first = open_collection("colour", seed=3)
    train, _, test = split_collection(first)
    assert (first.source, first.notes, len(train), len(test)) == ("colour", (), 80, 200)
    assert open_collection("colour", seed=4).digest != first.digest
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    assert open_collection("colour", seed=3).digest == first.digest


def test_discriminative_discs_cover_the_foreground():
    for item in open_collection("colour", seed=3).items[::40]:
        image = item.read()
        y, x = np.indices(image.shape[:2])
        discs = [np.hypot(x - d.x, y - d.y) < d.radius + 2 for d in get_discriminative_discs(item)]
        is_foreground = (image != image[0, 0]).any(axis=2)
        assert not is_foreground[~np.any(discs, axis=0)].any()
        assert all(is_foreground[disc].mean() > 0.5 for disc in discs)
    assert get_discriminative_discs(open_collection("samples").items[0]) == ()


@pytest.mark.parametrize("seed", range(3))
def test_colour_classes_have_identical_luma(seed):
    variants = [
        scenes.create_colour_scene(np.random.default_rng(seed), colour_index)
        for colour_index in range(4)
    ]
    for a, b in combinations(variants, 2):
        assert np.array_equal(render_grey(a), render_grey(b))
        assert not np.array_equal(render_scene(a), render_scene(b))


def test_tray_does_not_change_luma():
    scene = scenes.create_arrangement_scene(np.random.default_rng(0), 1)
    assert np.array_equal(render_grey(scene), render_grey(scene._replace(trays=())))


def test_triples_has_every_pair_once_in_both_classes_and_no_tray_in_both():
    even, odd = (
        [
            tuple(sprite.name for sprite in tray)
            for tray in scenes.create_triples_scene(rng, parity).trays
        ]
        for parity, rng in enumerate(np.random.default_rng(0).spawn(2))
    )
    pairs = [Counter(p for tray in trays for p in combinations(tray, 2)) for trays in (even, odd)]
    assert pairs[0] == pairs[1]
    assert not set(even) & set(odd)
    names = TEACHING_SETS["triples"].classes
    assert tuple(names[0].split("-")) in even
    assert tuple(names[1].split("-")) in odd


@pytest.mark.parametrize("name", TEACHING_SETS)
def test_sprites_are_in_bounds_and_disjoint(name):
    rng = np.random.default_rng(0)
    for index in range(200):
        scene = TEACHING_SETS[name].create_scene(rng, index % len(TEACHING_SETS[name].classes))
        for sprite in scene.sprites:
            assert sprite.radius < min(
                sprite.x, sprite.y, scene.side - sprite.x, scene.side - sprite.y
            )
        for a, b in combinations(scene.sprites, 2):
            assert math.hypot(a.x - b.x, a.y - b.y) > a.radius + b.radius
