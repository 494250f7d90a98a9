import cv2
import numpy as np
import pytest
from skimage.segmentation import felzenszwalb

from tests.support.angles import compute_error_degrees
from vizbow.features.colour_histogram import compute_colour_weights
from vizbow.features.region_statistics import compute_region_statistics
from vizbow.features.regions import RegionPairs
from vizbow.features.segmentation import BLUR_SIGMA, COST_RESOLUTION, segment_image


def iterate_boundary_pixels(labels):
    """Yield every pair of 4-adjacent pixels in different regions."""
    for pixel in np.ndindex(labels.shape):
        for neighbour in [(pixel[0] + 1, pixel[1]), (pixel[0], pixel[1] + 1)]:
            is_inside = neighbour[0] < labels.shape[0] and neighbour[1] < labels.shape[1]
            if is_inside and labels[pixel] != labels[neighbour]:
                yield pixel, neighbour


def compute_reference_segmentation(image, scale, min_size):
    blurred = cv2.GaussianBlur(np.float32(image), (0, 0), BLUR_SIGMA, borderType=cv2.BORDER_REFLECT)
    height, width = image.shape[:2]
    edges = [
        (
            int(np.linalg.norm(blurred[y, x] - blurred[y + dy, x + dx]) * COST_RESOLUTION),
            (y, x),
            (y + dy, x + dx),
        )
        for dy, dx in [(0, 1), (1, 0), (1, 1), (1, -1)]
        for y, x in np.ndindex(height, width)
        if y + dy < height and 0 <= x + dx < width
    ]
    edges.sort(key=lambda edge: edge[0])
    labels, max_costs = np.arange(height * width).reshape(height, width), {}
    for is_second_pass in (False, True):
        for cost, a, b in edges:
            sizes = {region: (labels == region).sum() for region in (labels[a], labels[b])}
            threshold = min(
                max_costs.get(region, 0) + scale * COST_RESOLUTION / size
                for region, size in sizes.items()
            )
            should_merge = min(sizes.values()) < min_size if is_second_pass else cost < threshold
            if len(sizes) == 2 and should_merge:
                labels[labels == max(sizes)] = min(sizes)
                max_costs[min(sizes)] = cost
    return np.unique(labels, return_inverse=True)[1]


def test_segmentation_matches_reference_algorithm(photo):
    image, scales = photo[60:90, 100:140], [(25, 10), (100, 40)]
    for labels, parameters in zip(segment_image(image, scales), scales, strict=True):
        assert labels.max() > 5
        np.testing.assert_array_equal(labels, compute_reference_segmentation(image, *parameters))


def test_region_counts_match_scikit_image(photo):
    scales = [(25, 40), (300, 5)]
    for labels, (scale, min_size) in zip(segment_image(photo, scales), scales, strict=True):
        expected = felzenszwalb(photo, scale, BLUR_SIGMA, min_size)
        assert labels.max() == pytest.approx(expected.max(), rel=0.1)


def test_statistics_match_reference_loop():
    rng = np.random.default_rng(0)
    # Disconnected regions have far more adjacent pairs than a planar map can.
    labels = rng.integers(0, 25, (20, 30), np.int32)
    votes = rng.random((20, 30, 24), np.float32)
    actual = compute_region_statistics(labels, votes)

    for region in range(25):
        y, x = np.add(np.nonzero(labels == region), 0.5)
        moments = [len(x), x.sum(), y.sum(), x @ x, x @ y, y @ y]
        np.testing.assert_allclose(actual.moments[region], moments)
        np.testing.assert_allclose(actual.gradients[region], votes[labels == region].mean(0), 1e-5)
    boundaries = {}
    for a, b in iterate_boundary_pixels(labels):
        boundaries.setdefault(frozenset((labels[a], labels[b])), []).extend([votes[a], votes[b]])
    assert len(actual.pairs) == len(boundaries)
    expected = [np.mean(boundaries[frozenset(pair)], axis=0) for pair in actual.pairs]
    np.testing.assert_allclose(actual.boundary_gradients, expected, 1e-5)


def test_two_halves_give_one_pair_per_scale():
    image = np.zeros((16, 16, 3), np.uint8)
    image[:8], image[8:] = (20, 20, 140), (250, 240, 20)
    features = RegionPairs().extract_features(image, angles=True)
    assert len(features) == 3  # the coarsest scale's minimum size exceeds half of this image
    np.testing.assert_allclose([features.x, features.y], 8, atol=1)
    assert compute_error_degrees(features.angle, np.pi / 2).max() < 1
    expected_colours = compute_colour_weights(image[[0, -1], 0]).mean(axis=0)
    np.testing.assert_allclose(features.colours[-1], expected_colours, atol=0.1)
    lighter_to_darker = features.descriptors[:, -2:]
    assert (lighter_to_darker[:, 1] < 0).all() and not lighter_to_darker[:, 0].any()


def test_segmentation_pairs_correspond_to_features(photo):
    features, midpoints = RegionPairs().extract_features(photo), []
    for labels, pairs in RegionPairs().compute_segmentations(photo):
        centroids = [np.argwhere(labels == i).mean(axis=0) + 0.5 for i in range(labels.max() + 1)]
        midpoints.append(np.array(centroids)[pairs].mean(axis=1))
    actual = np.column_stack([features.y, features.x])
    np.testing.assert_allclose(actual, np.vstack(midpoints), atol=1e-3)


def test_features_scale_with_image(photo):
    small, large = (RegionPairs().extract_features(photo.repeat(n, 0).repeat(n, 1)) for n in (2, 4))
    assert 1000 < len(small) < 4000
    assert len(large) == pytest.approx(len(small), rel=0.05)
    for name in ("x", "y", "radius"):
        ratio = getattr(large, name).mean() / getattr(small, name).mean()
        assert ratio == pytest.approx(2, rel=0.05)
