"""The whitened descriptor space in which parts and keypoints are compared.

Whitening discounts the gradient patterns that all patches share, so a cosine in this space is
a linear discriminant against the background. The covariance is symmetrised under mirroring and
contrast inversion, which turns each of those into a sign change of some coordinates.
"""

from dataclasses import dataclass

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.features.sift_layout import CELLS_PER_SIDE, DIRECTION_COUNT, SIFT_DIMENSION

EMBEDDING_DIMENSION = 64
SHRINKAGE = 0.5
"""Added to each eigenvalue, in units of the mean eigenvalue."""
WORDS_PER_PART = 8

_BINS = np.arange(SIFT_DIMENSION).reshape(CELLS_PER_SIDE, CELLS_PER_SIDE, DIRECTION_COUNT)
MIRROR_PERMUTATION: Ints = _BINS[::-1, :, -np.arange(DIRECTION_COUNT)].ravel()
"""Reorders a SIFT descriptor into that of the same keypoint in the mirrored image."""
INVERSION_PERMUTATION: Ints = _BINS[::-1, ::-1].ravel()
"""The same for the photographic negative, where the keypoint's angle also changes by π."""


@dataclass(frozen=True)
class AppearanceSpace:
    """A projection of 128 descriptor values to D whitened values."""

    mean: Floats
    """(128,)."""
    projection: Floats
    """(128, D)."""
    mirror_signs: Floats
    """(D,) factors of ±1 that mirror an embedding."""
    inversion_signs: Floats
    """(D,) factors of ±1 that invert an embedding's contrast."""
    word_embeddings: Floats
    """(word_count, D) embeddings of the words' centres."""

    def embed_descriptors(self, descriptors: Floats) -> Floats:
        """Map (n, 128) descriptors to (n, D) embeddings of unit length."""
        return normalise_rows((descriptors - self.mean) @ self.projection)

    def find_part_words(self, templates: Floats) -> Ints:
        """Return the (m, 2, w) words nearest to (m, D) templates: unmirrored, then mirrored."""
        cosines = np.stack([templates, templates * self.mirror_signs]) @ self.word_embeddings.T
        count = min(WORDS_PER_PART, len(self.word_embeddings))
        words = np.argpartition(-cosines, count - 1, axis=2)[:, :, :count]
        return np.ascontiguousarray(words.swapaxes(0, 1), np.int32)


def normalise_rows(vectors: Floats) -> Floats:
    """Scale the non-zero rows of `vectors` to unit length, as float32."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return (vectors / np.maximum(lengths, 1e-12)[:, None]).astype(np.float32)


def fit_appearance_space(descriptors: Floats, word_centres: Floats) -> AppearanceSpace:
    """Learn the whitening from (n, 128) training descriptors, n ≥ 1, and embed `word_centres`."""
    mean = descriptors.mean(axis=0, dtype=np.float64)
    moments = (descriptors.T @ descriptors).astype(np.float64) / len(descriptors)
    for permutation in MIRROR_PERMUTATION, INVERSION_PERMUTATION:
        mean = (mean + mean[permutation]) / 2
        moments = (moments + moments[np.ix_(permutation, permutation)]) / 2
    covariance = moments - np.outer(mean, mean)

    # Distinct shifts separate the four symmetry classes, so that no eigenvector mixes two.
    identity = np.eye(SIFT_DIMENSION)
    mirror, inversion = identity[MIRROR_PERMUTATION], identity[INVERSION_PERMUTATION]
    axes = np.linalg.eigh(covariance + (np.trace(covariance) + 1) * (mirror + 2 * inversion))[1]
    variances = np.maximum(np.diag(axes.T @ covariance @ axes), 1e-12)
    order = np.argsort(-variances)[:EMBEDDING_DIMENSION]
    axes = axes[:, order]
    projection = axes / np.sqrt(variances[order] + SHRINKAGE * variances.mean())
    return AppearanceSpace(
        mean.astype(np.float32),
        projection.astype(np.float32),
        np.sign(np.diag(axes.T @ mirror @ axes)).astype(np.float32),
        np.sign(np.diag(axes.T @ inversion @ axes)).astype(np.float32),
        normalise_rows((word_centres - mean) @ projection),
    )
