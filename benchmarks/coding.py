"""Soft assignment, the lasso, χ² distances, k-means and Fisher vectors, against baselines.

Each comparison uses real dense SIFT, with the same number of threads on both sides.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import spams
from scipy.special import softmax
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from benchmarks.measure import Row, create_limit_row, create_speedup_row, measure_best_times
from vizbow.array_types import Floats
from vizbow.data.image_io import read_image
from vizbow.encoding.coordinate_coding import CoordinateCoding
from vizbow.encoding.fisher import compute_fisher_vector
from vizbow.encoding.lasso import solve_lasso
from vizbow.encoding.soft_assignment import assign_soft, sum_soft_assignments
from vizbow.features.base import Features
from vizbow.features.dense_sift import DenseSift
from vizbow.metrics.chi2 import compute_chi2_distances
from vizbow.vocabulary.bandwidth import fit_sigma
from vizbow.vocabulary.cues import compute_geometric_cues
from vizbow.vocabulary.gmm import Mixture, fit_mixture
from vizbow.vocabulary.kmeans import fit_kmeans
from vizbow.vocabulary.neighbours import find_nearest_words
from vizbow.vocabulary.posteriors import compute_posteriors

WORD_COUNT = 4_000
NO_CUES, POSITION_CUES = CoordinateCoding(), CoordinateCoding(("x", "y"), alpha=0.764)


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table, measured on Flowers 17 in `data_directory`."""
    paths = sorted((data_directory / "flowers17").rglob("*.jpg"))[::30]
    query, *training = [DenseSift().extract_features(read_image(path)) for path in paths]
    vectors, sample = _create_vectors(query, NO_CUES), _create_sample(training, NO_CUES)
    with threadpool_limits(1):
        yield from _measure_soft_assignment("", vectors, sample)
        yield from _measure_soft_assignment(
            ", x and y coded",
            _create_vectors(query, POSITION_CUES),
            _create_sample(training, POSITION_CUES),
        )
        yield from _measure_lasso(vectors[::8].copy(), sample[:WORD_COUNT])
    yield from _measure_chi2(sample)
    yield from _measure_kmeans(sample)
    yield from _measure_fisher(vectors, sample)


def _create_vectors(features: Features, coding: CoordinateCoding) -> Floats:
    return coding.augment_vectors(features.descriptors, compute_geometric_cues(features))


def _create_sample(images: list[Features], coding: CoordinateCoding) -> Floats:
    vectors = np.vstack([_create_vectors(features, coding) for features in images])
    return vectors[np.random.default_rng(0).permutation(len(vectors))[:100_000]]


def compute_blas_histogram(vectors: Floats, words: Floats, sigma: float, block_size: int) -> Floats:
    """The baseline: untruncated soft assignment in place, in blocks that fit the CPU cache."""
    scaled_words = np.ascontiguousarray(words.T / sigma**2)
    offsets = (words**2).sum(axis=1) / (2 * sigma**2)
    histogram, ones = np.zeros(len(words), np.float32), np.ones(len(words), np.float32)
    buffer = np.empty((block_size, len(words)), np.float32)
    for start in range(0, len(vectors), block_size):
        block = vectors[start : start + block_size]
        scores = np.matmul(block, scaled_words, out=buffer[: len(block)])
        scores -= offsets
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        histogram += (1 / (scores @ ones)) @ scores
    return histogram / len(vectors)


def _measure_soft_assignment(variant: str, vectors: Floats, sample: Floats) -> Iterator[Row]:
    words, held_out, groups = sample[:WORD_COUNT], sample[-512:], np.zeros(len(vectors), int)
    sigma = fit_sigma(held_out, words)
    fit_seconds, sum_seconds, list_seconds, *baseline_seconds = measure_best_times(
        lambda: fit_sigma(held_out, words),
        lambda: sum_soft_assignments(vectors, words, sigma, groups, 1),
        lambda: assign_soft(vectors, words, sigma),
        lambda: compute_blas_histogram(vectors, words, sigma, 128),
        lambda: compute_blas_histogram(vectors, words, sigma, 256),
        lambda: compute_blas_histogram(vectors, words, sigma, 512),
    )
    expected = compute_blas_histogram(vectors, words, sigma, 256)
    codes = assign_soft(vectors, words, sigma)
    size = f"{len(vectors):,} × {WORD_COUNT:,}{variant}, one thread"
    # The baseline computes only the histogram. Listing codes is more work, so its target is parity.
    for output, seconds, target, sums in (
        ("a histogram", sum_seconds, 2, sum_soft_assignments(vectors, words, sigma, groups, 1)[0]),
        ("lists", list_seconds, 1, np.bincount(codes.words, codes.weights, WORD_COUNT)),
    ):
        label = f"Soft assignment to {output}, {size}"
        yield create_speedup_row(label, seconds, min(baseline_seconds), "blocked BLAS", target)
        yield create_limit_row(
            "Its L1 error", 100 * float(abs(sums / len(vectors) - expected).sum()), 1, "%"
        )
    yield create_limit_row(
        f"Fitting σ, {WORD_COUNT:,} words{variant}", 1000 * fit_seconds, 10, "ms"
    )


def _measure_lasso(vectors: Floats, words: Floats, beta: float = 0.3) -> Iterator[Row]:
    def run_baseline() -> Floats:
        return spams.lasso(vectors.T, D=words.T, lambda1=beta / 2, numThreads=1).T

    def compute_objective(weights: Floats) -> float:
        return float(((vectors - weights @ words) ** 2).sum() + beta * abs(weights).sum())

    seconds, baseline_seconds = measure_best_times(
        lambda: solve_lasso(vectors, words, beta), run_baseline, rounds=3
    )
    label = f"Lasso, {len(vectors):,} × {WORD_COUNT:,}, one thread"
    yield create_speedup_row(label, seconds, baseline_seconds, "SPAMS", 10)
    objective = compute_objective(solve_lasso(vectors, words, beta).to_dense(WORD_COUNT))
    ratio = objective / compute_objective(run_baseline())
    yield create_limit_row("Its objective, against SPAMS's", 100 * abs(ratio - 1), 0.1, "%")


def _measure_chi2(sample: Floats) -> Iterator[Row]:
    words, vectors = sample[:WORD_COUNT], sample[WORD_COUNT:]
    sigma, groups = fit_sigma(vectors[:512], words), np.arange(len(vectors)) % 680
    histograms = sum_soft_assignments(vectors, words, sigma, groups, 680) * (680 / len(vectors))
    # 256 rows are one task, so they run on one thread, as scikit-learn does.
    subset = histograms[:256]
    seconds, baseline_seconds = measure_best_times(
        lambda: compute_chi2_distances(subset), lambda: additive_chi2_kernel(subset), rounds=3
    )
    label = f"χ² distances, 256 × {WORD_COUNT:,}, one thread"
    yield create_speedup_row(label, seconds, baseline_seconds, "scikit-learn", 20)
    pyramid_histograms = np.tile(histograms, 14)
    (seconds,) = measure_best_times(lambda: compute_chi2_distances(pyramid_histograms), rounds=2)
    yield create_limit_row(f"χ² distances, 680 × {14 * WORD_COUNT:,}", seconds, 1, "s")


def _measure_kmeans(sample: Floats, word_count: int = 1000) -> Iterator[Row]:
    baseline, results = MiniBatchKMeans(word_count, random_state=0), []
    seconds, baseline_seconds = measure_best_times(
        lambda: results.append(fit_kmeans(sample, word_count, 0)),
        lambda: baseline.fit(sample),
        rounds=1,
    )
    label = f"k-means, {len(sample):,} × {word_count:,}"
    yield create_speedup_row(label, seconds, baseline_seconds, "MiniBatchKMeans", 1)
    inertia = float(find_nearest_words(sample, results[0], 1)[1].sum())
    yield create_limit_row(
        "Its inertia, against MiniBatchKMeans's", inertia / baseline.inertia_, 1, "×"
    )


def compute_blas_fisher_vector(vectors: Floats, mixture: Mixture, block_size: int = 512) -> Floats:
    """The baseline: dense posteriors and their moments, by two matrix products for each block."""
    priors, means, variances = mixture.priors, mixture.means, mixture.variances
    offsets = np.log(priors) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
    weights = np.hstack([offsets[:, None], means / variances, -0.5 / variances])
    moments = np.zeros_like(weights)
    for start in range(0, len(vectors), block_size):
        block = vectors[start : start + block_size]
        powers = np.hstack([np.ones((len(block), 1), np.float32), block, block**2])
        scores = powers @ weights.T
        # Subnormal posteriors would slow the second product.
        scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -30)
        moments += softmax(scores, axis=1).T @ powers
    counts, sums, squared_sums = np.hsplit(moments / len(vectors), [1, 1 + vectors.shape[1]])
    mean_gradients = (sums - counts * means) / np.sqrt(variances)
    second_moments = squared_sums - 2 * means * sums + counts * means**2
    deviation_gradients = (second_moments / variances - counts) / 2**0.5
    return np.hstack([mean_gradients, deviation_gradients]) / np.sqrt(priors)[:, None]


def _measure_fisher(vectors: Floats, sample: Floats, component_count: int = 256) -> Iterator[Row]:
    pca = PCA(80).fit(sample)
    vectors, sample = pca.transform(vectors), pca.transform(sample[:50_000])
    baseline = GaussianMixture(component_count, covariance_type="diag", max_iter=15, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        seconds, baseline_seconds = measure_best_times(
            lambda: fit_mixture(sample, component_count, 0), lambda: baseline.fit(sample), rounds=1
        )
    label = f"Learning {component_count} Gaussians from {len(sample):,} vectors, 15 EM steps"
    yield create_speedup_row(label, seconds, baseline_seconds, "scikit-learn", 3)

    mixture = fit_mixture(sample, component_count, 0)

    def encode_image() -> Floats:
        return compute_fisher_vector(vectors, compute_posteriors(vectors, mixture), mixture)

    with threadpool_limits(1):
        seconds, baseline_seconds = measure_best_times(
            encode_image, lambda: compute_blas_fisher_vector(vectors, mixture)
        )
    label = f"Fisher vector, {len(vectors):,} × {component_count}, one thread"
    yield create_speedup_row(label, seconds, baseline_seconds, "blocked BLAS", 1)
    expected = compute_blas_fisher_vector(vectors, mixture)
    error = np.linalg.norm(encode_image() - expected) / np.linalg.norm(expected)
    yield create_limit_row("Its L2 error", 100 * float(error), 1, "%")
