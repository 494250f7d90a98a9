"""Candidate pairs of a part and a keypoint, found through the word index."""

from typing import NamedTuple

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.constellations.objects.keypoints import IndexedKeypoints, compute_cosine
from vizbow.constellations.objects.parts import BACKGROUND_RATE, Parts
from vizbow.geometry.similarity import MIRROR, Complexes, to_complex
from vizbow.runtime.jit import kernel, nonallocating_kernel

MIN_OBJECT_SIZE = 48
"""In pixels per unit of the object's frame."""
MAX_OBJECT_SIZE_RATIO = 2.0
"""In units of the image's longer side."""
MAX_APPEARANCE_GAIN = 6.0
MIN_LOG_RATIO = 1.0


class Correspondences(NamedTuple):
    """c pairs, each with the transform that it proposes."""

    part_indices: Ints
    keypoint_indices: Ints
    log_ratios: Floats
    """(c,) log-likelihood ratios at zero geometric error."""
    votes: Floats
    """(4, c) the object's centre x and y, log scale, and angle in [0, 2π)."""
    weights: Floats
    """(c,) the part's weight times the keypoint's."""


def get_part_poses(parts: Parts, mirrored: bool) -> Floats:
    """Return the (m, 4) poses of `parts`, mirrored if requested."""
    return MIRROR.transform_poses(parts.poses) if mirrored else parts.poses


def find_correspondences(
    parts: Parts,
    image: IndexedKeypoints,
    mirrored: bool,
    mirror_signs: Floats,
    max_scale: float = np.inf,
) -> Correspondences:
    """Find the pairs that share a word, are similar, and propose a centre inside the image.

    `max_scale` bounds the proposed pixels per unit of the object's frame.
    """
    poses = get_part_poses(parts, mirrored)
    part_indices, keypoint_indices, log_ratios, votes = _look_up_parts(
        np.ascontiguousarray(parts.words[:, int(mirrored)]),
        parts.templates * mirror_signs if mirrored else parts.templates,
        parts.min_cosines,
        parts.slopes,
        parts.compute_log_priors(),
        poses,
        to_complex(poses),
        image.index.offsets,
        image.index.entries,
        image.embeddings,
        image.log_densities,
        image.poses,
        image.width,
        image.height,
        float(min(max_scale, MAX_OBJECT_SIZE_RATIO * max(image.width, image.height))),
    )
    weights = parts.weights[part_indices] * image.weights[keypoint_indices]
    return Correspondences(part_indices, keypoint_indices, log_ratios, votes, weights)


@nonallocating_kernel
def _collect_candidates(
    words: Ints, part: int, offsets: Ints, entries: Ints, last_part: Ints, candidates: Ints
) -> int:
    """Store the distinct keypoints of a part's words in `candidates`, and return their count."""
    count = 0
    for column in range(words.shape[1]):
        word = words[part, column]
        for posting in range(offsets[word], offsets[word + 1]):
            keypoint = entries[posting]
            # Branchless, since the outcome is unpredictable.
            candidates[count] = keypoint
            count += last_part[keypoint] != part
            last_part[keypoint] = part
    return count


@kernel
def _look_up_parts(
    words: Ints,
    templates: Floats,
    min_cosines: Floats,
    slopes: Floats,
    log_priors: Floats,
    part_poses: Floats,
    part_points: Complexes,
    offsets: Ints,
    entries: Ints,
    embeddings: Floats,
    log_densities: Floats,
    poses: Floats,
    width: int,
    height: int,
    max_scale: float,
) -> tuple[Ints, Ints, Floats, Floats]:
    capacity = 0
    for word in words.ravel():
        capacity += offsets[word + 1] - offsets[word]
    part_indices, keypoint_indices = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    log_ratios, votes = np.empty(capacity, np.float32), np.empty((capacity, 4), np.float32)
    axes = poses[:, 2] * np.exp(1j * poses[:, 3])
    log_radii = np.log(poses[:, 2])
    min_log_scale = np.log(MIN_OBJECT_SIZE)
    max_log_scale = np.log(max_scale)
    last_part = np.full(len(poses), -1, np.int32)
    candidates, cosines = np.empty(len(poses) + 1, np.int32), np.empty(len(poses) + 1, np.float32)
    count = 0
    for part in range(len(words)):
        candidate_count = _collect_candidates(words, part, offsets, entries, last_part, candidates)
        similar_count = 0
        for candidate in range(candidate_count):
            cosines[candidate] = compute_cosine(templates, part, embeddings, candidates[candidate])
        for candidate in range(candidate_count):
            cosine = cosines[candidate]
            candidates[similar_count], cosines[similar_count] = candidates[candidate], cosine
            similar_count += cosine > min_cosines[part]

        # A pattern that is more frequent in this image than in training is weaker evidence.
        burstiness = np.log(max(1.0, similar_count / (BACKGROUND_RATE * len(poses) + 5)))
        radius, angle = part_poses[part, 2], part_poses[part, 3]
        lever, log_radius = part_points[part] * np.exp(-1j * angle) / radius, np.log(radius)
        for candidate in range(similar_count):
            keypoint = candidates[candidate]
            gain = min(slopes[part] * (cosines[candidate] - min_cosines[part]), MAX_APPEARANCE_GAIN)
            log_ratio = log_priors[part] + gain - log_densities[keypoint] - burstiness
            if log_ratio <= MIN_LOG_RATIO:
                continue
            shift = axes[keypoint] * lever
            x, y = poses[keypoint, 0] - shift.real, poses[keypoint, 1] - shift.imag
            log_scale = log_radii[keypoint] - log_radius
            rotation = poses[keypoint, 3] - angle
            part_indices[count], keypoint_indices[count] = part, keypoint
            log_ratios[count] = log_ratio
            votes[count, 0], votes[count, 1], votes[count, 2] = x, y, log_scale
            votes[count, 3] = rotation + 2 * np.pi * (rotation < 0)
            count += (
                (log_scale > min_log_scale)
                & (log_scale < max_log_scale)
                & (min(x, y) >= 0)
                & (x < width)
                & (y < height)
            )
    return (
        part_indices[:count],
        keypoint_indices[:count],
        log_ratios[:count],
        votes[:count].T.copy(),
    )
