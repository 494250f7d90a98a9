import numpy as np
import pytest

from tests.support.inspection import trace_training_image
from vizbow.inspection.histograms import compare_histograms, compute_scaled_distance


def test_scaled_distance_is_in_the_unit_interval_and_ignores_repeated_levels():
    a, b, c = np.array([[1, 1, 0], [0, 0, 5], [1, 0, 1]], np.float32)
    pairs = (a, 3 * a), (a, b), (a, c), (np.tile(a, 3), np.tile(c, 3))
    distances = [compute_scaled_distance(*pair, "chi2") for pair in pairs]
    assert distances == pytest.approx([0, 1, 0.5, 0.5], abs=1e-4)


def test_links_of_each_bin_sum_to_its_value():
    trace = trace_training_image(coding="hard", pyramids="x,y:1,2;angle:3")
    links = compare_histograms({"This image": trace}, word=0)[0].links
    totals = np.bincount(links.bins, links.weights, len(trace.histogram))
    np.testing.assert_allclose(totals / len(trace.features), trace.histogram, atol=1e-6)
