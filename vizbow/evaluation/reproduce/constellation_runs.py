"""The runs behind the constellation tables, and their statistics as percentages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from vizbow.array_types import Floats
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.reproduce.study import Study
from vizbow.evaluation.run import Run
from vizbow.evaluation.tables import MeanStd
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.runtime.progress import iterate_with_progress

PAPER_PRESET, TUNED_PRESET = "paper-constellations", "constellations"
_DEFAULT_SPLIT_COUNT, _TRAIN_PER_CLASS = 5, 60


class Variant(NamedTuple):
    """The recipe of one row."""

    preset: str
    overrides: Mapping[str, Any] = frozendict()
    uses_training_vocabulary: bool = False
    """Whether the paper's preset learns its words from the training images, as other presets do."""

    def format_run_name(self, split_index: int) -> str:
        """Return the name of this variant's run on one split."""
        assignments = (f"{key}={value}" for key, value in self.overrides.items())
        suffix = ", own words" * self.uses_training_vocabulary
        return f"{' '.join([self.preset, *assignments])}{suffix}, split {split_index + 1}"


def list_trials[Name](study: Study, variants: Mapping[Name, Variant]) -> list[tuple[int, Name]]:
    """Return every (split index, variant name), with one split's variants adjacent."""
    return list(product(range(study.request.splits or _DEFAULT_SPLIT_COUNT), variants))


def prepare_variant(study: Study, variant: Variant, split_index: int) -> Experiment:
    """Train on 60 images a class, as the paper does, or on half if that is fewer."""
    class_sizes = Counter(item.label for item in study.collection.items if item.part is None)
    min_class_size = min(class_sizes.values(), default=0)
    is_neutral = variant.preset == PAPER_PRESET and not variant.uses_training_vocabulary
    return study.prepare_experiment(
        apply_overrides(get_preset(variant.preset), variant.overrides),
        split_index,
        train_per_class=_TRAIN_PER_CLASS if min_class_size >= 2 * _TRAIN_PER_CLASS else None,
        vocabulary_from=study.request.vocabulary_from if is_neutral else None,
    )


def run_variants[Name](study: Study, variants: Mapping[Name, Variant]) -> dict[Name, list[Run]]:
    """Return each variant's run on every split."""
    runs: dict[Name, list[Run]] = {name: [] for name in variants}
    for (split_index, name), progress_range in iterate_with_progress(list_trials(study, variants)):
        with progress_range:
            experiment = prepare_variant(study, variants[name], split_index)
            run_name = variants[name].format_run_name(split_index)
            runs[name].append(study.run_experiment(experiment, run_name))
    return runs


def normalise_confusion(run: Run) -> Floats:
    """Return the (classes, classes) confusion matrix, as percentages of each true class."""
    assert run.confusion_matrix is not None
    return 100 * run.confusion_matrix / np.maximum(run.class_sizes[:, None], 1)


def summarize_recalls(runs: Sequence[Run], class_indices: Sequence[int]) -> list[MeanStd]:
    """Return the recall of each of `class_indices` over `runs`."""
    recalls = np.array([normalise_confusion(run).diagonal() for run in runs])
    return [MeanStd.from_values(recalls[:, index].tolist()) for index in class_indices]


def summarize_accuracy(runs: Sequence[Run]) -> MeanStd:
    """Return the accuracy over `runs`."""
    return MeanStd.from_values(100 * (run.accuracy or 0) for run in runs)


def summarize_gain(runs: Sequence[Run], baseline_runs: Sequence[Run]) -> MeanStd:
    """Return the gain in accuracy over `baseline_runs`, paired by split."""
    return MeanStd.from_values(
        100 * ((run.accuracy or 0) - (baseline.accuracy or 0))
        for run, baseline in zip(runs, baseline_runs, strict=True)
    )
