"""Estimators of the bandwidth σ of soft assignment."""

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats
from vizbow.runtime.jit import nonallocating_kernel
from vizbow.runtime.simd.intrinsics import find_at_least
from vizbow.runtime.simd.quantised_matmul import BLOCK_SIZE, ScoreTable, compute_scores
from vizbow.vocabulary.neighbours import (
    compute_squared_distance,
    find_nearest_words,
    get_distance_table,
)

# A vector within this squared distance of a word is treated as equal to it.
_DUPLICATE_DISTANCE = 1e-10
# One search pass evaluates these fractions of the largest σ.
_SIGMA_RATIO = 1.15
_SIGMA_FRACTIONS = _SIGMA_RATIO ** np.arange(-3, 1)
# Words are ignored where the Gaussian of the largest σ is below exp(−_MAX_EXPONENT).
_MAX_EXPONENT = 7.0
_SHELL_COUNT, _INNER_SHELL_COUNT = 24, 11
_SHELL_WEIGHTS = np.exp(
    -np.outer(_SIGMA_FRACTIONS**-2, np.arange(_SHELL_COUNT + 1) * _MAX_EXPONENT / _SHELL_COUNT),
    dtype=np.float32,
)


def fit_sigma(vectors: Floats, words: Floats) -> float:
    """Return the σ that minimises the reconstruction error Σ ‖x − Σ_k p(k | x) w_k‖².

    `vectors` is (n, D) and `words` is (K, D). Vectors that equal a word are excluded, because
    their optimum is σ = 0.
    """
    vectors, squared_distances = _exclude_words(vectors, words)
    if not len(vectors):
        return _estimate_sigma_from_words(words)
    # The quantisation error grows with the norms, which centring minimises.
    centre = vectors.mean(axis=0)
    vectors, words = vectors - centre, words - centre
    table = get_distance_table(words)
    # For SIFT the optimum is near 0.26 of the nearest-word distance, so one pass usually finds it.
    max_sigma = 0.31 * float(np.sqrt(squared_distances.mean()))
    for _ in range(8):
        errors = _compute_reconstruction_errors(vectors, words, table, max_sigma)
        best_index = int(errors.argmin())
        if np.ptp(errors) <= 1e-4 * errors[best_index]:
            break
        # Fit a parabola to three errors, and accept its vertex if that lies between them.
        middle_index = min(max(best_index, 1), len(errors) - 2)
        left, middle, right = errors[middle_index - 1 : middle_index + 2]
        curvature = left - 2 * middle + right
        if abs(left - right) < 2 * curvature:
            vertex = (left - right) / (2 * curvature)
            return float(max_sigma * _SIGMA_FRACTIONS[middle_index] * _SIGMA_RATIO**vertex)
        max_sigma *= _SIGMA_RATIO ** (2.5 if best_index else -2.5)
    return float(max_sigma * _SIGMA_FRACTIONS[best_index])


def compute_cluster_radius(vectors: Floats, words: Floats) -> float:
    """Return the mean distance to the nearest word, over the vectors that equal no word."""
    _, squared_distances = _exclude_words(vectors, words)
    if not len(squared_distances):
        return _estimate_sigma_from_words(words)
    return float(np.sqrt(squared_distances).mean())


def extrapolate_sigma(
    sigma: float, alpha: float, cue_dimension: int, descriptor_dimension: int
) -> float:
    """Return the bandwidth of augmented vectors, given the bandwidth `sigma` of plain descriptors.

    This is equation 4 of Koniusz and Mikolajczyk, σ′ = σ (1 + √d ρ d/D) √(1 − α) with
    ρ = √(α / (1 − α)), expanded so that α = 1 is defined.
    """
    cue_term = (cue_dimension * alpha) ** 0.5 * cue_dimension / descriptor_dimension
    return sigma * ((1 - alpha) ** 0.5 + cue_term)


def _exclude_words(vectors: Floats, words: Floats) -> tuple[Floats, Floats]:
    """Return the vectors that equal no word, and their squared distances to the nearest one."""
    squared_distances = find_nearest_words(vectors, words, 1)[1][:, 0]
    is_distinct = squared_distances > _DUPLICATE_DISTANCE
    return vectors[is_distinct], squared_distances[is_distinct]


def _estimate_sigma_from_words(words: Floats) -> float:
    """Return a third of the mean distance between neighbouring words, or 1 if all are equal."""
    distinct_words = np.unique(words, axis=0)
    queries = distinct_words[:: 1 + len(distinct_words) // 256].copy()
    distances = np.sqrt(find_nearest_words(queries, distinct_words, 2)[1])
    return float(distances[:, -1].mean() / 3) or 1.0


def _compute_reconstruction_errors(
    vectors: Floats, words: Floats, table: ScoreTable, max_sigma: float
) -> NDArray[np.float64]:
    """Return the reconstruction error at each σ in `_SIGMA_FRACTIONS * max_sigma`."""
    errors = np.zeros(len(_SIGMA_FRACTIONS))
    _accumulate_errors(
        vectors,
        words,
        table,
        np.float32(_MAX_EXPONENT * max_sigma**2),
        _SHELL_WEIGHTS,
        np.empty((_SHELL_COUNT + 1, words.shape[1]), np.float32),
        np.empty(_SHELL_COUNT + 1, np.float32),
        np.empty_like(words[:1]),
        errors,
    )
    return errors


@nonallocating_kernel
def _accumulate_errors(
    vectors: Floats,
    words: Floats,
    table: ScoreTable,
    score_range: np.float32,
    shell_weights: Floats,
    shell_sums: Floats,
    shell_counts: Floats,
    reconstruction: Floats,
    errors: NDArray[np.float64],
) -> None:
    """Add each vector's reconstruction error at each σ to `errors`.

    Words at similar distances have similar weights at every σ, so they are summed once into shells
    of distance. The outer shells hold many words of little weight, and are subsampled.
    """
    dimension, candidates = words.shape[1], table.candidates
    shell_width = score_range / np.float32(_SHELL_COUNT)
    for i in range(len(vectors)):
        max_score, scores = compute_scores(vectors, i, table)[0], table.scores[i % BLOCK_SIZE]
        shell_sums.fill(0)
        shell_counts.fill(0)
        inner_threshold = max_score - np.float32(_INNER_SHELL_COUNT) * shell_width
        for is_outer in range(2):
            threshold = max_score - score_range if is_outer else inner_threshold
            candidate_count = find_at_least(scores, threshold, candidates)
            stride = 1 + is_outer * candidate_count // 96
            for j in range(0, candidate_count, stride):
                k = candidates[j]
                if not is_outer or scores[k] < inner_threshold:
                    shell = min(int((max_score - scores[k]) / shell_width + 0.5), _SHELL_COUNT)
                    shell_counts[shell] += stride
                    for d in range(dimension):
                        shell_sums[shell, d] += np.float32(stride) * words[k, d]
        for sigma_index in range(len(shell_weights)):
            reconstruction.fill(0)
            total = np.float32(0)
            for shell in range(_SHELL_COUNT + 1):
                total += shell_weights[sigma_index, shell] * shell_counts[shell]
            for shell in range(_SHELL_COUNT + 1):
                weight = shell_weights[sigma_index, shell] / total
                for d in range(dimension):
                    reconstruction[0, d] += weight * shell_sums[shell, d]
            errors[sigma_index] += compute_squared_distance(vectors, i, reconstruction, 0)
