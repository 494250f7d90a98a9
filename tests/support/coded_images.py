"""Synthetic coded images, and brute-force implementations of the constellation definitions."""

import math
from itertools import permutations

import numpy as np

from vizbow.constellations.model import Constellations
from vizbow.features.base import Features
from vizbow.vocabulary.codes import Codes


def create_image(keypoints, words, weights=None):
    """Return (features, codes) from rows of x, y, radius and angle, and each row's words."""
    x, y, radius, angle = np.array(keypoints, np.float32).reshape(-1, 4).T.copy()
    words = np.array(words, np.uint16).reshape(len(x), -1 if len(x) else 1)
    weights = np.ones(words.shape) if weights is None else weights
    features = Features(np.empty((len(x), 0), np.float32), x, y, radius, 100, 100, angle)
    starts = np.arange(len(x) + 1) * words.shape[1]
    return features, Codes(starts, words.ravel(), np.ravel(weights).astype(np.float32))


def create_random_keypoints(rng, count):
    positions = rng.uniform(0, 100, (count, 2))
    return np.column_stack(
        [positions, 2 ** rng.uniform(1, 3, count), rng.uniform(0, 2 * math.pi, count)]
    )


def create_random_image(seed, feature_count=14, word_count=5, code_length=3):
    """Return an image with soft codes, a duplicate position, and out-of-range scale ratios."""
    rng = np.random.default_rng(seed)
    keypoints = create_random_keypoints(rng, feature_count)
    keypoints[1, :2] = keypoints[0, :2]
    keypoints[2:4, 2] = 0.3, 90
    words = [rng.permutation(word_count)[:code_length] for _ in range(feature_count)]
    return create_image(keypoints, words, rng.dirichlet(np.ones(code_length), feature_count))


def create_scene(rng, groups, clutter_count=6):
    """Return clutter plus groups of (word, x, y, angle), each under a random similarity."""
    keypoints = list(create_random_keypoints(rng, clutter_count))
    words = list(rng.integers(8, 12, clutter_count))
    for group in groups:
        rotation, scale = rng.uniform(0, 2 * math.pi), rng.uniform(0.7, 1.4)
        centre = complex(*rng.uniform(0, 300, 2))
        for word, x, y, angle in group:
            position = centre + complex(x, y) * scale * np.exp(1j * rotation)
            keypoints.append(
                (position.real, position.imag, 4 * scale, (angle + rotation) % (2 * math.pi))
            )
            words.append(word)
    return create_image(keypoints, words)


def create_constellations(words, cells, max_keypoints=400):
    """Return one class's constellations from (m, 3) words and (m, 2) cells."""
    words, cells, count = np.array(words, np.int32), np.array(cells, np.int32), len(words)
    classes, occurrence = np.zeros(count, int), np.zeros((count, 1), np.float32)
    return Constellations(words, cells, classes, np.arange(count), occurrence, max_keypoints)


def compute_reference_cell_weight(features, anchor, part, cell):
    dx, dy = features.x[part] - features.x[anchor], features.y[part] - features.y[anchor]
    octaves = math.log2(features.radius[part] / features.radius[anchor])
    weight = max(0, 1 - abs(octaves + 3 - cell % 8))
    angles = features.angle[part], math.atan2(dy, dx)
    for angle, centre in zip(angles, (cell // 64, cell // 8 % 8), strict=True):
        offset = math.remainder(math.degrees(angle - features.angle[anchor]) - 45 * centre, 360)
        weight *= max(0, 1 - abs(offset) / 45)
    return weight


def search_exhaustively(words, cells, features, codes, geometry=True):
    """Return {feature indices: weight} for one constellation, over all assignments of features."""
    words, votes = [word for word in words if word >= 0], codes.to_dense(16).tolist()
    matches = {}
    for parts in permutations(range(len(features)), len(words)):
        weight = math.prod(votes[part][word] for part, word in zip(parts, words, strict=True))
        if not weight or len({(features.x[i], features.y[i]) for i in parts}) < len(parts):
            continue
        if geometry:
            for part, cell in zip(parts[1:], cells, strict=False):
                weight *= compute_reference_cell_weight(features, parts[0], part, cell)
        if weight:
            matches[parts] = weight / words.count(words[0])
    return matches
