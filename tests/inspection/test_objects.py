import math

import numpy as np
import pytest

from tests.support.drawings import load_catalogue, select_test_items
from vizbow.data.collection import Item
from vizbow.inspection.constellation_consistency import find_usual_spots
from vizbow.inspection.object_growth import align_images, collect_votes, list_part_counts
from vizbow.inspection.posed_images import Perturbation, Subject, render_subject
from vizbow.plots.constellation_objects import create_sighting_scene
from vizbow.plots.spec.scene import Circles


def match_house(perturbation):
    catalogue = load_catalogue()
    (subject,) = catalogue.create_subjects(select_test_items("house", 1), "house")
    pixels = render_subject(subject, perturbation, 352)
    return catalogue.match_pixels(pixels, catalogue.get_stable_views("house")[0])


def test_subject_at_rest_is_unchanged_and_centred():
    pixels = np.random.default_rng(0).integers(256, size=(21, 40, 3), dtype=np.uint8)
    rendered = render_subject(Subject(Item.from_pixels(pixels), pixels), Perturbation(), 100)
    assert rendered.shape == (40, 40, 3)
    assert np.array_equal(rendered[9:30], pixels)


def test_detected_object_turns_and_grows_with_the_perturbation():
    edges = []
    for perturbation in Perturbation(), Perturbation(70, 1.3):
        corners = match_house(perturbation).sightings[0].corners
        edges.append(complex(*corners[1] - corners[0]))
    assert abs(edges[1] / edges[0]) == pytest.approx(1.3, rel=0.05)
    assert np.angle(edges[1] / edges[0]) == pytest.approx(math.radians(70), abs=0.05)


def test_covered_stars_keep_their_position_and_are_drawn_hollow():
    (whole,), result = match_house(Perturbation()).sightings, match_house(Perturbation(cover=0.5))
    (covered,) = result.sightings
    is_hidden = whole.stars[:, 0] < whole.corners[:, 0].mean() - 0.08 * whole.size
    assert whole.is_matched[is_hidden].any()
    assert not covered.is_matched[is_hidden].any()
    assert np.abs(covered.stars - whole.stars).max() < 0.08 * whole.size
    layers = create_sighting_scene(result, "house").layers
    (hollow,) = (each for each in layers if isinstance(each, Circles) and not each.fill_opacity)
    assert np.array_equal(hollow.x, covered.stars[~covered.is_matched, 0])


def test_nothing_is_drawn_for_another_class():
    catalogue = load_catalogue()
    pixels = select_test_items("car", 1)[0].read()
    result = catalogue.match_pixels(pixels, catalogue.get_stable_views("face")[0])
    scene = create_sighting_scene(result, "face")
    assert (len(scene.layers), scene.caption) == (1, "No face found")


def test_more_parts_align_more_images_and_sharpen_their_mean():
    catalogue, items = load_catalogue(), select_test_items("face", 6)
    index = catalogue.get_stable_views("face")[0]
    total = list_part_counts(catalogue, index)[-1]
    alignments = [align_images(catalogue, index, items, count) for count in (0, 2, total)]
    contrasts = [each.mean_pixels[110:190, 120:200].std(axis=(0, 1)).sum() for each in alignments]
    assert contrasts == sorted(set(contrasts))
    assert [alignments[0].is_aligned.sum(), alignments[-1].is_aligned.sum()] == [0, 6]
    votes = collect_votes(catalogue, index, items[0], total)
    assert np.median(votes.centres[:30], axis=0) == pytest.approx(votes.corners.mean(axis=0), abs=8)


def test_usual_spot_ignores_outliers_and_missing_matches():
    positions = np.zeros((5, 2, 2, 2))
    positions[:, 0, 1, 0] = 0.5, 0.3, 0.32, np.nan, 0.29
    positions[:, 1] = np.nan
    spots, counts = find_usual_spots(positions)
    assert counts.tolist() == [3, 0]
    assert spots[0, 1, 0] == pytest.approx(0.3, abs=0.03)
