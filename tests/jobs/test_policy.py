from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from vizbow.components import Cost
from vizbow.data.loader import BUILT_IN_DESCRIPTIONS
from vizbow.errors import InputError
from vizbow.evaluation.experiment import prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.jobs import policy
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import DEFAULT_PRESET, get_preset


def prepare_fit(preset_name, source="samples", **settings):
    recipe = apply_overrides(get_preset(preset_name), settings)
    return prepare_experiment(Setup(source=source, recipe=recipe)).training_set, recipe


@pytest.fixture(autouse=True)
def available_memory(monkeypatch):
    monkeypatch.setattr(policy, "get_available_bytes", lambda: 8 << 30)


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (Cost(1, 1e8), "inline"),
        (Cost(20, 1e8), "automatic"),
        (Cost(1, 8e8), "automatic"),
        (Cost(600, 1e8), "manual"),
        (Cost(1, 4e9), "manual"),
        (Cost(1, 9e9), "refused"),
    ],
)
def test_mode_depends_on_time_and_memory(cost, expected):
    assert policy.decide_execution(cost).mode == expected


@pytest.mark.parametrize("source", BUILT_IN_DESCRIPTIONS)
def test_featured_recipes_on_built_in_sets_run_inline(source):
    for preset_name in (DEFAULT_PRESET, "constellations"):
        assert policy.decide_model_fit(*prepare_fit(preset_name, source)).is_inline


@pytest.mark.parametrize(
    ("preset_name", "settings"),
    [("paper-constellations", {"neighbours": 0}), ("llc", {"words": 50_000})],
)
def test_expensive_encoder_is_not_fitted_in_the_server(preset_name, settings):
    assert not policy.decide_encoder_fit(*prepare_fit(preset_name, **settings)).is_inline


@pytest.mark.parametrize(("preset_name", "settings"), [("best", {}), ("bow", {"words": 50_000})])
def test_expensive_model_is_not_fitted_in_the_server(preset_name, settings):
    assert not policy.decide_model_fit(*prepare_fit(preset_name, **settings)).is_inline


def test_keypoints_of_a_full_size_photo_are_refused():
    stages = get_preset("constellations").channels[0].stages
    policy.check_trace_cost(stages, (400, 300), 4)
    with pytest.raises(InputError, match="smaller max_side"):
        policy.check_trace_cost(stages, (4096, 3072), 4)


def test_model_too_large_for_the_server_is_refused():
    training, recipe = prepare_fit("spm", words=10_000, levels=3, classifier="kda")
    decision = policy.decide_model_fit(replace(training, items=training.items * 40), recipe)
    assert decision.is_refused and "vizbow train" in decision.message


def test_nested_reservation_grows_and_then_restores_its_size(monkeypatch):
    monkeypatch.setattr(policy, "_RESERVATION_TIMEOUT_SECONDS", 0.01)
    small_cost, large_cost = (Cost(1, share * policy.MAX_INLINE_BYTES) for share in (0.3, 0.8))

    def can_reserve(cost):
        try:
            with policy.reserve_inline(cost):
                return True
        except InputError:
            return False

    with ThreadPoolExecutor(1) as pool, policy.reserve_inline(small_cost):
        with policy.reserve_inline(large_cost, can_grow=True):
            assert not pool.submit(can_reserve, small_cost).result(60)
        assert pool.submit(can_reserve, small_cost).result(60)
        assert not pool.submit(can_reserve, large_cost).result(60)


def test_inline_budget_blocks_only_work_that_exceeds_it(monkeypatch):
    monkeypatch.setattr(policy, "_RESERVATION_TIMEOUT_SECONDS", 0.01)
    large_cost = Cost(1, 0.6 * policy.MAX_INLINE_BYTES)

    def reserve(cost):
        with policy.reserve_inline(cost):
            return True

    with ThreadPoolExecutor(1) as pool:
        with policy.reserve_inline(large_cost):
            assert reserve(large_cost)
            assert pool.submit(reserve, Cost(1, 1000)).result(60)
            with pytest.raises(InputError, match="busy"):
                pool.submit(reserve, large_cost).result(60)
        assert pool.submit(reserve, large_cost).result(60)
