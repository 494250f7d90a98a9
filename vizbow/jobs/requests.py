"""The jobs that pages request, and which of them start without a click.

For visitors, an automatic job on a built-in set has the same result for everyone. One job in a
common workspace serves them all, and such jobs never take more than one process.
"""

from contextlib import suppress
from dataclasses import dataclass, field

from vizbow.data.loader import BUILT_IN_DESCRIPTIONS
from vizbow.errors import InputError
from vizbow.jobs.job import Job
from vizbow.jobs.policy import Decision, decide_execution
from vizbow.jobs.queue import cancel_job, find_job, get_job_status, submit_job
from vizbow.jobs.task_cache import TaskCache
from vizbow.jobs.tasks import SetupTask, SweepTask, Task
from vizbow.runtime.paths import get_data_directory
from vizbow.storage.workspace import Workspace

_estimate_cost_cached = TaskCache(lambda workspace, task: task.estimate_cost(workspace))


def decide_task(workspace: Workspace, task: Task, collection_digest: str) -> Decision:
    """Return how `task` may run. Its cost is cached under the digest of its collection."""
    return decide_execution(_estimate_cost_cached(workspace, task, collection_digest))


@dataclass
class JobRequests:
    """One session's automatic jobs. Each is cancelled as soon as its slot requests another."""

    _automatic_jobs: dict[str, Job] = field(default_factory=dict)
    _superseded_jobs: set[Job] = field(default_factory=set)

    def request_job(
        self,
        workspace: Workspace,
        task: SetupTask,
        collection_digest: str,
        slot: str,
        *,
        automatic: bool,
    ) -> Job | None:
        """Return the job for `task`, or None if it needs a click.

        Parameters
        ----------
        slot
            Identifies the part of the page that shows the result.
        automatic
            Whether to start the job if there is none.
        """
        job = find_job(workspace, task, collection_digest)
        if (previous_job := self._automatic_jobs.get(slot)) and previous_job != job:
            del self._automatic_jobs[slot]
            if get_job_status(previous_job).is_active:
                cancel_job(previous_job)
                self._superseded_jobs.add(previous_job)
        # The user did not cancel a superseded job, so it may start again.
        if job and job in self._superseded_jobs:
            if get_job_status(job).state == "cancelled":
                job = None
            else:
                self._superseded_jobs.remove(job)
        if job or not automatic:
            return job
        # If the queue is full, the page shows the start button instead.
        with suppress(InputError):
            if (
                workspace.is_visitor
                and task.setup.source.removeprefix("built-in:") in BUILT_IN_DESCRIPTIONS
            ):
                return _request_common_job(task, collection_digest)
            if not (workspace.is_visitor and isinstance(task, SweepTask)):
                job = self._automatic_jobs[slot] = submit_job(workspace, task)
                self._superseded_jobs.discard(job)
        return job


def _request_common_job(task: Task, collection_digest: str) -> Job:
    workspace = Workspace(get_data_directory() / "common", is_visitor=True)
    job = find_job(workspace, task, collection_digest)
    # A job that was stopped with the server has no outcome, and no visitor could restart it.
    if job and (get_job_status(job).is_active or job.read_fields("outcome")):
        return job
    return submit_job(workspace, task)
