"""Each teaching set is classified at chance without its cue, and accurately with it."""

import pytest

from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset


def evaluate_preset(source, preset_name, **overrides):
    recipe = apply_overrides(get_preset(preset_name), overrides)
    return evaluate_experiment(prepare_experiment(Setup(source=source, recipe=recipe, seed=3)))


@pytest.mark.parametrize(
    ("source", "preset_name"),
    [("position", "bow"), ("angle", "angle-invariant"), ("colour", "bow"), ("arrangement", "bow")],
)
def test_without_the_cue_accuracy_stays_near_chance(source, preset_name):
    run = evaluate_preset(source, preset_name)
    assert len(run.test) >= 200
    assert run.accuracy == pytest.approx(1 / len(run.classes), abs=0.15)


@pytest.mark.parametrize(
    ("source", "preset_name"),
    [
        ("position", "scc"),
        ("position", "spm"),
        ("angle", "angle-pyramid"),
        ("colour", "colour-pyramid"),
        ("arrangement", "constellations"),
    ],
)
def test_with_the_cue_the_classes_separate(source, preset_name):
    assert evaluate_preset(source, preset_name).accuracy >= 0.9


def test_only_constellations_of_three_parts_separate_triples():
    pairs, triples = (
        evaluate_preset("triples", "constellations", parts=part_count) for part_count in (2, 3)
    )
    assert pairs.accuracy == pytest.approx(0.5, abs=0.15)
    assert triples.accuracy >= 0.9
