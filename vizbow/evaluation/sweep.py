"""Grid search over one or two settings, scored without the test images."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from pydantic import Field

from vizbow.components import Cost
from vizbow.data.collection import create_label_matrix
from vizbow.data.splits import Split, create_folds
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.ineffective_overrides import describe_ineffective_key
from vizbow.evaluation.record import Record
from vizbow.evaluation.tables import Cell, Table
from vizbow.metrics.classification import compute_average_precisions
from vizbow.metrics.intervals import Interval, compute_accuracy_interval
from vizbow.pipeline.cost import chain_costs, estimate_model_cost
from vizbow.recipe.overrides import apply_overrides, normalise_key, parse_key, split_assignment
from vizbow.recipe.schema import Recipe
from vizbow.runtime.progress import iterate_with_progress

_FOLD_COUNT = 3
_MAX_POINT_COUNT = 400


class Axis(Record):
    """A setting and the values that it takes."""

    setting: str
    values: tuple[str, ...] = Field(min_length=1)
    """As `--set` takes them."""

    def format_assignment(self) -> str:
        """Return the argument of `--vary`. See `parse_axes`."""
        if not any("," in value for value in self.values):
            return f"{self.setting}={','.join(self.values)}"
        return f"{self.setting}={'/'.join(self.values)}" + "/" * (len(self.values) == 1)


class SweepPoint(Record):
    """The validation scores of one combination of values."""

    values: tuple[str, ...]
    accuracy: Interval | None
    """None for a multi-label set."""
    mean_ap: float
    dimensions: int


class Sweep(Record):
    """The result of `run_sweep`."""

    axes: tuple[Axis, ...]
    points: tuple[SweepPoint, ...]
    """With the last axis changing fastest."""
    method: str
    """A description of the validation protocol."""

    @property
    def best_point(self) -> SweepPoint:
        """The point with the highest accuracy. Mean AP breaks ties."""
        return max(
            self.points, key=lambda point: (point.accuracy or (0,))[0] + 1e-6 * point.mean_ap
        )

    def create_table(self) -> Table:
        """Return the contents of the sweep's CSV file, with scores as fractions."""

        def create_row(point: SweepPoint) -> tuple[Cell, ...]:
            accuracy: Sequence[Cell] = [round(value, 4) for value in point.accuracy or ()]
            accuracy = accuracy or (None, None, None)
            return *point.values, *accuracy, round(point.mean_ap, 4), point.dimensions

        settings = (axis.setting for axis in self.axes)
        return Table(
            title="Sweep",
            columns=(*settings, "accuracy", "low", "high", "mean_ap", "bins"),
            rows=tuple(map(create_row, self.points)),
        )


def parse_axes(assignments: Iterable[str]) -> list[Axis]:
    """Parse texts such as `words=100,200`. Values that contain commas are separated by slashes.

    The lists of a repeated key are concatenated, without duplicates.
    """
    axes: dict[str, Axis] = {}
    for key, text in map(split_assignment, assignments):
        values = text.removesuffix("/").split("/" if "/" in text else ",")
        if previous := axes.get(normalise_key(key)):
            key, values = previous.setting, list(dict.fromkeys([*previous.values, *values]))
        axes[normalise_key(key)] = Axis(setting=key, values=tuple(values))
    return list(axes.values())


def list_grid_overrides(axes: Sequence[Axis]) -> list[dict[str, str]]:
    """Return the overrides at each point, with the last axis changing fastest."""
    if (point_count := math.prod(len(axis.values) for axis in axes)) > _MAX_POINT_COUNT:
        raise InputError(f"A sweep has at most {_MAX_POINT_COUNT} points, not {point_count:,}.")
    settings, grid = [axis.setting for axis in axes], product(*(axis.values for axis in axes))
    return [dict(zip(settings, values, strict=True)) for values in grid]


def list_sweep_recipes(recipe: Recipe, axes: Sequence[Axis]) -> dict[tuple[str, ...], Recipe]:
    """Map each combination of the values of `axes` to its recipe.

    Raises
    ------
    InputError
        If the axes or one of their values are invalid, or an axis has no effect at any point.
    """
    settings = [axis.setting for axis in axes]
    if not 1 <= len(set(settings)) == len(settings) <= 2:
        raise InputError("A sweep varies one setting, or two different ones.")
    if len(settings) == 2:
        (first_name, first_channels), (second_name, second_channels) = (
            parse_key(setting, len(recipe.channels)) for setting in settings
        )
        if first_name == second_name and set(first_channels) <= set(second_channels):
            raise InputError(f"{settings[1]} overrides every value of {settings[0]}.")
    recipes = {
        tuple(overrides.values()): apply_overrides(recipe, overrides)
        for overrides in list_grid_overrides(axes)
    }
    for setting in settings:
        if message := describe_ineffective_key(list(recipes.values()), setting):
            raise InputError(f"The sweep would be flat: {message}")
    return recipes


def run_sweep(experiment: Experiment, axes: Sequence[Axis]) -> Sweep:
    """Score each combination on the validation images, or else by cross-validation."""
    recipes = list_sweep_recipes(experiment.setup.recipe, axes)
    splits, points = create_validation_splits(experiment), []
    grid = list(product(*(axis.values for axis in axes)))
    for values, progress_range in iterate_with_progress(grid):
        with progress_range:
            variant = experiment.with_recipe(recipes[values])
            points.append(validate_experiment(variant, splits, values))
    held_out_count = sum(len(split.test) for split in splits)
    method = (
        f"{held_out_count:,} validation images"
        if experiment.split.val
        else f"{len(splits)}-fold cross-validation on {held_out_count:,} training images"
    )
    return Sweep(axes=tuple(axes), points=tuple(points), method=method)


def estimate_sweep_cost(experiment: Experiment, axes: Sequence[Axis]) -> Cost:
    """Estimate the cost of `run_sweep`.

    Points that differ only in their classifier share their cached histograms, and count once.
    """
    recipes = list_sweep_recipes(experiment.setup.recipe, axes).values()
    splits = create_validation_splits(experiment)
    # The folds have nearly equal sizes, so the first stands for all.
    training = replace(experiment, split=splits[0]).training_set
    costs: dict[object, Cost] = {}
    for recipe in recipes:
        cost = estimate_model_cost(training, recipe, splits[0].test)
        encoding = recipe.channels, recipe.max_side
        previous = costs.get(encoding, cost)
        costs[encoding] = Cost(*map(max, cost, previous, strict=True))
    return chain_costs(list(costs.values()) * len(splits))


def create_validation_splits(experiment: Experiment) -> list[Split]:
    """Return splits whose `test` part holds validation or training images, never test images."""
    train, validation, _ = experiment.split
    if validation:
        return [Split(train, (), validation)]
    return create_folds(train, _FOLD_COUNT, experiment.setup.seed)


def validate_experiment(
    experiment: Experiment, splits: Sequence[Split], values: Sequence[str] = ()
) -> SweepPoint:
    """Score the experiment's recipe on the pooled held-out images of `splits`."""
    collection, results = experiment.collection, []
    for split, progress_range in iterate_with_progress(splits):
        with progress_range:
            model, scores, feature_counts = replace(experiment, split=split).fit_and_score()
        predictions = model.select_classes(scores, feature_counts)
        results.append((scores, predictions, create_label_matrix(split.test, collection.classes)))
    scores, predictions, labels = map(np.concatenate, zip(*results, strict=True))
    true_classes = labels.argmax(axis=1)
    precisions = compute_average_precisions(scores, labels, collection.average_precision)
    accuracy = compute_accuracy_interval(true_classes, predictions == true_classes)
    return SweepPoint(
        values=tuple(values),
        accuracy=None if collection.multi_label else accuracy,
        mean_ap=float(np.mean(list(precisions.values()))),
        dimensions=model.bin_count,
    )
