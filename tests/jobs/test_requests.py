import pytest

from tests.support.jobs import create_setup
from vizbow.jobs import queue
from vizbow.jobs.queue import cancel_job, get_job_status, list_jobs
from vizbow.jobs.requests import JobRequests, decide_task
from vizbow.jobs.tasks import EvaluationTask
from vizbow.storage.workspace import Workspace


@pytest.fixture(autouse=True)
def paused_queue(visitors, monkeypatch):
    monkeypatch.setattr(queue, "dispatch_jobs", lambda: None)


def request_job(requests, workspace, seed=0, automatic=True):
    task = EvaluationTask(setup=create_setup(seed=seed))
    return requests.request_job(workspace, task, "digest", "slot", automatic=automatic)


def test_manual_job_does_not_start():
    workspace = Workspace.for_owner()
    assert request_job(JobRequests(), workspace, automatic=False) is None
    assert list_jobs(workspace) == []


def test_superseded_job_restarts_but_one_that_the_user_cancelled_does_not():
    requests, workspace = JobRequests(), Workspace.for_owner()
    first, second = (request_job(requests, workspace, seed) for seed in (0, 1))
    assert [get_job_status(job).state for job in (first, second)] == ["cancelled", "waiting"]
    assert get_job_status(request_job(requests, workspace)).state == "waiting"
    cancel_job(first)
    assert get_job_status(request_job(requests, workspace)).state == "cancelled"


def test_visitors_share_one_job_on_a_built_in_set(visitors):
    (job,) = {request_job(JobRequests(), workspace) for workspace in visitors}
    assert job.workspace not in visitors


def test_only_a_small_task_starts_automatically(visitors):
    setups = create_setup(), create_setup(coding="sparse", words=20000, max_side=400, grid="fine")
    decisions = [decide_task(visitors[0], EvaluationTask(setup=setup), "") for setup in setups]
    assert [decision.starts_automatically for decision in decisions] == [True, False]
