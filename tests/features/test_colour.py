import numpy as np
import pytest

from tests.support.angles import create_ramp
from vizbow.features.cell_moments import DEVIATION_GAINS, MEAN_GAINS
from vizbow.features.colour_histogram import compute_colour_weights, compute_patch_colours
from vizbow.features.colour_spaces import render_opponent_channels
from vizbow.features.colour_statistics import ColourStatistics


def compute_statistics(image, **settings):
    return ColourStatistics(**settings).extract_features(image).descriptors


def test_statistics_match_pixels_of_each_cell(photo):
    features = ColourStatistics().extract_features(photo)
    red, green, blue = np.moveaxis(photo - 127.5, 2, 0)
    opponent = np.dstack(
        [(red - green) / 2**0.5, (red + green - 2 * blue) / 6**0.5, (red + green + blue) / 3**0.5]
    )
    padded = np.pad(opponent, ((1, 1), (1, 1), (0, 0)), "edge")
    is_interior = (features.radius == 16) & (features.x < 220) & (features.y < 140)
    for index in np.flatnonzero(is_interior)[::17]:
        top, left = int(features.y[index]) - 16, int(features.x[index]) - 16
        # Level pixels straddle the cell boundaries, so the reference averages shifted patches.
        shifted = [padded[top + i :, left + j :][:32, :32] for i in (0, 2) for j in (0, 2)]
        cells = np.reshape(shifted, (4, 4, 8, 4, 8, 3))
        means, deviations = cells.mean(axis=(0, 2, 4)), cells.std(axis=(0, 2, 4))
        expected = np.stack([means * MEAN_GAINS, deviations * DEVIATION_GAINS], axis=-1)
        np.testing.assert_allclose(features.descriptors[index], expected.ravel(), atol=2e-3)


def test_statistics_preserve_brightness_and_have_norms_near_one(photo):
    darker, lighter = (np.full((32, 32, 3), value, np.uint8) for value in (170, 250))
    assert np.linalg.norm(compute_statistics(lighter) - compute_statistics(darker)) > 0.5
    assert 0.6 < np.linalg.norm(compute_statistics(photo), axis=1).mean() < 1.6


def test_oriented_statistics_are_rotation_invariant():
    expected, *rotated = (
        compute_statistics(create_ramp(degrees), rotation_normalised=True)[-1]
        for degrees in (0, 70, 200)
    )
    assert np.ptp(expected) > 0.2
    np.testing.assert_allclose(rotated, [expected, expected], atol=0.03)


def test_known_colours_fall_in_expected_bins():
    colours = np.array([(0, 0, 0), (255, 255, 255), (255, 0, 128), (255, 255, 0), (0, 0, 255)])
    black, white, red, yellow, blue = compute_colour_weights(colours).reshape(-1, 2, 2, 5)
    assert black[0, :, 2] == pytest.approx([0.5, 0.5])
    assert white[1, :, 2] == pytest.approx([0.5, 0.5], abs=0.01)
    assert (red[:, 1].sum(), yellow[..., 4].sum(), blue[..., 0].sum()) == pytest.approx((1, 1, 1))


def test_patch_histogram_approximates_mean_over_all_pixels(photo):
    patches = np.array([[40, 120, 200], [30, 80, 120], [4, 16, 32]], np.float32)
    histograms = compute_patch_colours(photo, *patches)
    for histogram, (x, y, radius) in zip(histograms, patches.T.astype(int), strict=True):
        pixels = photo[y - radius : y + radius, x - radius : x + radius].reshape(-1, 3)
        assert histogram == pytest.approx(compute_colour_weights(pixels).mean(axis=0), abs=0.03)


def test_rendered_opponent_channels_sum_to_image(photo):
    image = photo // 2  # avoids clipping
    total = np.sum(render_opponent_channels(image), axis=0, dtype=int) - 256
    np.testing.assert_allclose(total, image, atol=1.5)
