"""`vizbow reproduce`."""

import json
from collections.abc import Sequence
from typing import Any

import click
from tqdm import tqdm

from vizbow.cli.output import print_labelled, show_progress
from vizbow.data.loader import open_collection
from vizbow.errors import InputError
from vizbow.evaluation.ineffective_overrides import describe_ineffective_key
from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.reproduce.studies import iterate_tables
from vizbow.evaluation.run import Run
from vizbow.jobs.policy import check_memory
from vizbow.plots.spec.tables import render_markdown
from vizbow.recipe.overrides import parse_overrides
from vizbow.recipe.schema import Recipe
from vizbow.storage.workspace import Workspace


def print_study(as_json: bool, assignments: Sequence[str], **options: Any) -> None:
    """Run a reproduction, and print its tables as Markdown or JSON."""
    request = ReproductionRequest(changes=parse_overrides(assignments), **options)
    workspace = Workspace.for_owner()
    recipes: list[Recipe] = []

    def store_run(run: Run) -> Run:
        recipes.append(run.setup.recipe)
        return workspace.add_run(run)

    with show_progress():
        open_collection(request.data)
    tables = []
    with show_progress():
        for table in iterate_tables(request, open_collection, store_run, check_memory):
            tables.append(table)
            if not as_json:
                tqdm.write(render_markdown(table) + "\n")
    if not tables:
        raise InputError(f'No table or row of this study has "{request.only}" in its name.')
    # An override is meant for the rows that it applies to, so one such row is enough.
    messages = (describe_ineffective_key(recipes, key) for key in request.changes)
    print_labelled("Warning", filter(None, messages))
    if as_json:
        click.echo(json.dumps([table.model_dump(mode="json") for table in tables]))
