import math

import numpy as np

from tests.support.experiments import prepare_small_experiment
from vizbow.data.transforms import warp_and_occlude
from vizbow.inspection.constellations import ConstellationCatalogue, select_typical_matches
from vizbow.pipeline.channel import fit_encoder


def test_matches_are_invariant_to_rotation_but_not_to_mirroring():
    settings = {"words": 24, "max_side": 160, "constellations": 20}
    experiment = prepare_small_experiment("samples", "constellations", **settings)
    training = experiment.training_set
    catalogue = ConstellationCatalogue(fit_encoder(training, experiment.setup.recipe), training)
    first_index = catalogue.get_class_indices("monuments")[0]
    pixels = catalogue.read_pixels(catalogue.find_instances(first_index)[0].item)
    indices = np.arange(len(catalogue.constellations))

    def sum_match_weights(image):
        matches = catalogue.match_pixels(image, indices).matches
        return np.bincount(matches.constellations, matches.weights, len(indices))

    upright = sum_match_weights(pixels)
    rotated = sum_match_weights(warp_and_occlude(pixels, math.pi / 2).image)
    mirrored = sum_match_weights(pixels[:, ::-1].copy())
    assert np.abs(rotated - upright).sum() < 0.6 * np.abs(mirrored - upright).sum()


def test_typical_matches_agree_on_the_distance_between_their_parts():
    poses = np.float32([[(0, 0, 2, 0), (distance, 0, 2, 0)] for distance in (10, 80, 10, 33, 10)])
    image_indices, weights = np.array([0, 0, 1, 1, 2]), np.float32([0.5, 1, 0.4, 0.9, 0.6])
    assert select_typical_matches(image_indices, poses, weights).tolist() == [4, 0, 2]
