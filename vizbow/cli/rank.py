"""`vizbow rank`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from vizbow.cli.output import print_labelled, show_progress
from vizbow.errors import InputError
from vizbow.evaluation.experiment import prepare_experiment
from vizbow.evaluation.outside.scoring import (
    check_scorable,
    create_template,
    estimate_scoring_cost,
    list_run_names,
    score_results_file,
)
from vizbow.evaluation.ranking import RankedRun, rank_runs, select_split_runs
from vizbow.evaluation.run import Setup
from vizbow.jobs.policy import check_memory
from vizbow.plots.ranking import summarize_ranking, tabulate_ranking
from vizbow.plots.spec.tables import render_csv, render_markdown
from vizbow.recipe.schema import Recipe
from vizbow.runtime.atomic import write_file
from vizbow.storage.workspace import Workspace


def print_ranking(
    data: str,
    paths: Sequence[Path],
    template_path: Path | None,
    output_path: Path | None,
    includes_stored: bool,
    as_json: bool,
    split: int,
    **setup_options: Any,
) -> int:
    """Score and store each file, and print the ranking. Return the exit status."""
    if template_path and (paths or output_path):
        raise InputError("Give --template alone: it writes the table that a FILE fills in.")
    if output_path and output_path.resolve() in {path.resolve() for path in paths}:
        raise InputError(f"--out {output_path} would overwrite one of the files to rank.")
    with show_progress():
        setup = Setup(source=data, recipe=Recipe(), fold=split - 1, **setup_options)
        experiment = prepare_experiment(setup)
    check_scorable(experiment)
    if template_path:
        content = render_csv(create_template(experiment))
        if template_path.exists() and template_path.read_bytes() != content:
            raise InputError(f"{template_path} exists, and may hold predictions. Use another name.")
        write_file(template_path, content)
        return 0
    workspace, runs, failures = Workspace.for_owner(), [], []
    for path, name in zip(paths, list_run_names(paths), strict=True):
        try:
            check_memory(estimate_scoring_cost(path, experiment))
            runs.append(workspace.add_run(score_results_file(path, name, experiment)))
        except (InputError, OSError) as error:
            failures.append({"path": str(path), "error": getattr(error, "strerror", str(error))})
        else:
            print_labelled("Note", [f"{path}: {note}" for note in runs[-1].notes])
    print_labelled("Error", [f"{failure['path']}: {failure['error']}" for failure in failures])
    if includes_stored or not paths:
        stored_runs = select_split_runs(workspace.list_runs(), experiment)
        runs = list({run.id: run for run in (*runs, *stored_runs)}.values())
    if not runs and not failures:
        raise InputError("No stored run has these test images. Give files to rank.")
    ranking = rank_runs(runs)
    if as_json:
        click.echo(json.dumps({"rows": list(map(_serialize_row, ranking)), "errors": failures}))
    elif ranking:
        click.echo(render_markdown(summarize_ranking(ranking)))
    if not ranking:
        return 2
    if output_path:
        write_file(output_path, render_csv(tabulate_ranking(ranking)))
    return int(bool(failures))


def _serialize_row(row: RankedRun) -> dict[str, Any]:
    run, difference = row.run, row.difference
    return {
        "rank": row.rank,
        "name": run.name,
        "id": run.id,
        "accuracy": run.accuracy,
        "interval": run.accuracy_interval and run.accuracy_interval[1:],
        "mean_ap": run.mean_ap if run.has_scores else None,
        "difference": difference and {"mean": difference.value, "interval": difference[1:]},
    }
