"""From the options that several commands share to an experiment."""

from collections.abc import Sequence
from pathlib import Path

from vizbow.cli.output import print_labelled, print_summary, show_progress
from vizbow.data.splits import has_given_split
from vizbow.data.summary import summarize_collection
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment, prepare_experiment
from vizbow.evaluation.ineffective_overrides import find_ineffective_overrides
from vizbow.evaluation.run import Setup
from vizbow.evaluation.sweep import Axis, list_grid_overrides, list_sweep_recipes
from vizbow.jobs.policy import check_memory
from vizbow.pipeline.fitting import check_trainable
from vizbow.pipeline.model import check_can_classify
from vizbow.recipe.overrides import apply_overrides, parse_overrides
from vizbow.recipe.presets import DEFAULT_PRESET, get_preset
from vizbow.recipe.schema import Recipe
from vizbow.storage.recipe_format import read_recipe_file


def open_experiment(
    data: str,
    preset: str | None,
    recipe_file: Path | None,
    assignments: Sequence[str],
    vocabulary_from: str | None,
    split: int,
    seed: int,
    train_per_class: int | None = None,
    *,
    train_on_validation: bool = False,
    hold_out: bool = True,
    axes: Sequence[Axis] = (),
) -> Experiment:
    """Open the experiment that the options describe, and print how its data was read.

    Parameters
    ----------
    hold_out
        See `prepare_experiment`.
    axes
        Those of a sweep. They are validated before the data is opened.
    """
    setup = Setup(
        source=data,
        recipe=_create_recipe(preset, recipe_file, assignments, axes),
        seed=seed,
        fold=split - 1,
        train_per_class=train_per_class,
        vocabulary_from=vocabulary_from,
        train_on_validation=train_on_validation,
    )
    with show_progress():
        experiment = prepare_experiment(setup, hold_out=hold_out)
    collection = experiment.collection
    used_split = experiment.split if hold_out or has_given_split(collection) else None
    print_summary(summarize_collection(collection, used_split, seed, setup.fold))
    return experiment


def check_resources(experiment: Experiment, *, include_test: bool = True) -> None:
    """Raise InputError if the fit exceeds a fixed limit, or else the available memory."""
    check_trainable(experiment.training_set, experiment.setup.recipe)
    if include_test:
        check_can_classify(experiment.collection.classes)
    check_memory(experiment.estimate_cost(include_test))


def _create_recipe(
    preset: str | None, recipe_file: Path | None, assignments: Sequence[str], axes: Sequence[Axis]
) -> Recipe:
    if preset and recipe_file:
        raise InputError("Give --preset or --recipe, not both.")
    base = read_recipe_file(recipe_file) if recipe_file else get_preset(preset or DEFAULT_PRESET)
    overrides = parse_overrides(assignments)
    recipe = apply_overrides(base, overrides)
    if axes:
        list_sweep_recipes(recipe, axes)
    messages = find_ineffective_overrides(base, overrides, list_grid_overrides(axes))
    print_labelled("Warning", messages.values())
    return recipe
