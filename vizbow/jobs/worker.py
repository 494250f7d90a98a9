"""The process that executes one job."""

import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from vizbow.errors import OUT_OF_MEMORY, InputError
from vizbow.runtime.process import configure_process
from vizbow.runtime.progress import Reporter, use_reporter
lazy from vizbow.features.backbones.weights import serves_visitors
lazy from vizbow.jobs.job import Job
lazy from vizbow.jobs.policy import check_memory
lazy from vizbow.jobs.queue import dispatch_jobs, evict_fitted_jobs
lazy from vizbow.jobs.task_plugins import check_source_digests
lazy from vizbow.plugins.loading import load_plugin_files, refresh_plugins

_REPORT_INTERVAL_SECONDS = 0.25


def execute_job(job: Job, plugin_paths: Sequence[Path] = ()) -> None:
    """Execute the job's task, and write the outcome to its directory."""
    try:
        _load_plugins(job, plugin_paths)  # The task cannot be read without its plugins.
        if job.workspace.is_visitor:
            serves_visitors.set()
        task, workspace = job.task, job.workspace
        # Another job may have taken the memory since this one was submitted. This also indexes
        # the images before the reporter is set, as that progress does not predict the remainder.
        check_memory(task.estimate_cost(workspace))
        with use_reporter(_create_reporter(job)):
            result = task.execute(workspace, job.directory)
        if task.saves_fitted_file:
            evict_fitted_jobs()
        job.write_fields("outcome", {"state": "done", "result": result})
        return
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = error.strerror or str(error)
    except MemoryError:
        message = OUT_OF_MEMORY
    except Exception:
        traceback.print_exc()
        message = "VizBoW failed. The terminal that started it shows where."
    job.write_fields("outcome", {"state": "failed", "message": message})


def _load_plugins(job: Job, paths: Sequence[Path]) -> None:
    """Load the plugins of the process that started this one, and check the job's versions."""
    expected_digests = job.plugin_digests
    try:
        refresh_plugins()
        if paths:
            load_plugin_files(paths)
    except InputError:
        if expected_digests:
            raise
    check_source_digests(expected_digests)


def _create_reporter(job: Job) -> Reporter:
    started_at = reported_at = time.monotonic()
    fraction = 0.0

    def write_progress(step: str, completed: int, total: int) -> None:
        nonlocal reported_at, fraction
        fraction, now = max(fraction, min(completed / max(total, 1), 1)), time.monotonic()
        if now - reported_at < _REPORT_INTERVAL_SECONDS:
            return
        reported_at = now
        seconds_left = (now - started_at) * (1 - fraction) / fraction if fraction > 0.02 else None
        with suppress(InputError):
            fields = {"message": step, "fraction": fraction, "seconds_left": seconds_left}
            job.write_fields("progress", fields)

    return write_progress


if __name__ == "__main__":
    configure_process()
    # InputError means that not even the outcome can be written. The job then shows as stopped.
    with suppress(KeyboardInterrupt, InputError):
        # The parent waits for this lock, so it is acquired before the slow imports.
        lock_path = Path(sys.argv[1])
        with FileLock(lock_path, timeout=60):
            execute_job(Job(lock_path.parent), list(map(Path, sys.argv[2:])))
        dispatch_jobs()
