"""The tab that ranks the runs on the current split, and takes files of outside results."""

from functools import partial
from pathlib import PurePath

import streamlit as st

from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.outside.scoring import (
    RESULT_SUFFIXES,
    check_scorable,
    create_template,
    list_run_names,
)
from vizbow.evaluation.ranking import RankedRun, rank_runs, select_split_runs
from vizbow.jobs.job import Job
from vizbow.jobs.outside_results import submit_results
from vizbow.jobs.queue import get_job_status, list_jobs
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.gallery import plot_gallery
from vizbow.plots.ranking import plot_ranking, summarize_ranking, tabulate_ranking
from vizbow.plots.spec.tables import render_csv
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.views.compare.parameters import TAB
from vizbow.ui.views.compare.run_selector import format_run_key, load_runs, select_side
from vizbow.ui.widgets.export import show_download_button, show_table
from vizbow.ui.widgets.job_status import watch_jobs

_MAX_UPLOAD_MEGABYTES = 200
_PLACEHOLDER_IMAGE_COUNT = 16
_UPLOAD_COUNT_KEY, _MESSAGES_KEY, _JOBS_KEY = "result-uploads", "result-messages", "result-jobs"
_FORMATS_HELP = (
    "A table has an `image` column, and a `predicted` column or one of scores for each class. "
    "A `.npy` file has predictions or scores in the template's order. A `.npz` file has `names`, "
    "and `predictions`, `scores`, or the `embeddings` of the training and test images."
)


def show_ranking_tab() -> None:
    """Show the ranking beside the uploader, or the test images while there is no run."""
    experiment = view.get_experiment()
    check_scorable(experiment)
    ranking = rank_runs(select_split_runs(load_runs().values(), experiment))
    left, right = st.columns([3, 2], gap="medium")
    with right:
        _show_uploader(experiment)
    _show_upload_outcomes()
    if not ranking:
        with left:
            st.caption("No run has been scored on these test images yet:")
            items = experiment.split.test[:_PLACEHOLDER_IMAGE_COUNT]
            show_canvas(plot_gallery(items), "waiting", tile_width=100)
        return
    with left:
        show_canvas(plot_ranking(ranking), "ranking", on_pick=partial(_compare_with_best, ranking))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Intervals are 95%, and differences are paired by image. "
            "Pick a point to compare that run with the best."
        )
        show_download_button(
            "Ranking as CSV",
            lambda: render_csv(tabulate_ranking(ranking)),
            "ranking.csv",
            "text/csv",
        )
    show_table(summarize_ranking(ranking), "Ranking")


def _compare_with_best(ranking: list[RankedRun], pick: Pick) -> None:
    select_side("a", format_run_key(ranking[0].run))
    select_side("b", format_run_key(ranking[pick.target_index or 0].run))
    TAB.set(None)


def _show_uploader(experiment: Experiment) -> None:
    # A new key clears the uploader, so that a file is not scored again with the next one.
    key = f"result-files-{st.session_state.setdefault(_UPLOAD_COUNT_KEY, 0)}"

    def submit_files() -> None:
        files, messages = st.session_state[key], []
        names = list_run_names([PurePath(file.name) for file in files])
        for file, name in zip(files, names, strict=True):
            try:
                result = submit_results(
                    get_workspace(), experiment, file.name, name, file.getvalue()
                )
            except InputError as error:
                messages.append(f"{name} is not ranked. {error}")
                continue
            if isinstance(result, Job):
                st.session_state.setdefault(_JOBS_KEY, {})[result] = name
            else:
                messages += [f"{name}: {note}" for note in result.notes]
        st.session_state[_MESSAGES_KEY] = messages
        st.session_state[_UPLOAD_COUNT_KEY] += 1

    st.file_uploader(
        "Add outside results: predictions, scores or embeddings",
        list(RESULT_SUFFIXES),
        True,
        key,
        _FORMATS_HELP,
        on_change=submit_files,
        max_upload_size=_MAX_UPLOAD_MEGABYTES,
    )
    st.caption(
        f"Each file becomes a run, named after it. It needs a row for each of the "
        f"{len(experiment.split.test):,} test images of the sidebar's collection and seed."
    )
    show_download_button(
        "Template", lambda: render_csv(create_template(experiment)), "template.csv", "text/csv"
    )


def _show_upload_outcomes() -> None:
    messages, names = (
        st.session_state.setdefault(_MESSAGES_KEY, []),
        st.session_state.get(_JOBS_KEY, {}),
    )
    for job in list(names):
        if not (status := get_job_status(job)).is_active:
            name = names.pop(job)
            messages += [f"{name} is not ranked. {status.message}"] * (status.state == "failed")
    if messages:
        st.warning("\n\n".join(map(escape_markdown, messages)), icon=":material/info:")
    if active_jobs := [job for job in list_jobs(get_workspace()) if get_job_status(job).is_active]:
        watch_jobs(active_jobs, "ranking", show_titles=True)
