"""A mutated job file gives a valid result or an InputError."""

import json
import random

from tests.support.mutation import mutate_text
from vizbow.evaluation.run import Setup
from vizbow.jobs.job import Job
from vizbow.jobs.queue import dispatch_jobs, get_job_status, list_jobs
from vizbow.jobs.tasks import DownloadTask, EvaluationTask
from vizbow.recipe.presets import get_preset
from vizbow.storage.workspace import Workspace


def test_damaged_job_file_gives_a_usable_status(tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    generator, job, states = random.Random(0), Job(tmp_path / "jobs" / "job"), set()
    job.directory.mkdir(parents=True)
    job.ticket_path.parent.mkdir()
    tasks = [
        DownloadTask(name="flowers17", files=()),
        EvaluationTask(setup=Setup(source="samples", recipe=get_preset("bow"))),
    ]
    for _ in range(500):
        task = generator.choice(tasks).model_dump(mode="json")
        files = {
            "task": {"task": task, "is_visitor": False, "submitted": 1.5},
            "process": {"pid": 2**30},
            "progress": {"message": "Coding", "fraction": 0.5, "seconds_left": 3.0},
            "outcome": {"state": "done", "result": "directory"},
        }
        texts = {
            job.directory / f"{name}.json": json.dumps(fields) for name, fields in files.items()
        }
        texts[job.ticket_path] = str(job.directory)
        damaged = generator.choice(list(texts))
        texts[damaged] = mutate_text(texts[damaged], generator)
        for path, text in texts.items():
            path.write_text(text, errors="surrogateescape")
        dispatch_jobs()
        assert 0 <= job.read_fields("progress").get("fraction", 0) <= 1
        assert job.find_process() is None
        for listed in list_jobs(Workspace.for_owner()):
            states.add(state := get_job_status(listed).state)
            assert listed.task.title and listed.workspace.root == tmp_path
            assert state == "failed" or listed.load_result() is not None
    assert states == {"done", "failed"}
