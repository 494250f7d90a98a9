"""A two-dimensional map of a collection: t-SNE on the kernel principal components of a recipe."""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.linalg import orthogonal_procrustes
lazy from sklearn.manifold import TSNE

from vizbow.array_types import Floats, Ints
from vizbow.components import Cost
from vizbow.evaluation.experiment import Experiment
from vizbow.inspection.clusters import propose_clusters, use_single_thread
from vizbow.inspection.image_arrays import ImageArrays, encode_digests
from vizbow.inspection.kernel_vectors import (
    compute_kernel_vectors,
    estimate_kernel_vectors_cost,
    list_distinct_items,
)
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.cost import chain_costs
from vizbow.runtime.progress import map_progress, report_progress

_COMPONENT_COUNT = 128
_EMBEDDED_COMPONENT_COUNT = 30
_MAX_PERPLEXITY = 30
_MIN_TSNE_IMAGES = 12
_ITERATION_COUNT = 500
_LAYOUT_SECONDS_PER_IMAGE = 0.006


@dataclass(frozen=True, eq=False)
class CollectionMap(ImageArrays):
    """Where each image lies under one recipe."""

    vectors: Floats
    """(n, d) kernel principal components, by descending variance."""
    positions: Floats
    """(n, 2), at any scale."""
    clusters: Ints
    """(n,), from `propose_clusters`."""


def compute_collection_map(
    experiment: Experiment, caches: Caches = DEFAULT_CACHES
) -> CollectionMap:
    """Return the map of `experiment.collection.items`, in their order. It uses no labels."""
    items, seed = experiment.collection.items, experiment.setup.seed
    with map_progress(0, 0.6):
        vectors = _compute_principal_components(compute_kernel_vectors(experiment, caches))
    report_progress("Laying out the map", 6, 10)
    digests = encode_digests(list_distinct_items(items))
    positions, clusters = _embed_vectors(vectors, seed), propose_clusters(vectors, seed=seed)
    return CollectionMap(digests, vectors, positions, clusters).select_items(items)


def estimate_map_cost(experiment: Experiment) -> Cost:
    """Estimate the cost of `compute_collection_map`."""
    layout_seconds = _LAYOUT_SECONDS_PER_IMAGE * len(experiment.collection.items)
    return chain_costs([estimate_kernel_vectors_cost(experiment), Cost(layout_seconds)])


def align_map(current: CollectionMap, previous: CollectionMap) -> CollectionMap:
    """Rotate or mirror `current` so that the images that both maps have move least (Procrustes)."""
    _, rows, previous_rows = np.intersect1d(current.digests, previous.digests, return_indices=True)
    if len(rows) < 2:
        return current
    source, target = current.positions[rows], previous.positions[previous_rows]
    rotation, _ = orthogonal_procrustes(source - source.mean(axis=0), target - target.mean(axis=0))
    return replace(current, positions=current.positions @ rotation)


@use_single_thread()
def _compute_principal_components(vectors: Floats) -> Floats:
    """Return (n, d) components, with d from 2 to `_COMPONENT_COUNT`."""
    centred = np.pad(vectors - vectors.mean(axis=0), [(0, 0), (0, 1)])
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    components: Floats = centred @ axes[:, :_COMPONENT_COUNT]
    return components


@use_single_thread()
def _embed_vectors(vectors: Floats, seed: int) -> Floats:
    initial_positions = vectors[:, :2]
    if len(vectors) < _MIN_TSNE_IMAGES or (spread := initial_positions[:, 0].std()) < 1e-6:
        return initial_positions
    # Starting from the principal components keeps the global layout similar between recipes.
    embedding = TSNE(
        perplexity=min(_MAX_PERPLEXITY, len(vectors) / 4),
        init=initial_positions * (1e-4 / spread),
        max_iter=_ITERATION_COUNT,
        angle=0.7,
        random_state=seed,
    )
    positions: Floats = embedding.fit_transform(vectors[:, :_EMBEDDED_COMPONENT_COUNT])
    return positions
