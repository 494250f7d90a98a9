import pytest

from tests.support.experiments import prepare_small_experiment, record_calls
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.evaluation.experiment import prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.evaluation.sweep import (
    Axis,
    estimate_sweep_cost,
    list_sweep_recipes,
    parse_axes,
    run_sweep,
)
from vizbow.recipe.presets import get_preset


def test_sweep_reads_no_test_image_and_finds_the_known_optimum(clear_results, monkeypatch):
    setup = Setup(source="position", recipe=get_preset("scc"), train_per_class=15)
    experiment, reads = prepare_experiment(setup), record_calls(monkeypatch, Item, "read")
    sweep = run_sweep(experiment, parse_axes(["alpha=0,0.9", "words=150"]))
    without_position, with_position = sweep.points
    assert without_position.accuracy.value < 0.5 < 0.8 < with_position.accuracy.value
    assert sweep.best_point == with_position
    assert {arguments[0] for arguments in reads} == set(experiment.split.train)


@pytest.mark.parametrize("values", [("1", "2"), ("1,2", "1,2,3"), ("1,2",), ("1",)], ids=str)
def test_axis_round_trips_through_its_assignment(values):
    axis = Axis(setting="levels", values=values)
    assert parse_axes([axis.format_assignment()]) == [axis]


def test_cost_grows_with_encodings_but_not_with_classifier_settings(photos):
    experiment = prepare_small_experiment(photos)
    single, regularisations, alphas = (
        estimate_sweep_cost(experiment, parse_axes([assignment]))
        for assignment in ("alpha=0.5", "regularisation=1,2,3", "alpha=0.1,0.2,0.3")
    )
    assert regularisations == single
    assert alphas == pytest.approx((3 * single.seconds, single.memory_bytes))


def test_repeated_key_concatenates_its_values():
    axes = parse_axes(["sigma-scale=1,2", "words=8", "Sigma_scale=2,3"])
    assert [axis.values for axis in axes] == [("1", "2", "3"), ("8",)]


@pytest.mark.parametrize(
    ("preset_name", "assignments", "message"),
    [
        ("scc", ["levels=1/1,2"], "levels has no effect.*pyramids=x,y"),
        ("bow", ["words=8,16", "alpha=0,1"], "alpha has no effect.*coded="),
        ("vlad", ["tf_idf=false,true"], "tf_idf has no effect.*coding="),
        ("scc", ["1.words=8,16", "words=32,64"], "words overrides every value of 1.words"),
    ],
)
def test_axis_without_effect_is_refused(preset_name, assignments, message):
    with pytest.raises(InputError, match=message):
        list_sweep_recipes(get_preset(preset_name), parse_axes(assignments))


@pytest.mark.parametrize(
    "assignments", [["alpha=0,1", "coded=none/x,y"], ["levels=1/1,2", "pyramids=none,x"]], ids=str
)
def test_one_axis_can_activate_the_other(assignments):
    assert len(set(list_sweep_recipes(get_preset("bow"), parse_axes(assignments)).values())) > 2
