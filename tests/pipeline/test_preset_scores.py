"""Every preset of the first release, made small, still fits to the scores that it gave then."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support.training import create_small_recipe, load_small_split
from vizbow.pipeline.caches import Caches
from vizbow.pipeline.fitting import fit_model

STORED_SCORES = Path(__file__).parents[1] / "stored" / "version-1" / "preset-scores.json"
EXPECTED_SCORES = json.loads(STORED_SCORES.read_bytes())
# Instruction sets round differently. Without AVX2, these two move by up to 0.09 because k-means
# takes another path, and the others by up to 0.003.
TOLERANCES = {"constellations": 0.2, "paper-flowers": 0.2}


@pytest.mark.parametrize("preset_name", EXPECTED_SCORES)
def test_preset_gives_its_released_scores(preset_name):
    training, test_items = load_small_split()
    model = fit_model(training, create_small_recipe(preset_name, words=8), Caches())
    scores = model.score_images(test_items[:3])[0]
    expected = np.array(EXPECTED_SCORES[preset_name])
    assert scores == pytest.approx(expected, abs=TOLERANCES.get(preset_name, 0.02))
