import math

import numpy as np
import pytest

from tests.support.inspection import create_catalogue
from vizbow.data.transforms import warp_and_occlude
from vizbow.geometry.pose_bins import EQUAL_SCALE_BIN, GRID_SHAPE
from vizbow.inspection.constellation_crops import create_prototype
from vizbow.plots.constellation_diagram import create_diagram_scene
from vizbow.plots.constellation_learning import create_learning_scenes
from vizbow.plots.constellation_marks import create_match_scene
from vizbow.plots.formulas.constellations import create_constellation_formulas
from vizbow.plots.spec.scene import Circles


def get_circles(scene):
    return [layer for layer in scene.layers if isinstance(layer, Circles)]


def test_diagram_has_the_orientation_bearing_and_scale_of_the_cell():
    catalogue = create_catalogue()
    for index in range(0, 40, 8):
        cell = catalogue.constellations.cells[index, 0]
        orientation, bearing, scale = np.unravel_index(cell, GRID_SHAPE)
        anchor, part = get_circles(create_diagram_scene(create_prototype(catalogue, index)))
        direction = math.atan2(part.y - anchor.y, part.x - anchor.x) - anchor.angle
        assert np.exp(1j * direction) == pytest.approx(np.exp(1j * bearing * math.pi / 4), abs=1e-5)
        assert part.angle - anchor.angle == pytest.approx(orientation * math.pi / 4)
        assert part.radius / anchor.radius == pytest.approx(2 ** ((scale - EQUAL_SCALE_BIN) / 2))


def test_match_scene_draws_few_of_many_matches():
    catalogue = create_catalogue()
    pixels = catalogue.read_pixels(catalogue.find_instances(0)[0].item)
    result = catalogue.match_pixels(pixels, catalogue.get_class_indices("fish"))
    _, features, matches = result
    others, _, strongest, _ = get_circles(create_match_scene(result, 4, (0, 0)))
    assert len(matches.weights) > 20
    assert len(others.x) <= 3
    assert strongest.x == pytest.approx(features.x[matches.parts[matches.weights.argmax(), 0]])


@pytest.mark.parametrize("shape", [(1, 1), (39, 3620), (50, 50)])
def test_uniform_images_have_no_matches(shape):
    pixels = warp_and_occlude(np.full((*shape, 3), 90, np.uint8), 0.02, 0.5).image
    scene = create_match_scene(
        create_catalogue().match_pixels(pixels, np.arange(3)), 4, shape[::-1]
    )
    assert scene.caption == "0 matches among 0 keypoints."


@pytest.mark.parametrize(
    "options",
    [
        {"preset_name": "paper-constellations", "words": 400, "parts": 3},
        {"classes": ("tools",), "words": 2, "coding": "hard"},
    ],
)
def test_figures_name_the_words_of_the_constellation(options):
    catalogue = create_catalogue(**options)
    index = len(catalogue.constellations) - 1
    a, b, _ = catalogue.constellations.words[index]
    statistics = catalogue.compute_statistics(index)
    cooccurrence, votes, anchor_index = create_learning_scenes(statistics)
    formulas = create_constellation_formulas(statistics, catalogue.find_instances(index))
    assert f"Words {a} and {b} got" in cooccurrence.caption
    assert any(f"Words {a} and {b}" in str(layer) for layer in votes.layers)
    assert f"Word {a} anchors" in anchor_index.caption
    assert f"T_{{{a},{b}}}" in formulas[1].lines[1]
    circles = get_circles(create_diagram_scene(create_prototype(catalogue, index)))
    assert len(circles) == catalogue.constellations.count_parts(index)
