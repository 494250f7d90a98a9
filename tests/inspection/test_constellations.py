import numpy as np
import pytest

from tests.support.inspection import create_catalogue
from vizbow.pipeline.trace import trace_image


def sum_match_weights(catalogue, pixels):
    count = len(catalogue.constellations)
    matches = catalogue.match_pixels(pixels, np.arange(count)).matches
    return np.bincount(matches.constellations, matches.weights, count)


@pytest.mark.parametrize("geometry", [True, False])
def test_matches_sum_to_the_histogram_under_the_geometry_setting(geometry):
    catalogue = create_catalogue(geometry=geometry)
    trace = trace_image(catalogue.encoder, catalogue.find_instances(0)[0].item)
    expected = trace.pooled_histogram[catalogue.encoder.word_bin_count :] * len(trace.features)
    np.testing.assert_allclose(sum_match_weights(catalogue, trace.pixels), expected, rtol=1e-3)


def test_instances_depend_on_the_geometry_setting():
    constrained, unconstrained = (
        create_catalogue(geometry=g).find_instances(0) for g in (True, False)
    )
    assert [i.poses.tolist() for i in constrained] != [i.poses.tolist() for i in unconstrained]
