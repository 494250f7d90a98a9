"""The wall-clock time and peak memory of whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple


class ProcessResult(NamedTuple):
    """The measurements and the standard output of a successful process."""

    seconds: float
    peak_gigabytes: float
    stdout: bytes

    def parse_json(self) -> Any:
        return json.loads(self.stdout)


def run_module(
    *arguments: object, home: Path | None = None, cores: slice = slice(None)
) -> ProcessResult:
    """Run `python -m ARGUMENTS`. Raise RuntimeError, with its standard error, if it fails.

    Parameters
    ----------
    home
        The value of VIZBOW_HOME. By default, a temporary directory, so that the cache is empty.
    cores
        The slice of the available cores to which the process is pinned.
    """
    core_list = ",".join(map(str, sorted(os.sched_getaffinity(0))[cores]))
    command = ["taskset", "-c", core_list, sys.executable, "-m", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as empty_home, tempfile.TemporaryFile() as stderr:
        environment = os.environ | {"VIZBOW_HOME": str(home or empty_home)}
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, env=environment
        ) as process:
            assert process.stdout
            stdout = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            stderr.seek(0)
            raise RuntimeError(stderr.read().decode())
    return ProcessResult(seconds, usage.ru_maxrss * 1024 / 1e9, stdout)


def run_evaluate(
    source: object, options: str, home: Path | None = None, cores: slice = slice(None)
) -> ProcessResult:
    """Run `vizbow evaluate SOURCE OPTIONS --json`. See `run_module`."""
    return run_module(
        "vizbow", "evaluate", source, *options.split(), "--json", home=home, cores=cores
    )


def compile_kernels(options: str) -> None:
    """Fill Numba's cache for the recipe of `options`, so that no timing includes compilation."""
    run_evaluate("samples", f"{options} --set words=16 --set max_side=96")
