"""The context of a reproduction: its request, its data, and checkpoints from which it resumes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vizbow.components import Cost
from vizbow.data.collection import Collection
from vizbow.data.splits import has_given_split
from vizbow.evaluation.experiment import (
    CollectionOpener,
    Experiment,
    evaluate_experiment,
    prepare_experiment,
)
from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.run import Run, Setup
from vizbow.pipeline.keys import compute_images_key, get_method_version
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.schema import Recipe
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.checkpoints import load_or_compute_checkpoint


@dataclass(frozen=True)
class Study:
    """A request with its injected dependencies. See `studies.iterate_tables`."""

    request: ReproductionRequest
    opener: CollectionOpener
    store_run: Callable[[Run], Run]
    check_cost: Callable[[Cost], object] | None = None

    @cached_property
    def collection(self) -> Collection:
        """The request's data, at seed 0 and fold 0."""
        return self.opener(self.request.data, 0, 0)

    def is_selected(self, *names: str) -> bool:
        """Return whether `request.only` selects a table or a row with these `names`."""
        return (self.request.only or "").casefold() in " ".join(names).casefold()

    def prepare_experiment(self, recipe: Recipe, split_index: int, **fields: Any) -> Experiment:
        """Prepare `recipe` on a given split of the data, or else on a random one.

        `fields` are further fields of the `Setup`.
        """
        setup = Setup(
            source=self.request.data,
            recipe=apply_overrides(recipe, self.request.changes),
            seed=split_index,
            fold=split_index if has_given_split(self.collection) else 0,
            **fields,
        )
        return prepare_experiment(setup, self.opener)

    def run_experiment(self, experiment: Experiment, name: str) -> Run:
        """Evaluate `experiment`, unless it has a checkpoint, and store the run."""

        def compute_run() -> Any:
            return evaluate_experiment(experiment, name).model_dump(mode="json")

        fields = self.load_or_compute(experiment, "run", compute_run)
        return self.store_run(Run.model_validate(fields))

    def load_or_compute(self, experiment: Experiment, step: str, compute: Callable[[], Any]) -> Any:
        """Return the checkpoint of this `step` of `experiment`, or the JSON data `compute()`."""

        def check_and_compute() -> Any:
            if self.check_cost:
                self.check_cost(experiment.estimate_cost())
            return compute()

        key = compute_cache_key(
            step,
            experiment.setup.model_dump(mode="json"),
            experiment.collection.digest,
            list(map(compute_images_key, (*experiment.split, experiment.vocabulary_items))),
            get_method_version(),
            *experiment.setup.recipe.list_plugin_digests(),
        )
        return load_or_compute_checkpoint(key, check_and_compute)
