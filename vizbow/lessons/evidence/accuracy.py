"""Evaluating each case: the test images grouped by prediction, or the confusion matrices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vizbow.components import Cost, Formula
from vizbow.errors import InputError
from vizbow.evaluation.comparison import Comparison
from vizbow.evaluation.experiment import Experiment, evaluate_experiment
from vizbow.evaluation.run import Run
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.lessons.checks import Measurements
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import (
    BIN_COUNT_MEASURE,
    EvidenceResult,
    EvidenceType,
    Figure,
    Measure,
)
from vizbow.lessons.evidence.previews import create_class_preview
from vizbow.metrics.intervals import Interval
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.plots.confusion import plot_confusion_matrices, plot_confusion_matrix
from vizbow.plots.formulas.scores import create_comparison_formulas
from vizbow.plots.montage import plot_predictions_by_class
from vizbow.runtime.cache import compute_cache_key


def create_test_experiment(context: LessonContext) -> Experiment:
    """Return the experiment that tests only `context.test_items`."""
    if context.collection.multi_label:
        raise InputError("Accuracy needs one class an image, and these images have several.")
    return replace(context.experiment, split=context.split._replace(test=context.test_items))


def evaluate_case(context: LessonContext, caches: Caches = DEFAULT_CACHES) -> Run:
    """Return the run of one case on `context.test_items`, in their order."""
    if (job_run := context.job_run) is not None:
        results_by_name = {result.name: result for result in job_run.test}
        test = tuple(results_by_name[item.name] for item in context.test_items)
        # `model_copy` would also copy the cached statistics of the whole test set.
        fields = {name: getattr(job_run, name) for name in Run.model_fields}
        return Run.model_validate(fields | {"name": context.case_name, "test": test})
    return caches.model_cache.get_or_compute(
        compute_cache_key("lesson run", context.key),
        lambda: evaluate_experiment(create_test_experiment(context), context.case_name),
    )


def compute_error_concentration(run: Run) -> float:
    """Return the fraction of errors in the largest off-diagonal cell of their row, or 0 if none."""
    assert run.confusion_matrix is not None
    errors = run.confusion_matrix * ~np.eye(len(run.classes), dtype=bool)
    return int(errors.max(axis=1).sum()) / max(int(errors.sum()), 1)


def _compute_predictions(contexts: Sequence[LessonContext]) -> EvidenceResult:
    runs = list(map(evaluate_case, contexts))
    test_sets = [context.test_items for context in contexts]
    panel = plot_predictions_by_class(runs, test_sets, load_thumbnails)
    return EvidenceResult([Figure([panel])], _measure_runs(runs), _format_note(runs))


def _compute_confusion_matrices(contexts: Sequence[LessonContext]) -> EvidenceResult:
    runs = list(map(evaluate_case, contexts))
    if len(runs) == 2:
        matrices = plot_confusion_matrices(Comparison(*runs), "counts")
    else:
        matrices = list(map(plot_confusion_matrix, runs))
    figure = Figure([replace(matrix, legend=()) for matrix in matrices], [1] * len(matrices))
    return EvidenceResult([figure], _measure_runs(runs), _format_note(runs))


def _measure_runs(runs: Sequence[Run]) -> Measurements:
    rows, accuracies = list[dict[str, float | Interval]](), []
    for run in runs:
        assert run.accuracy_interval is not None
        accuracies.append(run.accuracy_interval.value)
        row: dict[str, float | Interval] = {
            "accuracy": run.accuracy_interval,
            "bins": run.dimensions,
            "clustered": compute_error_concentration(run),
            "swing": max(accuracies) - min(accuracies),
        }
        if rows and (gain := Comparison(runs[0], run).gain):
            row["gain"] = gain
        rows.append(row)
    return rows


def _format_note(runs: Sequence[Run]) -> str:
    test_counts = " and ".join(dict.fromkeys(str(len(run.test)) for run in runs))
    return f"{test_counts} test images, 95% intervals."


def _create_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    """Return the formulas of accuracy and, with several cases, of the gain. Mean AP is omitted."""
    comparison = Comparison(evaluate_case(contexts[0]), evaluate_case(contexts[-1]))
    return list(create_comparison_formulas(comparison))[: min(len(contexts), 2)]


PREDICTIONS = EvidenceType(
    create_preview=create_class_preview,
    compute_result=_compute_predictions,
    create_formulas=_create_formulas,
    estimate_cost=lambda context: Cost(),
    measures={
        "accuracy": Measure("Accuracy", ".0%"),
        "gain": Measure("Gain over A", "+.0%"),
        "bins": BIN_COUNT_MEASURE,
        "clustered": Measure("Errors in the row's worst cell", ".0%"),
        "swing": Measure("Best − worst so far", ".0%"),
    },
    page="compare",
    uses_runs=True,
    max_case_count=4,
    default_test_count=60,
)
CONFUSION_MATRICES = replace(
    PREDICTIONS, compute_result=_compute_confusion_matrices, max_case_count=3
)
