import pytest

from vizbow.jobs import queue
from vizbow.jobs.worker import execute_job
from vizbow.storage.workspace import Workspace


@pytest.fixture
def visitors(tmp_path, monkeypatch):
    """Three visitors' workspaces, with a queue of their own."""
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "home"))
    workspaces = [Workspace.for_visitor(name) for name in "abc"]
    yield workspaces
    monkeypatch.setattr(queue, "dispatch_jobs", lambda: None)
    for workspace in workspaces:
        for job in queue.list_jobs(workspace):
            queue.cancel_job(job)


@pytest.fixture
def inline_worker(monkeypatch):
    """Execute each job in this process, when it is dispatched."""
    monkeypatch.setattr(queue, "_start_worker", execute_job)
