"""Background jobs on a page: the estimate, the start button, the progress bar and Cancel."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from vizbow.jobs.job import Job, JobStatus
from vizbow.jobs.policy import Decision
from vizbow.jobs.queue import cancel_job, find_job, get_job_status, submit_job
from vizbow.jobs.requests import JobRequests, decide_task
from vizbow.jobs.tasks import SetupTask, Task
from vizbow.plots.escaping import escape_markdown
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.widgets.controls import show_errors_as_toast
lazy from vizbow.ui.widgets.weights import require_weights

POLL_SECONDS = 0.5


def require_result(
    task: SetupTask, collection_digest: str, slot: str, label: str, *, autostart: bool | None = None
) -> Any:
    """Return the task's result, or None. See `require_finished_job`."""
    job = require_finished_job(task, collection_digest, slot, label, autostart=autostart)
    return job.load_result() if job else None


def require_finished_job(
    task: SetupTask,
    collection_digest: str,
    slot: str,
    label: str,
    *,
    autostart: bool | None = None,
    decision: Decision | None = None,
) -> Job | None:
    """Return the task's job if it is done. Otherwise show its progress, button or refusal.

    Parameters
    ----------
    slot
        Identifies the position on the page.
    label
        The text of the start button.
    autostart
        Whether the job starts without a click. None leaves that to the policy.
    decision
        The policy's decision, if the caller already has it.
    """
    if not require_weights(task.setup.recipe, slot):
        return None
    decision = decision or decide_task(get_workspace(), task, collection_digest)
    if autostart is None or decision.is_refused:
        autostart = decision.starts_automatically
    job = resolve_job(task, collection_digest, slot, autostart=autostart)
    status = get_job_status(job) if job else None
    if status and status.state == "done":
        return job
    if job and status and status.is_active:
        watch_jobs([job], slot, estimated_seconds=decision.wall_seconds)
    else:
        show_start_button(task, status, slot, label, decision)
    return None


def find_finished_job(task: Task, collection_digest: str) -> Job | None:
    """Return this workspace's job for `task` if it is done. Show and start nothing."""
    job = find_job(get_workspace(), task, collection_digest)
    return job if job and get_job_status(job).state == "done" else None


def resolve_job(
    task: SetupTask, collection_digest: str, slot: str, *, autostart: bool | None = None
) -> Job | None:
    """Return the task's job if it exists or starts now. See `require_finished_job`."""
    workspace = get_workspace()
    if autostart is None:
        autostart = decide_task(workspace, task, collection_digest).starts_automatically
    requests: JobRequests = st.session_state.setdefault("job-requests", JobRequests())
    return requests.request_job(workspace, task, collection_digest, slot, automatic=autostart)


def show_start_button(
    task: Task, status: JobStatus | None, slot: str, label: str, decision: Decision | None = None
) -> None:
    """Show a button that submits `task`, with its estimated time and any earlier failure.

    If `decision` refuses the task, only its message is shown.
    """

    def submit_task() -> None:
        with show_errors_as_toast():
            submit_job(get_workspace(), task)

    if decision and decision.is_refused:
        show_refusal(decision.message)
        return
    if status and status.state == "failed":
        show_refusal(status.message)
    caption = "Cancelled." if status and status.state == "cancelled" else "Runs in the background."
    if decision:
        caption += f" It takes about {_format_duration(decision.wall_seconds)}."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(label, key=f"start-{slot}", icon=":material/play_arrow:", on_click=submit_task)
        st.caption(caption)


def show_refusal(message: str) -> None:
    """Show why work was refused or has failed."""
    st.warning(escape_markdown(message), icon=":material/info:")


@st.fragment(run_every=POLL_SECONDS)
def watch_jobs(
    jobs: Sequence[Job],
    slot: str,
    *,
    show_titles: bool = False,
    estimated_seconds: float | None = None,
) -> None:
    """Show the progress of `jobs`, and rerun the page as soon as one of them ends."""
    for job in jobs:
        if not (status := get_job_status(job)).is_active:
            st.rerun()
        title = escape_markdown(job.task.title) if show_titles else ""
        show_progress(job, status, slot, title, estimated_seconds)


def show_progress(
    job: Job, status: JobStatus, slot: str, title: str = "", estimated_seconds: float | None = None
) -> None:
    """Show a progress bar. `estimated_seconds` is shown until the job reports its own estimate."""
    text = f"{title} {status.message}"
    if status.seconds_left is not None:
        text += f", {_format_duration(status.seconds_left)} left"
    elif estimated_seconds is not None:
        text += f", about {_format_duration(estimated_seconds)} in all"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.progress(float(status.fraction), text)
        if job.workspace == get_workspace():
            key = f"cancel-{slot}-{job.directory.name}"
            st.button("Cancel", key=key, on_click=cancel_job, args=[job], size="small")


def _format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
