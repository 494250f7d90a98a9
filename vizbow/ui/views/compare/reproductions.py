"""The tab that reproduces the papers' tables in jobs. Only the machine's owner has it."""

from functools import partial

import streamlit as st

from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.snippets import build_reproduce_arguments
from vizbow.jobs.job import Job
from vizbow.jobs.queue import get_job_status, list_jobs, submit_job
from vizbow.jobs.tasks import ReproductionTask
from vizbow.plots.spec.tables import render_csv
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.views.compare.dataset_locator import select_source
from vizbow.ui.views.compare.parameters import STUDY
from vizbow.ui.widgets.controls import show_bound, show_errors_as_toast
from vizbow.ui.widgets.export import show_command, show_download_button, show_table
from vizbow.ui.widgets.job_status import show_start_button, watch_jobs

_STUDY_TITLES = frozendict(
    flowers="Coordinate coding, tables 3 and 4, on Flowers-17",
    voc="Coordinate coding, table 1 or 2, on VOC",
    scenes="The comparisons of tables 1 and 2, on any images",
    constellations="Constellations, figures 4 and 5",
)


def show_reproductions_tab() -> None:
    """Show the form that starts a study, and the jobs of the selected study."""
    st.caption(
        "Our figures beside the papers'. A study can take an hour. It goes on if you leave the "
        "page, and after Cancel it carries on from where it was."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        study = show_bound(
            st.selectbox, "Study", STUDY, options=list(_STUDY_TITLES), format_func=_STUDY_TITLES.get
        )
        fields = {"study": study, "data": select_source("Images", "study-images")}
        if study == "constellations":
            fields["vocabulary_from"] = select_source("Neutral images", "study-vocabulary")
        split_count = st.number_input("Splits", 1, 20, None, placeholder="as usual", width=140)
        if st.button("Reproduce", icon=":material/play_arrow:", disabled=not fields["data"]):
            with show_errors_as_toast():
                request = ReproductionRequest.model_validate(fields | {"splits": split_count})
                submit_job(get_workspace(), ReproductionTask(request=request))
    for job in list_jobs(get_workspace()):
        if isinstance(task := job.task, ReproductionTask) and task.request.study == study:
            with st.container(border=True):
                _show_job(job, task)


def _show_job(job: Job, task: ReproductionTask) -> None:
    show_command(build_reproduce_arguments(task.request))
    status, slot = get_job_status(job), job.directory.name
    if status.is_active:
        watch_jobs([job], slot)
    elif status.state != "done":
        show_start_button(task, status, slot, "Carry on")
    else:
        for table_number, table in enumerate(job.load_result(), 1):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(table.title, width="stretch")
                file_name, key = (
                    f"{task.request.study}-{table_number}.csv",
                    f"{slot}-{table_number}",
                )
                show_download_button(
                    "CSV", partial(render_csv, table), file_name, "text/csv", key=key
                )
            show_table(table, table.title)
            if table.note:
                st.text(table.note)
