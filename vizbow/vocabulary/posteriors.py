"""The sparse posteriors of a Gaussian mixture, and the moments that they weight."""

from functools import partial
from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.runtime.jit import nonallocating_kernel
from vizbow.runtime.simd.code_buffer import CodeBuffer, fill_code_buffer, is_buffer_full
from vizbow.runtime.simd.exponential import approximate_exp
from vizbow.runtime.simd.intrinsics import LANE_COUNT, find_at_least, select_maximum
from vizbow.runtime.simd.quantised_matmul import (
    BLOCK_SIZE,
    MIN_SCORE,
    TYPICAL_ERROR,
    ScoreTable,
    check_dimension,
    compute_scores,
    create_score_table,
    get_thread_table,
)
from vizbow.runtime.simd.vector import (
    broadcast_scalar,
    load_vector,
    pad_rows,
    store_vector,
    sum_lanes,
)
from vizbow.vocabulary.codes import Codes
from vizbow.vocabulary.gmm import Mixture

MIN_POSTERIOR_RATIO = 1e-3
"""A posterior below this fraction of the vector's largest is set to zero."""
_LOG_RANGE = np.float32(-np.log(MIN_POSTERIOR_RATIO))
_ERROR_MARGIN = np.float32(6 * TYPICAL_ERROR)


class _DensityTerms(NamedTuple):
    """log π_k N(x) = log_peaks[k] − Σ_d half_precisions[k, d] (x_d − means[k, d])², padded."""

    log_peaks: Floats
    means: Floats
    half_precisions: Floats
    centre: Floats
    scale: Floats
    """z = (x − centre) · scale is the standardised x."""


def compute_posteriors(vectors: Floats, mixture: Mixture) -> Codes:
    """Return γ_k(x) = π_k N(x; μ_k, σ_k²) / Σ_j π_j N(x; μ_j, σ_j²) for the (n, D) `vectors`.

    Each row sums to 1, after the posteriors below MIN_POSTERIOR_RATIO of its largest are dropped.
    """
    check_dimension(vectors, mixture.means)
    terms, table = get_thread_table(mixture, _create_tables)
    block = pad_rows(np.zeros((BLOCK_SIZE, vectors.shape[1]), np.float32))
    powers = np.zeros((BLOCK_SIZE + LANE_COUNT, 2 * vectors.shape[1]), np.float32)
    write_rows = partial(_write_posteriors, vectors, terms, table, block, powers)
    return Codes(
        *fill_code_buffer(
            write_rows, len(vectors), typical_length=12, max_length=len(mixture.priors)
        )
    )


def compute_moments(vectors: Floats, codes: Codes, means: Floats) -> tuple[Floats, Floats, Floats]:
    """Sum the moments of the (n, D) `vectors` about the (K, D) `means`, weighted by `codes` γ.

    Returns
    -------
    counts, first_moments, second_moments
        Σ γ of shape (K, 1), and Σ γ (x − μ) and Σ γ (x − μ)² of shape (K, D).
    """
    check_dimension(vectors, means)
    component_count, dimension = means.shape
    counts = np.zeros((component_count, 1), np.float32)
    first_moments, second_moments = (pad_rows(np.zeros_like(means)) for _ in range(2))
    block = pad_rows(np.zeros((BLOCK_SIZE, dimension), np.float32))
    _accumulate_moments(
        vectors, block, *codes, pad_rows(means), counts, first_moments, second_moments
    )
    return counts, first_moments[:, :dimension], second_moments[:, :dimension]


def _create_tables(mixture: Mixture) -> tuple[_DensityTerms, ScoreTable]:
    """Return the exact log-densities' terms, and a table that approximates all of them at once.

    A log-density is linear in (z, z²). Standardising x to z keeps the quantisation error small.
    """
    priors, means, variances = mixture.priors, mixture.means, mixture.variances
    centre = priors @ means
    scale = (priors @ (variances + (means - centre) ** 2)) ** -0.5
    log_peaks = np.log(priors) - np.log(variances).sum(axis=1) / 2
    rows = (means, 0.5 / variances, centre[None], scale[None])
    z_means, z_precisions = (means - centre) * scale, 1 / (variances * scale**2)
    table = create_score_table(
        np.hstack([z_means * z_precisions, z_precisions / -2]),
        log_peaks - (z_means**2 * z_precisions).sum(axis=1) / 2,
    )
    return _DensityTerms(log_peaks, *map(pad_rows, rows)), table


@nonallocating_kernel
def _copy_block(vectors: Floats, start: int, block: Floats) -> None:
    for row in range(min(BLOCK_SIZE, len(vectors) - start)):
        source, target = vectors[start + row], block[row]
        for d in range(len(source)):
            target[d] = source[d]


@nonallocating_kernel
def _write_powers(block: Floats, centre: Floats, scale: Floats, powers: Floats) -> None:
    """Write (z, z²) for each row. The padding lands on later elements, or in the spare rows."""
    dimension = powers.shape[1] // 2
    for row in range(BLOCK_SIZE):
        for d in range(0, block.shape[1], LANE_COUNT):
            z = (load_vector(block, row, d) - load_vector(centre, 0, d)) * load_vector(scale, 0, d)
            store_vector(powers, row, d, z)
        for d in range(0, block.shape[1], LANE_COUNT):
            z = (load_vector(block, row, d) - load_vector(centre, 0, d)) * load_vector(scale, 0, d)
            store_vector(powers, row, dimension + d, z * z)


@nonallocating_kernel
def _accumulate_moments(
    vectors: Floats,
    block: Floats,
    starts: Ints,
    components: Ints,
    posteriors: Floats,
    means: Floats,
    counts: Floats,
    first_moments: Floats,
    second_moments: Floats,
) -> None:
    for i in range(len(vectors)):
        row = i % BLOCK_SIZE
        if row == 0:
            _copy_block(vectors, i, block)
        for j in range(starts[i], starts[i + 1]):
            k, posterior = components[j], broadcast_scalar(posteriors[j])
            counts[k, 0] += posteriors[j]
            for d in range(0, block.shape[1], LANE_COUNT):
                residual = load_vector(block, row, d) - load_vector(means, k, d)
                first_moment = load_vector(first_moments, k, d) + posterior * residual
                store_vector(first_moments, k, d, first_moment)
                second_moment = load_vector(second_moments, k, d) + posterior * residual * residual
                store_vector(second_moments, k, d, second_moment)


@nonallocating_kernel
def _write_posteriors(
    vectors: Floats,
    terms: _DensityTerms,
    table: ScoreTable,
    block: Floats,
    powers: Floats,
    first_row: int,
    buffer: CodeBuffer,
) -> int:
    starts, components, posteriors = buffer.starts, buffer.words, buffer.weights
    candidates, word_norms = table.candidates, table.word_norms
    log_peaks, means, half_precisions, centre, scale = terms
    for i in range(first_row, len(vectors)):
        if is_buffer_full(buffer, i, len(means)):
            return i
        row = i % BLOCK_SIZE
        if row == 0:
            _copy_block(vectors, i, block)
            _write_powers(block, centre, scale, powers)
        norm, scores = compute_scores(powers, row, table)[1], table.scores[row]

        # A candidate's upper bound is within _LOG_RANGE of the highest lower bound.
        lower_bound, error = MIN_SCORE, _ERROR_MARGIN * norm
        for k in range(len(scores)):
            lower_bound = select_maximum(lower_bound, scores[k] - error * word_norms[k])
            scores[k] += error * word_norms[k]
        candidate_count = find_at_least(scores, lower_bound - _LOG_RANGE, candidates)
        max_score = MIN_SCORE
        for j in range(candidate_count):
            k, exponent = candidates[j], broadcast_scalar(0)
            for d in range(0, block.shape[1], LANE_COUNT):
                residual = load_vector(block, row, d) - load_vector(means, k, d)
                exponent += residual * residual * load_vector(half_precisions, k, d)
            scores[j] = log_peaks[k] - sum_lanes(exponent)
            max_score = select_maximum(max_score, scores[j])

        end, total = starts[i], np.float32(0)
        for j in range(candidate_count):
            # Branch-free: every candidate is written, but `end` advances only past the kept ones.
            is_kept = scores[j] >= max_score - _LOG_RANGE
            density = approximate_exp(max(scores[j] - max_score, -_LOG_RANGE))
            components[end], posteriors[end] = candidates[j], density
            total += posteriors[end] * np.float32(is_kept)
            end += is_kept
        for j in range(starts[i], end):
            posteriors[j] /= total
        starts[i + 1] = end
    return len(vectors)
