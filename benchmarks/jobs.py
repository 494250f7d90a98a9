"""Submitting an evaluation as a job, and waiting for its progress."""

import time
from collections.abc import Callable

from vizbow.evaluation.run import Setup
from vizbow.jobs.job import Job, JobStatus
from vizbow.jobs.queue import get_job_status, submit_job
from vizbow.jobs.tasks import EvaluationTask
from vizbow.recipe.presets import get_preset
from vizbow.storage.workspace import Workspace

_TIMEOUT_SECONDS = 1800


def submit_evaluation(source: str, preset_name: str) -> Job:
    """Start a job that evaluates a preset on `source`, in the owner's workspace."""
    setup = Setup(source=source, recipe=get_preset(preset_name))
    return submit_job(Workspace.for_owner(), EvaluationTask(setup=setup))


def wait_for_status(job: Job, condition: Callable[[JobStatus], bool]) -> None:
    """Poll `job` until `condition` holds. Raise RuntimeError if it ends or times out before."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition(status := get_job_status(job)):
        if not status.is_active or time.monotonic() > deadline:
            raise RuntimeError(f"The job did not reach the expected status: {status}.")
        time.sleep(0.05)
