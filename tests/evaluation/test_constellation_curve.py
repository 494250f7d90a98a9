import pytest

from tests.support.experiments import evaluate_small_experiment, prepare_small_experiment
from vizbow.evaluation.constellation_curve import compute_accuracy_curve, estimate_curve_cost


def test_curve_equals_a_new_evaluation_at_each_count():
    settings = {"words": 24, "max_side": 160, "constellations": 20}
    experiment = prepare_small_experiment("samples", "constellations", **settings)
    arguments = [experiment.split], experiment.collection.classes, experiment.setup.recipe
    curve = compute_accuracy_curve(*arguments, 0)
    assert curve.counts == (0, 1, 3, 10, 20)
    for interval, overrides in (
        (curve.accuracy[0], {"constellations": 0}),
        (curve.accuracy[2], {"constellations": 3}),
        (curve.without_geometry[4], {"geometry": False}),
    ):
        run = evaluate_small_experiment("samples", "constellations", **settings | overrides)
        assert interval.value == pytest.approx(run.accuracy)
    assert estimate_curve_cost(*arguments).seconds > experiment.estimate_cost().seconds
