from dataclasses import replace

import numpy as np
import pytest

from vizbow.data.collection import Item
from vizbow.evaluation.experiment import prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.inspection import kernel_vectors
from vizbow.inspection.audit import find_outliers
from vizbow.inspection.clusters import propose_clusters
from vizbow.inspection.collection_map import CollectionMap, align_map, compute_collection_map
from vizbow.inspection.map_layers import render_atlas_page
from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset


def open_experiment(source):
    recipe = apply_overrides(get_preset("scc"), {"words": 40, "max_side": 96})
    return prepare_experiment(Setup(source=str(source), recipe=recipe))


def test_map_depends_on_neither_labels_nor_order(photos):
    experiment = open_experiment(photos)
    items = tuple(replace(item, label=None) for item in reversed(experiment.collection.items))
    unlabelled = replace(experiment, collection=replace(experiment.collection, items=items))
    expected = compute_collection_map(experiment).positions[::-1]
    np.testing.assert_array_equal(compute_collection_map(unlabelled).positions, expected)


def test_single_image_has_a_map(photos):
    collection_map = compute_collection_map(open_experiment(next((photos / "fish").iterdir())))
    assert collection_map.positions.tolist() == [[0, 0]]


def test_kernel_beyond_the_references_matches_the_full_kernel(photos, monkeypatch):
    experiment = open_experiment(photos)
    full = kernel_vectors.compute_kernel_vectors(experiment, DEFAULT_CACHES)
    monkeypatch.setattr(kernel_vectors, "MAX_REFERENCES", 12)
    reduced = kernel_vectors.compute_kernel_vectors(experiment, DEFAULT_CACHES)
    # The bandwidth is the references' mean distance, so the exponents differ by one factor.
    ratios = np.log(reduced[12:] @ reduced[:12].T) / np.log(full[12:] @ full[:12].T)
    np.testing.assert_allclose(ratios, ratios.mean(), rtol=1e-3)


def test_alignment_undoes_rotation_and_mirroring():
    positions = np.random.default_rng(0).normal(size=(9, 2))
    digests, clusters = np.arange(9).astype(np.bytes_), np.zeros(9, int)
    previous = CollectionMap(digests, positions, positions, clusters)
    moved = positions[::-1] @ [[0.6, 0.8], [0.8, -0.6]]
    aligned = align_map(CollectionMap(digests[::-1], moved, moved, clusters), previous)
    np.testing.assert_allclose(aligned.positions, positions[::-1])


def test_clusters_are_found_and_ordered_by_size():
    expected = np.repeat([2, 0, 1], [10, 30, 20])
    vectors = np.eye(3)[expected] + np.random.default_rng(0).normal(0, 0.05, (60, 3))
    assert propose_clusters(vectors - vectors.mean(axis=0)).tolist() == expected.tolist()


def test_outlier_is_found_despite_its_copy():
    vectors = np.eye(9)[[0] * 30 + [1, 1]] + np.random.default_rng(0).normal(0, 0.03, (32, 9))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert np.flatnonzero(find_outliers(vectors, np.r_[0:31, 30])).tolist() == [30, 31]


def test_atlas_tiles_have_their_images_colours():
    colours = (200, 30, 30), (20, 60, 220)
    items = [Item.from_pixels(np.full((40, 50, 3), colour, np.uint8)) for colour in colours]
    atlas = render_atlas_page(items, 0)
    assert atlas[16, [16, 48]] == pytest.approx(np.array(colours), abs=3)
