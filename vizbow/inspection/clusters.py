"""Clusters of images, by k-means on their leading kernel principal components."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import numpy as np
lazy from sklearn.cluster import KMeans
lazy from sklearn.metrics import silhouette_score
lazy from threadpoolctl import threadpool_limits

from vizbow.array_types import Floats, Ints
from vizbow.metrics.pairwise import compute_row_norms
from vizbow.runtime.parallel import single_threaded_blas

MAX_PROPOSED_CLUSTERS = 10
_COMPONENT_COUNT = 12
_MIN_MEAN_CLUSTER_SIZE = 5
_MAX_SAMPLE_SIZE = 1000


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Run scikit-learn serially. Its threads spin at each iteration, and stall on a busy host."""
    import_module("sklearn.cluster")  # Only a loaded OpenMP library can be limited.
    with single_threaded_blas, threadpool_limits(1, "openmp"):
        yield


@use_single_thread()
def propose_clusters(vectors: Floats, cluster_count: int | None = None, seed: int = 0) -> Ints:
    """Cluster images.

    Parameters
    ----------
    vectors : (n, d)
        Principal components, as in `CollectionMap.vectors`.
    cluster_count
        None chooses the count with the best silhouette. There are never more clusters than
        distinct vectors.

    Returns
    -------
    (n,) cluster indices, in which 0 is the largest cluster
    """
    # With few images, the later components describe single images.
    points = vectors[:, : min(max(_COMPONENT_COUNT, cluster_count or 0), 2 + len(vectors) // 8)]
    points = (points / compute_row_norms(points)[:, None]).round(4)
    distinct_count = len(np.unique(points, axis=0))
    cluster_count = min(cluster_count or _choose_cluster_count(points, seed), distinct_count)
    if cluster_count < 2:
        return np.zeros(len(points), np.int64)
    clusters = KMeans(cluster_count, n_init=8, random_state=seed).fit_predict(points)
    ranks: Ints = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters]
    return ranks


def _choose_cluster_count(points: Floats, seed: int) -> int:
    sample = np.random.default_rng(seed).permutation(np.unique(points, axis=0))[:_MAX_SAMPLE_SIZE]
    max_count = min(len(sample) // _MIN_MEAN_CLUSTER_SIZE, MAX_PROPOSED_CLUSTERS)

    def compute_silhouette(count: int) -> float:
        clusters = KMeans(count, n_init=3, random_state=seed).fit_predict(sample)
        return float(silhouette_score(sample, clusters))

    return max(range(2, max_count + 1), key=compute_silhouette, default=2)
