import math
from dataclasses import replace

import numpy as np
import pytest

from tests.support.coded_images import (
    create_constellations,
    create_image,
    create_random_image,
    search_exhaustively,
)
from vizbow.constellations.matching import attribute_bins, count_matches, find_matches


def create_random_constellations(seed, part_count, count):
    rng = np.random.default_rng(seed)
    words, cells = np.full((count, 3), -1), np.full((count, 2), -1)
    words[:, :part_count] = np.sort(rng.integers(0, 5, (count, part_count)))
    scale_bins = rng.integers(*((0, 8) if part_count == 2 else (2, 5)), (count, part_count - 1))
    cells[:, : part_count - 1] = 8 * rng.integers(0, 64, (count, part_count - 1)) + scale_bins
    return create_constellations(words, cells)


@pytest.mark.parametrize(
    ("part_count", "geometry", "count"),
    [(2, True, 200), (3, True, 60), (2, False, 8), (3, False, 8)],
)
def test_indexed_search_matches_exhaustive_search(part_count, geometry, count):
    model = create_random_constellations(part_count, part_count, count)
    image = create_random_image(part_count)
    expected = {
        (index, *parts): weight
        for index, (words, cells) in enumerate(zip(model.words, model.cells, strict=True))
        for parts, weight in search_exhaustively(words, cells, *image, geometry).items()
    }
    matches = find_matches(model, *image, geometry)
    keys = np.column_stack([matches.constellations, matches.parts[:, :part_count]]).tolist()
    actual = dict(zip(map(tuple, keys), matches.weights, strict=True))
    assert len(keys) == len(expected) > 20
    assert actual == pytest.approx(expected, abs=1e-4)
    assert (matches.parts[:, part_count:] == -1).all()
    totals = np.bincount(matches.constellations, matches.weights, count)
    assert count_matches(model, *image, geometry) == pytest.approx(totals, rel=1e-5)


def test_all_matches_are_returned_when_capacity_exceeded():
    image = create_image([(x, 0, 4, 0) for x in range(300)], [0] * 300)
    matches = find_matches(create_constellations([(0, 0, -1)], [(3, -1)]), *image, geometry=False)
    assert len(np.unique(matches.parts, axis=0)) == 300 * 299


def test_known_pair_matches_expected_cell():
    # The anchor points down. The part is to its right on the screen, points left, and is 2× larger.
    image = create_image([(10, 10, 4, math.pi / 2), (30, 10, 8, math.pi)], [1, 2])
    model = create_constellations([(1, 2, -1)] * 512, [(cell, -1) for cell in range(512)])
    assert count_matches(model, *image).reshape(8, 8, 8)[2, 6, 4] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_counts_are_invariant_to_similarity_transforms(seed):
    model, (features, codes) = create_random_constellations(seed, 2, 200), create_random_image(seed)
    rotation, scale = 1 + 2 * seed, 0.5 + seed
    positions = (features.x + 1j * features.y) * scale * np.exp(1j * rotation) + 7
    transformed = replace(
        features,
        x=positions.real,
        y=positions.imag,
        radius=features.radius * scale,
        angle=(features.angle + rotation) % (2 * np.pi),
    )
    expected = count_matches(model, features, codes)
    assert expected.sum() > 1
    assert count_matches(model, transformed, codes) == pytest.approx(expected, abs=1e-3)


def test_only_largest_keypoints_are_matched():
    image = create_image([(0, 0, 1, 0), (9, 0, 4, 0), (20, 0, 4, 0)], [0, 0, 1])
    model = create_constellations([(0, 1, -1)], [(3, -1)], max_keypoints=2)
    assert find_matches(model, *image, geometry=False).parts.tolist() == [[1, 2, -1]]


def test_empty_image_or_empty_model_gives_no_matches():
    model, empty_model = (
        create_random_constellations(0, 3, 5),
        create_random_constellations(0, 2, 0),
    )
    assert not count_matches(model, *create_image([], [])).any()
    assert attribute_bins(model, *create_image([], []), np.ones(5)).shape == (0,)
    assert find_matches(empty_model, *create_random_image(0)).parts.shape == (0, 3)


def test_attribution_is_split_by_match_weight_then_equally_among_parts():
    keypoints = [(10 * index, 0, 4, 0) for index in range(5)]
    image = create_image(keypoints, [0, 1, 1, 2, 3], weights=[1, 0.75, 0.25, 1, 1])
    model = create_constellations([(0, 1, -1), (0, 2, 3)], [(3, -1), (3, 3)])
    attributions = attribute_bins(model, *image, np.float32([8, -3]), geometry=False)
    assert attributions == pytest.approx([4 - 1, 3, 1, -1, -1])
