"""Linear ridge regression on the class labels."""

from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.linear import LinearClassifier
lazy from vizbow.classifiers.least_squares import KERNEL_OFFSET, compute_targets, solve_ridge


@dataclass(frozen=True)
class RidgeRegression(LinearClassifier):
    """Solves (K + δI) A = Y, where δ is `regularisation` and Y the centred, weighted labels."""

    title = "Ridge regression"
    formula_note = "h is the histogram, and w the weights that regression found for the class."

    def solve_dual(self, gram: Floats, labels: Ints) -> tuple[Floats, Floats]:
        targets = compute_targets(labels)
        coefficients = solve_ridge(gram + KERNEL_OFFSET, targets, self.regularisation)
        biases = KERNEL_OFFSET * coefficients.sum(axis=0)
        return coefficients.astype(np.float32), biases.astype(np.float32)
