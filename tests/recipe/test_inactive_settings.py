import numpy as np
import pytest

from tests.support.training import create_small_recipe, load_small_split
from vizbow.pipeline.caches import Caches
from vizbow.pipeline.fitting import fit_model
from vizbow.recipe.inactive_settings import find_inactive_settings, list_ineffective_overrides
from vizbow.recipe.overrides import SETTING_NAMES, apply_overrides
from vizbow.recipe.presets import get_preset

# A value that no recipe below has, for each setting that can be inactive.
PROBE_VALUES = {
    "backbone": "microsoft/resnet-50",
    "backbone_side": 112,
    "backbone_output": "pooled",
    "grid": "fine",
    "patches": 100,
    "patch_size": 0.2,
    "joint_planes": True,
    "rotation_normalised": True,
    "vocabulary": "k-means",
    "alpha": 0.1,
    "wrap_angles": False,
    "sigma": "cluster-radius",
    "sigma_scale": 3,
    "neighbours": 3,
    "beta": 0.05,
    "levels": "2",
    "favour_contrast": 3,
    "favour_foreground": 3,
    "intra_normalisation": 1,
    "parts": 3,
    "selection": "frequent",
    "geometry": False,
    "constellation_keypoints": 10,
    "object_parts": 10,
    "false_positive_rate": 0.5,
    "stop_list": 0.3,
    "tf_idf": True,
    "power": 0.2,
    "constellation_weight": 0.3,
    "constellation_contrast": False,
    "weight": 5,
    "learn_weights": True,
    "regularisation": 100,
}


def compute_scores(recipe):
    training, test_items = load_small_split()
    return fit_model(training, recipe, Caches()).score_images(test_items)[0]


@pytest.mark.parametrize(
    ("preset_name", "overrides"),
    [
        ("bow", {}),
        ("sparse-spm", {}),
        ("fisher", {"grid": "paper", "pca": 8, "words": 4}),
        ("vlad", {"grid": "paper", "pca": 8, "words": 4}),
        ("constellations", {"constellations": 20, "max_side": 160, "vocabulary": "sampled"}),
    ],
)
def test_setting_is_inactive_exactly_if_it_leaves_the_scores_unchanged(preset_name, overrides):
    recipe = create_small_recipe(preset_name, **overrides)
    baseline = compute_scores(recipe)
    unchanged_settings = {
        name
        for name, value in PROBE_VALUES.items()
        if np.allclose(compute_scores(apply_overrides(recipe, {name: value})), baseline, atol=1e-6)
    }
    inactive_settings = set(find_inactive_settings(recipe))
    assert inactive_settings - {"constellations", "objects"} == unchanged_settings
    assert inactive_settings <= set(SETTING_NAMES)


@pytest.mark.parametrize(
    ("preset_name", "key", "remedy"),
    [
        ("scc", "levels", "pyramids=x,y"),
        ("bow", "alpha", "coded=x,y"),
        ("fisher", "tf-idf", "coding=soft"),
        ("paper-flowers", "2.levels", "pyramids=x,y"),
    ],
)
def test_message_names_the_activating_setting(preset_name, key, remedy):
    (message,) = list_ineffective_overrides(get_preset(preset_name), ["words", key])
    assert remedy in message


def test_override_that_affects_one_channel_is_effective():
    assert not list_ineffective_overrides(get_preset("paper-flowers"), ["levels", "weight"])
