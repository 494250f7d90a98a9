"""Helpers for tests of classifiers."""

import numpy as np

from vizbow.classifiers.base import KernelSource


def create_labels(classes, class_count=3):
    """Return the (images, C) matrix of 1 and −1 for the class indices."""
    return np.where(classes[:, None] == np.arange(class_count), 1, -1).astype(np.int8)


def create_source(*histograms, weights=None):
    """Return a `KernelSource` with one χ² channel for each histogram matrix."""
    return KernelSource(histograms, ["chi2"] * len(histograms), weights or [1] * len(histograms))


def compute_scores(classifier, training, labels, test):
    """Fit to the one-channel `training` histograms, and score the `test` histograms."""
    return classifier.fit(create_source(training), labels).decision_function(create_source(test))
