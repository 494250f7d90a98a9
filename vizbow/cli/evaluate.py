"""`vizbow evaluate`."""

import json
from typing import Any

import click

from vizbow.cli.options import check_resources, open_experiment
from vizbow.cli.output import print_labelled, print_message, show_progress
from vizbow.data.summary import summarize_collection
from vizbow.errors import InputError
from vizbow.evaluation.experiment import evaluate_experiment
from vizbow.evaluation.run import Run
from vizbow.storage.workspace import Workspace

_MAX_MATRIX_CLASSES = 20


def print_evaluation(as_json: bool, **options: Any) -> None:
    """Evaluate the options' setup, store the run, and print it as text or JSON."""
    experiment = open_experiment(**options)
    check_resources(experiment)
    with show_progress():
        run = evaluate_experiment(experiment)
    print_labelled("Note", run.notes)
    try:
        Workspace.for_owner().add_run(run)
    except InputError as error:
        print_message(f"The run was not kept. {error}")
    summary = summarize_collection(
        experiment.collection, experiment.split, run.setup.seed, run.setup.fold
    )
    notes = summary.notes + run.notes
    click.echo(
        json.dumps(_summarize_run(run) | {"notes": notes}) if as_json else _format_report(run)
    )


def _summarize_run(run: Run) -> dict[str, Any]:
    return {
        "accuracy": run.accuracy,
        "accuracy_interval": run.accuracy_interval and run.accuracy_interval[1:],
        "mean_ap": run.mean_ap,
        "average_precision": run.average_precisions,
        "classes": run.classes,
        "confusion": None if run.confusion_matrix is None else run.confusion_matrix.tolist(),
        "dimensions": run.dimensions,
        "features": run.features,
        "images": run.images,
        "training_images": run.training_images,
        "test_images": len(run.test),
        "featureless_images": run.featureless_names,
        "skipped": [{"path": path, "reason": reason} for path, reason in run.skipped],
        "max_side": run.max_side,
        "seconds": run.seconds,
        "run": run.id,
    }


def _format_report(run: Run) -> str:
    lines = [
        f"{run.name} on {run.collection}: {run.training_images:,} training and "
        f"{len(run.test):,} test images, {run.dimensions:,} bins, {run.seconds:.1f} s"
    ]
    if interval := run.accuracy_interval:
        lines.append("Accuracy {:.1%} (95% interval {:.1%} to {:.1%})".format(*interval))
    lines.append(f"Mean AP  {run.mean_ap:.1%}")
    if names := run.featureless_names:
        lines.append(f"No features in {len(names):,} of the test images, counted as errors")
    lines.append("")
    width = max(map(len, run.classes))
    confusion = run.confusion_matrix if len(run.classes) <= _MAX_MATRIX_CLASSES else None
    heading = "" if confusion is None else "  predicted as each class, in the same order"
    lines.append(f"{'':{width}}      AP{heading}")
    for index, name in enumerate(run.classes):
        precision = run.average_precisions.get(name)
        counts = "" if confusion is None else "".join(f"{count:5}" for count in confusion[index])
        lines.append(
            f"{name:{width}}  {'' if precision is None else f'{precision:.1%}':>6}{counts}"
        )
    return "\n".join(lines)
