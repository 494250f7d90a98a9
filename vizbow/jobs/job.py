"""One job: its directory and its worker process.

The directory holds `task.json`, then `process.json` and `progress.json` while the job runs, and
last `outcome.json`. The worker holds `worker.lock`, so liveness does not depend on the clock.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import psutil
from filelock import FileLock, Timeout

from vizbow.data.downloads import DOWNLOADS
from vizbow.errors import InputError
from vizbow.jobs.job_files import read_job_file
from vizbow.jobs.queue_lock import get_queue_directory, lock_queue
from vizbow.jobs.tasks import FITTED_FILE_NAME, TASK_ADAPTER, DownloadTask, Task
from vizbow.runtime.atomic import write_file
from vizbow.runtime.cache import compute_cache_key
from vizbow.storage.workspace import Workspace


class JobStatus(NamedTuple):
    """The state and progress of a job."""

    state: Literal["waiting", "running", "done", "failed", "cancelled"]
    message: str = ""
    """The current step, or the reason for a failure."""
    fraction: float = 0
    seconds_left: float | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ("waiting", "running")


@dataclass(frozen=True)
class Job:
    """A handle on a job's directory. All state is on disk, so it persists across sessions."""

    directory: Path

    @property
    def task(self) -> Task:
        return TASK_ADAPTER.validate_python(self._read_required_fields("task")["task"])

    @property
    def workspace(self) -> Workspace:
        is_visitor = self._read_required_fields("task")["is_visitor"]
        return Workspace(self.directory.parent.parent, is_visitor)

    @property
    def plugin_digests(self) -> dict[str, str]:
        """The source digest of each plugin of the task. It is readable without those plugins."""
        return dict(read_job_file(self.directory / "task.json").get("plugins", {}))

    @property
    def ticket_path(self) -> Path:
        return get_queue_directory() / f"{compute_cache_key(str(self.directory))}.ticket"

    @property
    def lock_path(self) -> Path:
        return self.directory / "worker.lock"

    @property
    def fitted_path(self) -> Path:
        return self.directory / FITTED_FILE_NAME

    def load_result(self) -> Any:
        """Return the parsed result of a job that is done. It is read only once."""
        try:
            return _load_result(self, (self.directory / "outcome.json").stat().st_mtime_ns)
        except FileNotFoundError:
            raise InputError("The job has no result. Run it again.") from None

    def was_started(self) -> bool:
        """Return whether a worker was ever started for the job."""
        return (self.directory / "process.json").exists()

    def is_running(self) -> bool:
        """Return whether a worker holds the job's lock, which the OS releases when it dies."""
        # Under the queue lock, one probe cannot mistake another for the worker.
        with lock_queue():
            try:
                if self.lock_path.exists():
                    with FileLock(self.lock_path, blocking=False):
                        pass
            except Timeout:
                return True
        return False

    def find_process(self) -> psutil.Process | None:
        """Return the job's worker process if it is running."""
        if self.is_running() and (fields := self.read_fields("process")):
            with suppress(psutil.Error):
                process = psutil.Process(fields["pid"])
                # A damaged file could name an unrelated process, which must never be killed.
                if str(self.lock_path) in process.cmdline():
                    return process
        return None

    def kill_worker(self) -> None:
        """Kill the job's worker process if it is running."""
        if process := self.find_process():
            with suppress(psutil.Error):
                process.kill()
                process.wait(1)

    def read_fields(self, name: str) -> dict[str, Any]:
        """Return the fields of `name`.json, or an empty dict if it is missing or damaged."""
        fields = read_job_file(self.directory / f"{name}.json")
        try:
            if fields and name == "task":
                task = TASK_ADAPTER.validate_python(fields["task"])
                if isinstance(task, DownloadTask) and task.name not in DOWNLOADS:
                    return {}
            elif fields.get("state") == "done":
                task = self.task
                task.parse_result(fields["result"])
                if task.saves_fitted_file and not self.fitted_path.exists():
                    return {}
        except ValueError, TypeError:
            return {}
        return fields

    def write_fields(self, name: str, fields: dict[str, Any]) -> None:
        """Replace `name`.json atomically."""
        write_file(self.directory / f"{name}.json", json.dumps(fields).encode())

    def _read_required_fields(self, name: str) -> dict[str, Any]:
        if fields := self.read_fields(name):
            return fields
        raise InputError(f"The job's {name}.json is missing or damaged. Run the job again.")


@lru_cache(64)
def _load_result(job: Job, modified_at: int) -> Any:
    return job.task.parse_result(job._read_required_fields("outcome")["result"])
