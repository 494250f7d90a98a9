"""Regularised least squares on a Gram matrix, and kernel weights by leave-one-out error."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.linalg import cho_factor, cho_solve, solve_triangular
lazy from scipy.optimize import minimize
lazy from scipy.special import softmax

from vizbow.array_types import Floats, Ints

KERNEL_OFFSET = 0.1
"""Adding this to a kernel appends a constant feature, whose weight is the bias."""
_CHOLESKY_BLOCK_SIZE = 4096
"""Threaded OpenBLAS crashes when it factorises about 16,000 rows or more in one call."""
_PRIOR_STRENGTH = 0.4
"""The L2 penalty on the log ratios of learned to initial weights. It matters with few images."""


def solve_ridge(gram: Floats, targets: Floats, delta: float) -> Floats:
    """Return (K + δI)⁻¹ Y in float64, for the (n, n) `gram` K and the (n, C) `targets` Y."""
    system = gram.astype(np.float64)
    # Rounding in the float32 kernel can make its smallest eigenvalue slightly negative.
    system[np.diag_indices_from(system)] += max(delta, 1e-6 * len(system) ** 0.5)
    _factorise_in_place(system)
    return cho_solve((system.T, False), targets, check_finite=False)


def _factorise_in_place(system: Floats) -> None:
    """Overwrite the lower triangle of `system` with its Cholesky factor, by block columns."""
    for start in range(0, len(system), _CHOLESKY_BLOCK_SIZE):
        columns = slice(start, start + _CHOLESKY_BLOCK_SIZE)
        if start:
            system[start:, columns] -= system[start:, :start] @ system[columns, :start].T
        diagonal_block, lower_blocks = system[columns, columns], system[columns.stop :, columns]
        upper_factor, _ = cho_factor(diagonal_block.T, overwrite_a=True, check_finite=False)
        diagonal_block[:] = upper_factor.T
        lower_blocks[:] = solve_triangular(upper_factor, lower_blocks.T, "T", check_finite=False).T


def compute_targets(labels: Ints) -> Floats:
    """Return the (n, C) `labels`, centred and multiplied by the class weights."""
    return ((labels - labels.mean(axis=0)) * compute_class_weights(labels)).astype(np.float32)


def compute_class_weights(labels: Ints) -> Floats:
    """Return √(mean size / size) for each class. Unweighted, small classes are rarely predicted."""
    class_sizes = np.maximum((labels > 0).sum(axis=0), 1)
    return np.sqrt(class_sizes.mean() / class_sizes).astype(np.float32)


def compute_leave_one_out_error(gram: Floats, labels: Ints, delta: float) -> tuple[float, Floats]:
    """Return ridge regression's summed squared leave-one-out error, and its (n, n) gradient in K.

    One inverse P = (K + δI)⁻¹ gives every fit: the residual of image i is (P Y)_i / P_ii.
    """
    inverse = solve_ridge(gram + KERNEL_OFFSET, np.eye(len(gram)), delta).astype(np.float32)
    diagonal = inverse.diagonal()[:, None]
    coefficients = inverse @ compute_targets(labels)
    residuals = coefficients / diagonal
    errors = np.sum(residuals**2, axis=1, keepdims=True)
    gradient = inverse @ (errors / diagonal * inverse - residuals / diagonal @ coefficients.T)
    return float(errors.sum(dtype=np.float64)), 2 * gradient


def learn_kernel_weights(
    grams: Sequence[Floats], labels: Ints, initial_weights: Floats, delta: float
) -> Floats:
    """Return the convex weights of `grams` that minimise the penalised leave-one-out error."""

    def compute_loss(log_ratios: Floats) -> tuple[float, Floats]:
        weights = softmax(np.log(initial_weights) + log_ratios)
        error, gradient = compute_leave_one_out_error(_combine_grams(grams, weights), labels, delta)
        derivatives = np.array([np.vdot(gradient, gram) for gram in grams])
        return (
            error + _PRIOR_STRENGTH * float(log_ratios @ log_ratios),
            weights * (derivatives - weights @ derivatives) + 2 * _PRIOR_STRENGTH * log_ratios,
        )

    options = {"maxfun": 12, "ftol": 3e-4}
    start = np.zeros(len(initial_weights))
    optimum = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options)
    return softmax(np.log(initial_weights) + optimum.x).astype(np.float32)


def _combine_grams(grams: Sequence[Floats], weights: Floats) -> Floats:
    total = np.zeros_like(grams[0])
    for gram, weight in zip(grams, weights.tolist(), strict=True):
        total += weight * gram
    return total
