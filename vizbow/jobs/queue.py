"""The machine's job queue. Each job runs in a low-priority process, which can be cancelled.

A waiting job has a ticket in the queue directory and no process.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from vizbow.errors import InputError
from vizbow.evaluation.run import Run
from vizbow.jobs.job import Job, JobStatus
from vizbow.jobs.policy import check_memory
from vizbow.jobs.queue_lock import get_queue_directory, lock_queue
from vizbow.jobs.task_cache import TaskCache
from vizbow.jobs.task_plugins import get_source_digests, list_task_digests
from vizbow.jobs.tasks import FITTED_FILE_NAME, Task
from vizbow.pipeline.keys import get_method_version
from vizbow.plugins.loading import get_plugin_paths
from vizbow.runtime.atomic import read_file, write_file
from vizbow.runtime.cache import compute_cache_key
from vizbow.runtime.paths import get_data_directory
from vizbow.storage.workspace import Workspace

_WORKER_MODULE = "vizbow.jobs.worker"
# With two, a short job does not wait for the whole of another visitor's long one.
_MAX_RUNNING_JOBS = 2
_MAX_ACTIVE_JOBS_PER_VISITOR = 4
_MAX_FINISHED_JOBS = 100
_MAX_FITTED_FILE_BYTES = 3 << 30
_WORKER_START_TIMEOUT_SECONDS = 60


def find_job(workspace: Workspace, task: Task, collection_digest: str | None = None) -> Job | None:
    """Return the job, in any state, for `task` on the current content of its images.

    With the `collection_digest` of the task's source, a repeated call reads no image files. Only
    the job's directory is cached, so a job that has just started is always found.
    """
    if collection_digest is None:
        job = _locate_job(workspace, task)
    else:
        job = _locate_job_cached(workspace, task, collection_digest)
    return job if job.read_fields("task") else None


def submit_job(workspace: Workspace, task: Task) -> Job:
    """Queue `task`, unless it is already waiting or running.

    Raises
    ------
    InputError
        If the task cannot fit in memory, or a visitor has too many active jobs.
    """
    job, cost = _locate_job(workspace, task), task.estimate_cost(workspace)
    # An image that changed since the last lookup, as in `vocabulary_from`, moves the job.
    _locate_job_cached.invalidate(workspace, task)
    with lock_queue():
        if job.read_fields("task") and get_job_status(job).is_active:
            return job
        check_memory(cost)
        jobs = list_jobs(workspace)
        finished_jobs = [other for other in jobs if not get_job_status(other).is_active]
        if workspace.is_visitor and len(jobs) - len(finished_jobs) >= _MAX_ACTIVE_JOBS_PER_VISITOR:
            raise InputError("You have several jobs waiting. Let one finish, or cancel it.")
        job.kill_worker()  # It can be running although its task.json is damaged.
        for stale_job in (job, *finished_jobs[_MAX_FINISHED_JOBS:]):
            shutil.rmtree(stale_job.directory, ignore_errors=True)
        fields = {"task": task.model_dump(mode="json"), "is_visitor": workspace.is_visitor}
        if source_digests := get_source_digests(task):
            fields["plugins"] = source_digests
        job.write_fields("task", fields | {"submitted": time.time()})
        write_file(job.ticket_path, bytes(job.directory))
        dispatch_jobs()
    return job


def get_job_status(job: Job) -> JobStatus:
    """Return the status of `job`. If it is waiting, also start the jobs that may start."""
    # A finished job needs no lock, so it also shows in a read-only workspace.
    if status := _get_final_status(job):
        return status
    with lock_queue():
        if job.is_running():
            return JobStatus("running", **(job.read_fields("progress") or {"message": "Starting"}))
        if status := _get_final_status(job):
            return status
        if job.was_started() or not job.ticket_path.exists():
            return JobStatus("failed", "The job was stopped. Run it again to carry on from there.")
        dispatch_jobs()
    return JobStatus("waiting", "Waiting for other jobs to finish")


def cancel_job(job: Job) -> None:
    """Stop `job`, unless it has finished, and start the next."""
    with lock_queue():
        job.ticket_path.unlink(missing_ok=True)
        job.kill_worker()
        if not job.read_fields("outcome"):
            job.write_fields("outcome", {"state": "cancelled"})
            # A worker that is killed while it saves leaves a file of any size.
            for path in (job.fitted_path, *job.directory.glob(".*.part")):
                with suppress(OSError):
                    path.unlink()
    dispatch_jobs()


def list_jobs(workspace: Workspace) -> list[Job]:
    """Return the jobs of `workspace`, the newest first."""
    jobs = [Job(path.parent) for path in workspace.root.glob("jobs/*/task.json")]
    submitted_at = {job: fields["submitted"] for job in jobs if (fields := job.read_fields("task"))}
    return sorted(submitted_at, key=submitted_at.__getitem__, reverse=True)


def delete_run(workspace: Workspace, run: Run) -> None:
    """Delete `run`, and the finished job that would still show it."""
    workspace.delete_run(run)
    for job in list_jobs(workspace):
        has_run = job.task.kind == "evaluation" and get_job_status(job).state == "done"
        if has_run and job.load_result().id == run.id:
            shutil.rmtree(job.directory)


def evict_fitted_jobs() -> None:
    """Delete the oldest finished fits of all workspaces until their files fit the size limit."""
    with lock_queue():
        files = []
        for parent in ("", "common/", "visitors/*/"):
            for path in get_data_directory().glob(f"{parent}jobs/*/{FITTED_FILE_NAME}"):
                with suppress(OSError):
                    status = path.stat()
                    files.append((status.st_mtime, status.st_size, path))
        total_bytes = 0
        for _, byte_count, path in sorted(files, reverse=True):
            total_bytes += byte_count
            if total_bytes > _MAX_FITTED_FILE_BYTES and not Job(path.parent).is_running():
                shutil.rmtree(path.parent, ignore_errors=True)


def dispatch_jobs() -> None:
    """Start waiting jobs up to the limit, first those of the least recently served workspace."""
    with lock_queue():
        running_jobs, waiting_jobs = [], []
        for ticket_path in get_queue_directory().glob("*.ticket"):
            job = Job(Path(os.fsdecode(read_file(ticket_path))))
            # Only a process that has the job's plugins can read its task or start its worker.
            if not job.plugin_digests.keys() <= get_source_digests().keys():
                continue
            is_valid = job.ticket_path == ticket_path and job.read_fields("task")
            if not is_valid or job.read_fields("outcome"):
                ticket_path.unlink()
            elif job.is_running():
                running_jobs.append(job)
            elif job.was_started():
                ticket_path.unlink()
            else:
                waiting_jobs.append(job)
        while len(running_jobs) < _MAX_RUNNING_JOBS:
            busy_visitors = {job.workspace for job in running_jobs if job.workspace.is_visitor}
            ready_jobs = [job for job in waiting_jobs if job.workspace not in busy_visitors]
            if not ready_jobs:
                break
            job = min(ready_jobs, key=_get_priority)
            _start_worker(job)
            waiting_jobs.remove(job)
            running_jobs.append(job)


def _get_final_status(job: Job) -> JobStatus | None:
    outcome = job.read_fields("outcome")
    return JobStatus(outcome["state"], outcome["message"], 1) if outcome else None


def _get_priority(job: Job) -> tuple[float, float]:
    last_served_at = Job(job.directory.parent).read_fields("last-start").get("time", 0)
    return last_served_at, job.read_fields("task")["submitted"]


def _start_worker(job: Job) -> None:
    # -P keeps a user's directory named `vizbow` off the import path.
    command = [sys.executable, "-P", "-m", _WORKER_MODULE, str(job.lock_path)]
    command += map(str, get_plugin_paths())
    process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    try:
        job.write_fields("process", {"pid": process.pid})
    except InputError:
        # On a full disk. Without its record, the worker would be started repeatedly.
        process.kill()
        job.ticket_path.unlink()
        raise
    # The caller holds the queue lock, so no process sees the job before its worker has the lock.
    deadline = time.monotonic() + _WORKER_START_TIMEOUT_SECONDS
    while process.poll() is None and not job.is_running():
        if time.monotonic() > deadline:
            process.kill()
        time.sleep(0.01)
    with suppress(psutil.Error):  # The priority may already be lower, and only root can raise it.
        process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    Job(job.directory.parent).write_fields("last-start", {"time": time.time()})


def _locate_job(workspace: Workspace, task: Task) -> Job:
    digests = [*task.compute_image_digests(workspace), *list_task_digests(task)]
    name = compute_cache_key(task.model_dump(mode="json"), digests, get_method_version())
    return Job(workspace.root / "jobs" / name[:16])


_locate_job_cached = TaskCache(_locate_job)
