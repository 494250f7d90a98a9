"""The matches of an encoder's constellations in one image, and the choice of typical ones."""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.constellations.model import Constellations
from vizbow.features.base import Features
from vizbow.inspection.budget import limit_keypoints
from vizbow.inspection.features import get_poses
from vizbow.pipeline.encoder import Encoder
from vizbow.vocabulary.codes import Codes
lazy from vizbow.constellations.matching import Matches, find_matches

_MIN_RELATIVE_WEIGHT = 0.15
_DISTANCE_SIGMA_OCTAVES = 0.35


class ImageMatches(NamedTuple):
    """The m matches of some constellations in an image."""

    pixels: Pixels
    features: Features
    matches: Matches

    def get_poses(self, rows: Ints) -> Floats:
        """Return the (rows, parts, 4) poses of matches, for the parts that all matches have."""
        parts = self.matches.parts
        return get_poses(self.features, parts[rows][:, (parts >= 0).all(axis=0)])

    def select_separated(self, max_count: int) -> Ints:
        """Return the rows of the strongest matches, with non-maximum suppression by anchor."""
        features, anchors = self.features, self.matches.parts[:, 0]
        x, y, weights = features.x[anchors], features.y[anchors], self.matches.weights.copy()
        min_distance = max(features.width, features.height) / 30
        min_weight = _MIN_RELATIVE_WEIGHT * weights.max(initial=0)
        rows: list[int] = []
        while len(rows) < max_count and weights.max(initial=0) > min_weight:
            rows.append(best := int(weights.argmax()))
            weights[np.hypot(x - x[best], y - y[best]) < min_distance] = 0
        return np.array(rows, int)


def get_constellations(encoder: Encoder) -> Constellations:
    """Return the encoder's constellations. Raise ValueError if it has none."""
    if encoder.constellations is None:
        raise ValueError("encoder.constellations is None.")
    return encoder.constellations


def find_bounded_matches(
    encoder: Encoder, features: Features, codes: Codes, indices: Ints | None = None
) -> Matches:
    """Match the constellations at `indices`, or all, under the encoder's `geometry` setting.

    The result's `constellations` index `indices`. See `limit_keypoints` for the bound.
    """
    constellations, geometry = get_constellations(encoder), encoder.stages.geometry
    if indices is not None:
        constellations = constellations.select(indices)
    constellations = limit_keypoints(constellations, features, codes, geometry)
    return find_matches(constellations, features, codes, geometry)


def select_typical_matches(image_indices: Ints, poses: Floats, weights: Floats) -> Ints:
    """Return one row for each image, best first: a strong match with the usual part distances.

    A constellation does not constrain distance, so chance matches occur at every distance, while
    those on the same object agree. The usual distances are those that most images support.

    Parameters
    ----------
    image_indices : (m,), ascending
    poses : (m, parts, 4)
    weights : (m,)
    """
    distances = np.linalg.norm(poses[:, 1:, :2] - poses[:, :1, :2], axis=2)
    octaves = np.log2(distances / poses[:, :1, 2])
    squared_differences = ((octaves[:, None] - octaves) ** 2).sum(axis=2)
    support = np.sqrt(weights) * np.exp(-squared_differences / (2 * _DISTANCE_SIGMA_OCTAVES**2))
    image_starts = np.unique(image_indices, return_index=True)[1]
    mode = np.maximum.reduceat(support, image_starts, axis=1).sum(axis=1).argmax()
    order = np.argsort(-support[mode], kind="stable")
    return order[np.sort(np.unique(image_indices[order], return_index=True)[1])]
