"""Detections as a feature vector for a classifier, and its attribution to keypoints."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats
from vizbow.constellations.objects.detection import Detection


def encode_detections(
    detections: Sequence[Detection], class_count: int, chance_score: float = 0
) -> Floats:
    """Return (class_count,) non-negative values that sum to at most 1.

    They are a softmax of each class's best score, against a further `chance_score`. The softmax
    saturates, so a training image, which matches parts learned from itself, gets nearly the same
    vector as a clearly detected unseen image.
    """
    logits = np.full(class_count + 1, -np.inf)
    logits[-1] = chance_score
    for class_index, detection in select_best_detections(detections).items():
        logits[class_index] = detection.score
    values = np.exp(logits - logits.max())
    return (values[:-1] / values.sum()).astype(np.float32)


def compute_keypoint_shares(
    detections: Sequence[Detection], class_count: int, keypoint_count: int
) -> Floats:
    """Return (keypoint_count, class_count) fractions of each class's best detection's evidence.

    A column sums to 1, or to 0 for a class without matched parts.
    """
    shares = np.zeros((keypoint_count, class_count), np.float32)
    for class_index, detection in select_best_detections(detections).items():
        fractions = detection.evidence / detection.evidence.sum()
        shares[detection.keypoint_indices, class_index] = fractions
    return shares


def select_best_detections(detections: Sequence[Detection]) -> dict[int, Detection]:
    """Map each class index to its best detection with matched parts."""
    ascending = sorted(detections, key=lambda detection: detection.score)
    return {d.class_index: d for d in ascending if len(d.evidence)}
