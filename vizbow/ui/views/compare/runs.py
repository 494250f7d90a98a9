"""The tab of all finished runs: a table, a chart, and renaming, deletion, import and export."""

from functools import partial

import streamlit as st

from vizbow.errors import InputError
from vizbow.evaluation.run import Run
from vizbow.jobs.queue import delete_run, get_job_status, list_jobs
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.results import plot_accuracy_against_size, tabulate_predictions, tabulate_runs
from vizbow.storage.run_format import serialize_run
from vizbow.storage.run_groups import RunGroup, group_runs
from vizbow.storage.trash import Deletion
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.views.compare.parameters import RUN, RUN_GROUP, SIDE_PARAMETERS, TAB
from vizbow.ui.views.compare.run_selector import format_run_key, load_runs, select_side
from vizbow.ui.widgets.controls import show_controlled, show_errors_as_toast
from vizbow.ui.widgets.export import show_download_button, show_export_menu, show_table
from vizbow.ui.widgets.job_status import watch_jobs
from vizbow.ui.widgets.trash_menu import show_delete_button, show_trash_menu

_MAX_UPLOAD_MEGABYTES = 200
_IMPORT_COUNT_KEY = "run-import-count"


def show_runs_tab() -> None:
    """Show the active jobs, and the runs of one collection."""
    workspace = get_workspace()
    if active_jobs := [job for job in list_jobs(workspace) if get_job_status(job).is_active]:
        watch_jobs(active_jobs, "runs", show_titles=True)
    runs_by_key = load_runs()
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    if not runs_by_key:
        st.caption("No run has finished yet. Each evaluation, here or in a terminal, is kept.")
        _show_import_menu()
        show_trash_menu(_select_restored_run, "small")
        return
    groups = group_runs(list(runs_by_key.values()), workspace, view.get_collection())
    title = _get_selected_group(groups)
    with toolbar:
        show_controlled(
            st.selectbox,
            "Runs on",
            "selection-runs-on",
            title,
            lambda new_title: update_parameters({RUN_GROUP: new_title, RUN: None}),
            options=list(groups),
            width=260,
        )
        st.caption("The table shows only the settings in which these runs differ.")
        _show_import_menu()
    runs = groups[title].runs
    keys = [format_run_key(run) for run in runs]
    index = keys.index(RUN.get(default=keys[0], choices=keys))
    # Outside predictions and scores have no size to plot.
    sized_keys = [key for key in keys if runs_by_key[key].dimensions]
    selected_index = sized_keys.index(keys[index]) if keys[index] in sized_keys else None
    sized_runs, table = [runs_by_key[key] for key in sized_keys], tabulate_runs(runs)
    charts = [plot_accuracy_against_size(sized_runs, selected_index)] if sized_runs else []
    with toolbar:
        figures = {"Accuracy against size": charts} if charts else {}
        show_export_menu("runs", figures, {"Runs": lambda: table})
        show_trash_menu(_select_restored_run, "small")
    show_table(table, "Runs", index)

    left, right = st.columns([3, 2], gap="medium")
    with left:
        for chart in charts:
            show_canvas(
                chart, "sizes", on_pick=lambda pick: RUN.set(sized_keys[pick.target_index or 0])
            )
    with right, st.container(border=True):
        show_controlled(
            st.selectbox,
            "Run",
            "run",
            keys[index],
            RUN.set,
            options=keys,
            format_func=lambda key: f"{keys.index(key) + 1}. {runs_by_key[key].name}",
        )
        _show_run_actions(runs[index])


def _get_selected_group(groups: dict[str, RunGroup]) -> str:
    """Return the title of the group that the link names, by a current or a former name."""
    name, run_key = RUN_GROUP.get(), RUN.get()
    current_name = get_workspace().names.resolve_alias(name)

    def rank_group(title: str) -> tuple[bool, ...]:
        runs = groups[title].runs
        is_named = title in (name, current_name) or any(run.collection == name for run in runs)
        has_run = any(format_run_key(run) == run_key for run in runs)
        return is_named and has_run, title == name, is_named, groups[title].is_current

    return max(groups, key=rank_group)


def _select_run(run: Run) -> None:
    update_parameters({RUN_GROUP: run.collection, RUN: format_run_key(run)})


def _select_restored_run(deletion: Deletion) -> None:
    if deletion.kind == "run" and (run := get_workspace().run_store.find_run(deletion.target_id)):
        _select_run(run)


def _show_run_actions(run: Run) -> None:
    workspace = get_workspace()

    def rename_run(name: str) -> None:
        if not name.strip():
            raise InputError("A run needs a name.")
        workspace.save_run(run.model_copy(update={"name": name.strip()}))

    def compare_run(side: str) -> None:
        select_side(side, format_run_key(run))
        TAB.set(None)

    def delete_and_deselect_run() -> None:
        delete_run(workspace, run)
        for side, parameter in SIDE_PARAMETERS.items():
            if parameter.get() == format_run_key(run):
                select_side(side, None)

    is_in_workspace = any(stored_run.id == run.id for stored_run in workspace.list_runs())
    if is_in_workspace:
        show_controlled(st.text_input, "Name", "run-name", run.name, rename_run, max_chars=200)
    else:
        st.caption("A reference run, which comes with VizBoW.")
    with st.container(horizontal=True, gap="xsmall"):
        for side in SIDE_PARAMETERS:
            st.button(f"Compare as {side.upper()}", on_click=compare_run, args=[side], size="small")
        if not run.unrepeatable_reason:
            st.button(
                "Use its recipe", on_click=view.adopt_recipe, args=[run.setup.recipe], size="small"
            )
    if run.unrepeatable_reason:
        st.caption(escape_markdown(run.unrepeatable_reason))
    with st.container(horizontal=True, gap="xsmall"):
        redacted_run = run.model_copy(update={"setup": workspace.redact_setup(run.setup)})
        create_content = partial(serialize_run, redacted_run)
        show_download_button("Run file", create_content, f"{run.id}.run.json", "application/json")
        tables = {"Predictions": partial(tabulate_predictions, run)}
        setups = {} if run.unrepeatable_reason else {"this run": run.setup}
        show_export_menu("run", tables=tables, setups=setups, multi_label=run.multi_label)
        if is_in_workspace:
            question = f"Delete the run {escape_markdown(run.name)}?"
            show_delete_button(
                "Delete", question, "Delete this run", run.id, delete_and_deselect_run
            )


def _show_import_menu() -> None:
    # A new key clears the uploader, so that a file is not imported again with the next one.
    key = f"run-files-{st.session_state.setdefault(_IMPORT_COUNT_KEY, 0)}"

    def import_files() -> None:
        for file in st.session_state[key]:
            with show_errors_as_toast():
                _select_run(get_workspace().import_run(file.getvalue()))
        st.session_state[_IMPORT_COUNT_KEY] += 1

    st.popover("Import", icon=":material/upload:", size="small").file_uploader(
        "Run files",
        "json",
        True,
        key,
        on_change=import_files,
        max_upload_size=_MAX_UPLOAD_MEGABYTES,
    )
