"""Small experiments, and a recorder of function calls."""

from tests.support.training import create_small_recipe
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.evaluation.run import Setup

SMALL_OPTIONS = ("--set", "words=16", "--set", "max_side=96")
"""The command-line form of `create_small_recipe`."""


def prepare_small_experiment(source, preset_name="scc", vocabulary_from=None, **overrides):
    recipe = create_small_recipe(preset_name, **overrides)
    setup = Setup(source=str(source), recipe=recipe, vocabulary_from=vocabulary_from)
    return prepare_experiment(setup)


def evaluate_small_experiment(source, preset_name="scc", **overrides):
    return evaluate_experiment(prepare_small_experiment(source, preset_name, **overrides))


def record_calls(monkeypatch, owner, name):
    """Return a list that receives the positional arguments of each call of `owner.name`."""
    function, calls = getattr(owner, name), []

    def record_call(*arguments, **options):
        calls.append(arguments)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, record_call)
    return calls
