"""Accuracy against α, shown under the α slider."""

from dataclasses import replace

import streamlit as st

from vizbow.evaluation.sweep import Axis, Sweep
from vizbow.jobs.job import Job
from vizbow.jobs.queue import get_job_status
from vizbow.jobs.requests import decide_task
from vizbow.plots.sweeps import plot_sweep
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.views.compare.sweeps import create_sweep_task, show_sweep_export
from vizbow.ui.widgets.job_status import (
    POLL_SECONDS,
    resolve_job,
    show_progress,
    show_start_button,
)
from vizbow.ui.widgets.setting_controls import is_setting_active

ALPHAS = tuple(f"{step / 10:g}" for step in range(11))
_HEIGHT = 170
_SLOT = "alpha"


def show_alpha_curve() -> None:
    """Show the curve or its job, outside the slider's fragment. α moves only the dashed line."""
    collection = view.get_collection()
    if not is_setting_active("alpha") or len(collection.classes) < 2:
        return
    prefix = f"{view.get_channel_index() + 1}." if len(view.get_recipe().channels) > 1 else ""
    task = create_sweep_task([Axis(setting=f"{prefix}alpha", values=ALPHAS)])
    decision = decide_task(get_workspace(), task, collection.digest)
    job = resolve_job(task, collection.digest, _SLOT, autostart=decision.starts_automatically)
    status = get_job_status(job) if job else None
    if job and status and (status.is_active or status.state == "done"):
        # The curve arrives inside its fragment: a page rerun would interrupt a dragged slider.
        interval = 2 * POLL_SECONDS if status.is_active else None
        st.fragment(_show_job_result, run_every=interval)(job)
    else:
        show_start_button(task, status, _SLOT, "Draw accuracy against α", decision)


def _show_job_result(job: Job) -> None:
    status = get_job_status(job)
    if status.is_active:
        with st.container(height=_HEIGHT + 60, border=False, vertical_alignment="center"):
            show_progress(job, status, _SLOT, "Accuracy against α:")
        return
    if status.state != "done":
        st.rerun()
    sweep: Sweep = job.load_result()

    def select_alpha(pick: Pick) -> None:
        view.update_settings(alpha=ALPHAS[pick.target_index or 0])
        st.rerun()

    figure = plot_sweep(sweep, view.get_channel().alpha)
    with st.container(gap="xxsmall"):
        untitled = replace(figure, title="", description=figure.title)
        show_canvas(untitled, "alpha-curve", height=_HEIGHT, on_pick=select_alpha)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"From {sweep.method}, with 95% intervals. Pick a point to use it.")
            show_sweep_export(sweep, figure)
