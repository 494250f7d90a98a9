"""The compiled kernels against plain NumPy formulas."""

import numpy as np
import pytest

from vizbow.constellations.objects import correspondences as lookup
from vizbow.constellations.objects import hough
from vizbow.constellations.objects import keypoints as indexing
from vizbow.constellations.objects.matching import match_parts
from vizbow.constellations.objects.parts import BACKGROUND_RATE
from vizbow.geometry.similarity import Similarity, propose_similarity


@pytest.fixture(scope="module")
def scene(generator):
    instances = [(0, Similarity(200, 200, 1.2, 2, mirrored=True))]
    return generator.create_scene(np.random.default_rng(6), instances)


@pytest.fixture(scope="module")
def image(scene, model):
    return indexing.index_keypoints(scene, model.get_space())


def test_keypoint_weights_equal_pairwise_formula(image):
    points, radii = image.poses[:, :2], image.poses[:, 2]
    is_near = (
        np.linalg.norm(points[:, None] - points, axis=2) < indexing.DENSITY_WINDOW * radii[:, None]
    )
    is_near &= np.abs(np.log(radii[:, None] / radii)) < np.log(indexing.DENSITY_SCALE_RATIO)
    excess = image.embeddings @ image.embeddings.T - indexing.REDUNDANCY_COSINE
    similarity = np.clip(2 * excess / (1 - indexing.REDUNDANCY_COSINE), 0, 1)
    expected = (is_near * similarity).sum(axis=1) ** -indexing.REDUNDANCY_EXPONENT
    np.testing.assert_allclose(image.weights, expected, rtol=1e-4)
    assert (
        np.ptp(image.log_densities - np.log(is_near.sum(axis=1) + indexing.DENSITY_PRIOR_COUNT))
        < 1e-5
    )


@pytest.mark.parametrize("mirrored", [False, True])
def test_lookup_equals_exhaustive_search(scene, image, model, mirrored):
    parts, signs = model.get_parts(0), model.space_mirror_signs
    excess = parts.templates * signs**mirrored @ image.embeddings.T - parts.min_cosines[:, None]
    shares_word = [
        np.isin(scene.words, words).any(axis=1) for words in parts.words[:, int(mirrored)]
    ]
    is_similar = (excess > 0) & shares_word
    burstiness = np.maximum(1, is_similar.sum(axis=1) / (BACKGROUND_RATE * len(image.poses) + 5))
    log_ratios = np.minimum(parts.slopes[:, None] * excess, lookup.MAX_APPEARANCE_GAIN)
    log_ratios += (parts.compute_log_priors() - np.log(burstiness))[:, None] - image.log_densities
    expected = {}
    for part, keypoint in np.argwhere(is_similar & (log_ratios > lookup.MIN_LOG_RATIO)):
        t = propose_similarity(parts.poses[part], image.poses[keypoint], mirrored)
        if 0 <= t.x < 400 and 0 <= t.y < 400 and lookup.MIN_OBJECT_SIZE < t.scale < 800:
            expected[part, keypoint] = (
                t.x,
                t.y,
                np.log(t.scale),
                t.angle,
                log_ratios[part, keypoint],
            )

    pairs = lookup.find_correspondences(parts, image, mirrored, signs)
    keys = list(zip(pairs.part_indices, pairs.keypoint_indices, strict=True))
    assert len(keys) > 10
    assert sorted(keys) == list(expected)
    actual = np.column_stack([pairs.votes.T, pairs.log_ratios])
    np.testing.assert_allclose(actual, [expected[key] for key in keys], atol=1e-3)


def test_first_peak_is_maximum_of_linear_kernel_density():
    rng = np.random.default_rng(7)
    lowest = np.log(lookup.MIN_OBJECT_SIZE)
    votes = rng.uniform([0, 0, lowest, 0], [60, 60, lowest + 1, 2 * np.pi], (300, 4))
    weights = rng.uniform(1, 2, 300).astype(np.float32)
    level, row, column, angle = np.indices((4, 8, 8, hough.ANGLE_BIN_COUNT)).reshape(4, -1, 1)
    log_scale, angle = lowest + level * hough.LOG_SCALE_STEP, angle * hough.ANGLE_STEP
    step = hough.POSITION_STEP * np.exp(log_scale)
    distances = [
        votes[:, 0] / step - column,
        votes[:, 1] / step - row,
        (votes[:, 2] - log_scale) / hough.LOG_SCALE_STEP,
        np.angle(np.exp(1j * (votes[:, 3] - angle))) / hough.ANGLE_STEP,
    ]
    densities = np.maximum(1 - np.abs(distances), 0).prod(axis=0) @ weights
    expected = np.hstack([column * step, row * step, log_scale, angle])[densities.argmax()]
    peaks = hough.find_peaks(votes.T.astype(np.float32, order="C"), weights, 60, 60, 3)
    np.testing.assert_allclose(peaks[0], expected, atol=1e-6)


def test_evidence_equals_weighted_log_likelihood_ratio(image, model):
    parts, signs = model.get_parts(0), model.space_mirror_signs
    best = match_parts(parts, image, signs)[0]
    pairs = lookup.find_correspondences(parts, image, True, signs)
    log_ratios = np.zeros((len(parts), len(image.poses)))
    log_ratios[pairs.part_indices, pairs.keypoint_indices] = pairs.log_ratios
    rows, columns = best.part_indices, best.keypoint_indices
    predicted, observed = best.transform.transform_poses(parts.poses[rows]), image.poses[columns]
    errors = np.column_stack(
        [
            np.hypot(*(observed - predicted)[:, :2].T) / best.transform.scale,
            np.log(observed[:, 2] / predicted[:, 2]),
            np.angle(np.exp(1j * (observed - predicted)[:, 3])),
        ]
    )
    expected = log_ratios[rows, columns] - ((errors / parts.deviations[rows]) ** 2).sum(axis=1) / 2
    expected *= parts.weights[rows] * image.weights[columns]
    np.testing.assert_allclose(best.evidence, expected, atol=1e-3)
    assert len(set(rows)) == len(set(columns)) == len(rows) > 20
