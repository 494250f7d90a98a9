"""One-versus-rest linear support vector machines, on one precomputed Gram matrix."""

from dataclasses import dataclass

import numpy as np
lazy from sklearn.svm import SVC

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.linear import LinearClassifier
from vizbow.runtime.parallel import map_parallel
lazy from vizbow.classifiers.least_squares import compute_class_weights


@dataclass(frozen=True)
class LinearSvm(LinearClassifier):
    """C is 1 / `regularisation`. Each machine omits the images whose label for its class is 0.

    The class weight multiplies the score's distance from the negative margin at −1, and its square
    multiplies C for the positives.
    """

    title = "Linear SVM"
    formula_note = "h is the histogram, and w the weights that the class's machine learned."
    seconds_per_pair_class = 1e-8
    seconds_per_triple = 0
    bytes_per_pair = 32

    def solve_dual(self, gram: Floats, labels: Ints) -> tuple[Floats, Floats]:
        gram = gram.astype(np.float64)
        coefficients = np.zeros(labels.shape, np.float32)
        class_weights = compute_class_weights(labels)

        def fit_class(class_index: int) -> float:
            rows = np.flatnonzero(labels[:, class_index])
            signs = labels[rows, class_index]
            if len(np.unique(signs)) < 2:
                return float(np.sign(signs.sum()))
            class_weight = {1: class_weights[class_index] ** 2}
            machine = SVC(
                C=1 / self.regularisation, kernel="precomputed", class_weight=class_weight
            )
            machine.fit(gram if len(rows) == len(gram) else gram[np.ix_(rows, rows)], signs)
            coefficients[rows[machine.support_], class_index] = machine.dual_coef_[0]
            return float(machine.intercept_[0])

        biases = list(map_parallel(fit_class, range(labels.shape[1]), "Fitting the SVM"))
        return coefficients * class_weights, (np.array(biases, np.float32) + 1) * class_weights - 1
