"""A step whose fit exceeds the inline limit runs as a job."""

import pytest

from tests.support.app_test import assert_no_exception, open_page, wait_for_jobs
from vizbow.jobs import policy
from vizbow.jobs.queue import list_jobs
from vizbow.lessons.loader import get_lesson_directory
from vizbow.storage.workspace import Workspace

LESSON = """
title = "Jobs"
preset = "bow"
settings = "words=9 max_side=96"

[[steps]]
question = "The question"
choices = ["Yes", "No"]
answer = "Yes"
claim = "The claim"
evidence = "{evidence}"
check = ["A.bins = 9"]
"""


def get_html(app):
    return "".join(element.proto.body for element in app.get("html"))


@pytest.mark.parametrize("evidence", ["cells", "accuracy"])
def test_expensive_fit_runs_as_a_job(evidence, tmp_path, monkeypatch):
    monkeypatch.setenv("VIZBOW_HOME", str(tmp_path))
    monkeypatch.setattr(policy, "MAX_INLINE_SECONDS", 0.05)
    get_lesson_directory().mkdir()
    (get_lesson_directory() / "jobs.toml").write_text(LESSON.format(evidence=evidence))
    app = open_page("lessons", lesson="jobs", guess="-1")
    assert "The question" in get_html(app)
    assert len(list_jobs(Workspace.for_owner())) == 1
    wait_for_jobs(Workspace.for_owner())
    assert "The claim" in get_html(assert_no_exception(app.run()))
