"""Estimation of parts: clusters of keypoints that agree in pose and appearance across instances."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Bools, Floats, Ints
from vizbow.constellations.objects.appearance import AppearanceSpace, normalise_rows
from vizbow.constellations.objects.keypoints import IndexedKeypoints, compute_cosine
from vizbow.constellations.objects.parts import Parts, create_parts
from vizbow.geometry.similarity import Similarity, wrap_angle
from vizbow.retrieval.word_index import build_word_index
from vizbow.runtime.jit import kernel

FRAME_EXTENT = 0.75
"""Keypoints farther from the object's centre along either axis cannot become parts."""
MIN_RADIUS = 0.022
POSITION_DEVIATION = 0.018
POSITION_DEVIATION_PER_RADIUS = 0.07
LOG_RADIUS_DEVIATION = 0.2
ANGLE_DEVIATION = 0.25
DEVIATION_PRIOR_COUNT = 4
DEVIATION_INFLATION = 1.25
"""Members are selected for being close, so their residuals understate those of unseen images."""
MAX_SQUARED_DISTANCE = 14
MIN_COSINE = 0.3
COSINE_SLOPE = 10.0
_GRID_SIDE = 24
_ANGLE_BIN_COUNT = 8
_MIN_AFFINITY = 1.0


def estimate_parts(
    images: Sequence[IndexedKeypoints],
    transforms: Sequence[Similarity],
    max_count: int,
    space: AppearanceSpace,
    background: Floats,
) -> Parts:
    """Estimate at most `max_count` parts from aligned instances, strongest first.

    Parameters
    ----------
    images : one or more images; a single image yields its largest keypoints
    transforms : for each image, the transform from the object's frame to its pixels
    background : (n, D) embeddings sampled from all training images
    """
    poses, embeddings, log_densities, owners = _pool_keypoints(images, transforms, space)
    bins = np.floor(_locate_in_grid(poses[:, :2])).astype(np.int64)
    angle_bins = (poses[:, 3] * (_ANGLE_BIN_COUNT / (2 * np.pi))).astype(int) % _ANGLE_BIN_COUNT
    cells = (angle_bins * _GRID_SIDE + bins[:, 1]) * _GRID_SIDE + bins[:, 0]
    grid = build_word_index(cells, _ANGLE_BIN_COUNT * _GRID_SIDE**2)
    order = grid.entries
    poses, embeddings = poses[order], embeddings[order]
    poses[:, 2] = np.log(poses[:, 2])
    pool = poses, embeddings, log_densities[order], owners[order], grid.offsets
    centres, members, affinities = _cluster_keypoints(pool, len(images), max_count)

    is_member = members >= 0
    counts = is_member.sum(axis=1)
    residuals = poses[members] - centres[:, None]
    residuals[..., 3] = (residuals[..., 3] + np.pi) % (2 * np.pi) - np.pi
    squares = np.einsum("pi,pij->pj", is_member, residuals**2)
    squares = np.column_stack([squares[:, :2].mean(axis=1), squares[:, 2:]])
    centres[:, 2] = np.exp(centres[:, 2])
    priors = np.empty_like(squares)
    priors[:, 0] = POSITION_DEVIATION + POSITION_DEVIATION_PER_RADIUS * centres[:, 2]
    priors[:, 1:] = LOG_RADIUS_DEVIATION, ANGLE_DEVIATION
    degrees_of_freedom = (counts - 1 + DEVIATION_PRIOR_COUNT)[:, None]
    deviations = np.sqrt((squares + DEVIATION_PRIOR_COUNT * priors**2) / degrees_of_freedom)
    # The first member is certain to exist, so it is weak evidence of support.
    supports = (counts - 0.7) / (len(images) + 1)
    templates = normalise_rows(np.einsum("pi,pij->pj", is_member, embeddings[members]))
    return create_parts(
        centres,
        (deviations * DEVIATION_INFLATION).astype(np.float32),
        supports.astype(np.float32),
        templates,
        affinities / np.float32(len(images)),
        space,
        background,
    ).select_rows(np.argsort(-affinities, kind="stable"))


def _pool_keypoints(
    images: Sequence[IndexedKeypoints], transforms: Sequence[Similarity], space: AppearanceSpace
) -> list[NDArray[Any]]:
    """Return poses in the object's frame, embeddings, log densities and image indices."""
    columns = []
    for owner, (image, transform) in enumerate(zip(images, transforms, strict=True)):
        poses = transform.invert().transform_poses(image.poses)
        kept = (np.abs(poses[:, :2]).max(axis=1) < FRAME_EXTENT) & (poses[:, 2] > MIN_RADIUS)
        embeddings = image.embeddings[kept]
        if transform.mirrored:
            embeddings *= space.mirror_signs
        owners = np.full(len(embeddings), owner)
        columns.append((poses[kept], embeddings, image.log_densities[kept], owners))
    return [np.concatenate(column) for column in zip(*columns, strict=True)]


@kernel
def _locate_in_grid(coordinates: Floats) -> Floats:
    scaled = (coordinates + FRAME_EXTENT) * (_GRID_SIDE / (2 * FRAME_EXTENT))
    return np.minimum(np.maximum(scaled, 0), _GRID_SIDE - 1)


type _Pool = tuple[Floats, Floats, Floats, Ints, Ints]
"""Poses with log radii, embeddings, log densities, image indices, and the grid's CSR offsets."""


@kernel
def _find_members(
    pool: _Pool, centre: Floats, template: Floats, claimed: Bools, members: Ints, scores: Floats
) -> None:
    """Store each image's best unclaimed keypoint for a part, and its log-likelihood ratio."""
    poses, embeddings, log_densities, owners, offsets = pool
    members[:] = -1
    scores[:] = 0
    x, y, log_radius, angle = centre[0], centre[1], centre[2], centre[3]
    radius = np.exp(log_radius)
    deviation = POSITION_DEVIATION + POSITION_DEVIATION_PER_RADIUS * radius
    volume = 2 * np.pi * deviation**2 * LOG_RADIUS_DEVIATION * ANGLE_DEVIATION
    log_prior = min(np.log(radius**2 / volume), 2.5) - 1
    reach = 2.8 * deviation
    left, right = int(_locate_in_grid(x - reach)), int(_locate_in_grid(x + reach))
    top, bottom = int(_locate_in_grid(y - reach)), int(_locate_in_grid(y + reach))
    own_bin = int(np.floor(angle * (_ANGLE_BIN_COUNT / (2 * np.pi))))
    for angle_bin in range(own_bin - 1, own_bin + 2):
        for row in range(top, bottom + 1):
            cell = ((angle_bin % _ANGLE_BIN_COUNT) * _GRID_SIDE + row) * _GRID_SIDE
            for other in range(offsets[cell + left], offsets[cell + right + 1]):
                distance = ((poses[other, 0] - x) ** 2 + (poses[other, 1] - y) ** 2) / deviation**2
                distance += ((poses[other, 2] - log_radius) / LOG_RADIUS_DEVIATION) ** 2
                distance += (wrap_angle(poses[other, 3] - angle) / ANGLE_DEVIATION) ** 2
                if distance > MAX_SQUARED_DISTANCE or claimed[other]:
                    continue
                cosine = compute_cosine(template, 0, embeddings, other)
                score = COSINE_SLOPE * (cosine - MIN_COSINE) - distance / 2
                score += log_prior - log_densities[other]
                if cosine > MIN_COSINE and score > scores[owners[other]]:
                    scores[owners[other]], members[owners[other]] = score, other


@kernel
def _average_members(pool: _Pool, members: Ints, centre: Floats, template: Floats) -> None:
    """Move `centre` and `template` to the mean of `members`, in place."""
    poses, embeddings = pool[0], pool[1]
    shift, count = np.zeros(4), 0
    template[:] = 0
    for member in members:
        if member >= 0:
            count += 1
            for column in range(3):
                shift[column] += poses[member, column] - centre[column]
            shift[3] += wrap_angle(poses[member, 3] - centre[3])
            for column in range(template.shape[1]):
                template[0, column] += embeddings[member, column]
    centre += shift / count
    centre[3] %= 2 * np.pi
    template /= np.float32(np.sqrt(compute_cosine(template, 0, template, 0)) + 1e-12)


@kernel
def _cluster_keypoints(
    pool: _Pool, image_count: int, max_count: int
) -> tuple[Floats, Ints, Floats]:
    """Grow clusters greedily, from the keypoints with the highest affinity to other images.

    Returns (m, 4) centres, (m, image_count) members or −1, and (m,) summed member scores.
    """
    poses, embeddings, _, owners, _ = pool
    claimed = np.zeros(len(poses), np.bool_)
    members = np.empty((max_count + 1, image_count), np.int64)
    scores = np.empty(image_count, np.float32)
    affinities = np.empty(len(poses))
    for index in range(len(poses)):
        _find_members(
            pool, poses[index], embeddings[index : index + 1], claimed, members[0], scores
        )
        scores[owners[index]] = 0
        affinities[index] = scores.sum() + np.exp(poses[index, 2])

    centres = np.empty((max_count, 4), np.float32)
    totals = np.empty(max_count, np.float32)
    count = 0
    for seed in np.argsort(-affinities, kind="mergesort"):
        if count == max_count or (image_count > 2 and affinities[seed] < _MIN_AFFINITY):
            break
        if claimed[seed]:
            continue
        centres[count] = poses[seed]
        template = embeddings[seed : seed + 1].copy()
        for iteration in range(2):
            _find_members(pool, centres[count], template, claimed, members[count], scores)
            if iteration == 0 or members[count].max() < 0:
                members[count, owners[seed]] = seed
                # Most of the affinity may have gone to clusters that claimed the neighbours.
                remaining = scores.sum() - scores[owners[seed]] + 1
            _average_members(pool, members[count], centres[count], template)
        if remaining < 0.4 * affinities[seed]:
            continue
        for member in members[count]:
            if member >= 0:
                claimed[member] = True
        totals[count] = scores.sum() - 0.9 * scores.max()
        count += 1
    return centres[:count], members[:count], totals[:count]
