import numpy as np
import pytest

from vizbow.evaluation.experiment import prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.pipeline.caches import NO_CACHES
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.runtime.paths import TOP_LEVEL
from vizbow.storage import model_format
from vizbow.storage.model_format import load_model, save_model

VERSION_1 = TOP_LEVEL / "tests" / "stored" / "version-1"


@pytest.mark.parametrize("preset_name", ["scc", "vlad", "llc", "fisher"])
def test_saved_model_gives_identical_scores(preset_name, photos, tmp_path):
    recipe = apply_overrides(get_preset(preset_name), {"words": 8, "max_side": 96})
    experiment = prepare_experiment(Setup(source=str(photos), recipe=recipe))
    model, expected, _ = experiment.fit_and_score()
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz", NO_CACHES)
    assert loaded.encoders[0].caches is NO_CACHES
    np.testing.assert_array_equal(loaded.score_images(experiment.split.test)[0], expected)


@pytest.mark.parametrize("name", ["spm", "best", "constellations", "sparse-scc", "paper-flowers"])
def test_resaved_model_has_the_array_names_and_values_of_version_1(name, tmp_path):
    save_model(load_model(VERSION_1 / name / "model.npz"), tmp_path / "model.npz")
    expected, actual = np.load(VERSION_1 / name / "model.npz"), np.load(tmp_path / "model.npz")
    assert set(actual) == set(expected)
    for array_name in set(expected) - {"header"}:
        np.testing.assert_array_equal(actual[array_name], expected[array_name], strict=True)


def test_keys_depend_on_the_file_and_on_the_encoding_version(monkeypatch):
    first, repeat, other = (
        load_model(VERSION_1 / name / "model.npz") for name in ("spm", "spm", "sparse-scc")
    )
    assert first.key == repeat.key != other.key
    assert first.references_key == repeat.references_key != other.references_key
    monkeypatch.setattr(model_format, "get_encoding_version", lambda: "next")
    upgraded = load_model(VERSION_1 / "spm" / "model.npz")
    assert upgraded.encoders[0].vocabulary_key != first.encoders[0].vocabulary_key
