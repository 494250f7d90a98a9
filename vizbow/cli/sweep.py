"""`vizbow sweep`."""

import csv
import sys
from collections.abc import Sequence
from typing import Any

from vizbow.cli.options import open_experiment
from vizbow.cli.output import print_message, show_progress
from vizbow.evaluation.sweep import estimate_sweep_cost, parse_axes, run_sweep
from vizbow.jobs.policy import check_memory


def print_sweep(vary: Sequence[str], **options: Any) -> None:
    """Run the sweep over the axes in `vary`, and print its table as CSV."""
    axes = parse_axes(vary)
    experiment = open_experiment(**options, axes=axes)
    check_memory(estimate_sweep_cost(experiment, axes))
    with show_progress():
        sweep = run_sweep(experiment, axes)
    print_message(f"Scored by {sweep.method}.")
    table = sweep.create_table()
    csv.writer(sys.stdout, lineterminator="\n").writerows([table.columns, *table.rows])
