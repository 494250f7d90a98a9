import os
import time

import psutil
import pytest

from tests.support.jobs import create_setup, wait_for_job
from vizbow.errors import InputError
from vizbow.evaluation.experiment import evaluate_experiment, prepare_experiment
from vizbow.jobs import policy, queue
from vizbow.jobs.job import Job
from vizbow.jobs.queue import cancel_job, find_job, get_job_status, list_jobs, submit_job
from vizbow.jobs.tasks import EvaluationTask
from vizbow.jobs.worker import execute_job
from vizbow.storage.workspace import Workspace


def create_task(seed=0, **settings):
    return EvaluationTask(setup=create_setup(seed=seed, **settings))


def create_slow_task(seed):
    return create_task(seed, coding="sparse", words=20000, beta=0.02, grid="fine", max_side=400)


def test_killed_job_fails_and_a_rerun_matches_direct_evaluation(visitors):
    workspace = visitors[0]
    job = submit_job(workspace, create_task())
    job.find_process().kill()
    assert wait_for_job(job)[:2] == (
        "failed",
        "The job was stopped. Run it again to carry on from there.",
    )
    assert wait_for_job(submit_job(workspace, create_task())).state == "done"
    result = find_job(workspace, create_task()).load_result()
    assert (
        result.scores == evaluate_experiment(prepare_experiment(create_task().setup)).scores
    ).all()
    assert [run.id for run in workspace.list_runs()] == [result.id]
    assert visitors[1].list_runs() == list_jobs(visitors[1]) == []


def test_failed_job_reports_the_error_message(visitors, inline_worker):
    status = wait_for_job(submit_job(visitors[0], create_task(max_side=4)))
    assert status.state == "failed" and "No features" in status.message


def test_cancel_ends_the_process_and_the_least_recently_served_visitor_starts_next(visitors):
    first_visitor, second_visitor, third_visitor = visitors
    first, *queued = [submit_job(first_visitor, create_slow_task(seed)) for seed in range(4)]
    with pytest.raises(InputError, match="several jobs"):
        submit_job(first_visitor, create_slow_task(9))
    other, last = (
        submit_job(second_visitor, create_slow_task(0)),
        submit_job(third_visitor, create_slow_task(0)),
    )
    states = [get_job_status(job).state for job in (first, queued[0], other, last)]
    assert states == ["running", "waiting", "running", "waiting"]

    process = first.find_process()
    cancel_job(first)
    assert not process.is_running()
    states = [get_job_status(job).state for job in (first, queued[0], last)]
    assert states == ["cancelled", "waiting", "running"]


def test_step_of_the_system_clock_does_not_affect_a_running_job(visitors, monkeypatch):
    job = submit_job(visitors[0], create_slow_task(0))
    process = job.find_process()
    create_time, get_time = psutil.Process.create_time, time.time
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: create_time(self) + 3600)
    monkeypatch.setattr(time, "time", lambda: get_time() + 3600)
    assert get_job_status(job).state == "running"
    cancel_job(job)
    assert not process.is_running()


def test_cancel_never_kills_an_unrelated_process(visitors):
    job = submit_job(visitors[0], create_slow_task(0))
    worker = job.find_process()
    job.write_fields("process", {"pid": psutil.Process().pid})
    try:
        assert (get_job_status(job).state, job.find_process()) == ("running", None)
    finally:
        job.write_fields("process", {"pid": worker.pid})


def test_unwritable_data_directory_gives_a_plain_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path / "file" / "home"))
    with pytest.raises(InputError, match="Set VIZBOW_HOME"):
        submit_job(Workspace.for_owner(), create_task())


def test_job_that_exceeds_available_memory_is_refused_before_it_starts(visitors, monkeypatch):
    monkeypatch.setattr(policy, "get_available_bytes", lambda: 100 << 20)
    with pytest.raises(InputError, match="100 MB is available"):
        submit_job(visitors[0], create_task())
    assert list_jobs(visitors[0]) == []


def test_worker_checks_memory_again(visitors, monkeypatch):
    monkeypatch.setattr(queue, "dispatch_jobs", lambda: None)
    job = submit_job(visitors[0], create_task())
    monkeypatch.setattr(policy, "get_available_bytes", lambda: 100 << 20)
    execute_job(job)
    assert "100 MB is available" in get_job_status(job).message


def test_job_that_starts_during_a_lookup_is_found_by_the_next(visitors, inline_worker, monkeypatch):
    workspace, task, read_fields = visitors[0], create_task(), Job.read_fields

    def read_then_submit(job, name):
        fields = read_fields(job, name)
        monkeypatch.setattr(Job, "read_fields", read_fields)
        submit_job(workspace, task)
        return fields

    monkeypatch.setattr(Job, "read_fields", read_then_submit)
    assert find_job(workspace, task, "digest") is None
    assert [find_job(workspace, task, "digest")] == list_jobs(workspace)


def test_oldest_fitted_files_of_all_workspaces_are_evicted(visitors, monkeypatch):
    monkeypatch.setattr(queue, "_MAX_FITTED_FILE_BYTES", 2500)
    jobs = [Job(workspace.root / "jobs" / "job") for workspace in visitors]
    for mtime, job in enumerate(jobs):
        job.directory.mkdir(parents=True)
        job.fitted_path.write_bytes(bytes(1000))
        os.utime(job.fitted_path, (mtime, mtime))
    queue.evict_fitted_jobs()
    assert [job.directory.exists() for job in jobs] == [False, True, True]
