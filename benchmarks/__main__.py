"""`python -m benchmarks DATA [TOPIC...]`: print each measurement with its baseline and target."""

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy  # noqa: F401 (loads OpenBLAS, so that `threadpool_info` reports its architecture)
from threadpoolctl import threadpool_info

from vizbow.runtime.process import configure_process

TOPICS = (
    "features",
    "coding",
    "constellations",
    "search",
    "search_page",
    "pipeline",
    "commands",
    "pages",
    "compare",
    "lessons",
    "classroom",
    "scale",
    "presets",
)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@click.option("--rows-only", is_flag=True, hidden=True)
def main(data: Path, topics: tuple[str, ...], rows_only: bool) -> None:
    """DATA is a directory that contains scene15, flowers17, caltech5, landmarks and neutral."""
    if rows_only:
        _print_rows(topics[0], data.resolve())
        return
    architectures = ", ".join({str(library.get("architecture")) for library in threadpool_info()})
    print(f"{os.process_cpu_count()} cores; BLAS kernels: {architectures}\n")
    print("| Work | VizBoW | Peer | Result | Target |\n|---|---|---|---|---|", flush=True)
    failure_count = 0
    for topic in topics or TOPICS:
        # Each topic has its own process and VIZBOW_HOME, so that it starts with empty caches.
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", "benchmarks", str(data), topic, "--rows-only"]
            failure_count += subprocess.call(command, env=os.environ | {"VIZBOW_HOME": home}) != 0
    sys.exit(failure_count)


def _print_rows(topic: str, data_directory: Path) -> None:
    configure_process()
    for row in importlib.import_module(f"benchmarks.{topic}").run_benchmark(data_directory):
        result = row.result if row.meets_target else f"**{row.result}** (missed)"
        cells = row.label, row.value, row.baseline, result, row.target
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
