"""Reopening the images of a run, and asking for their location if they have moved."""

import threading
from pathlib import Path

import cachetools
import streamlit as st

from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment, reopen_experiment
from vizbow.evaluation.run import Run
from vizbow.plots.escaping import escape_markdown
from vizbow.storage.workspace import Workspace
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.collections import list_collection_titles, open_collection_key
from vizbow.ui.views.compare.run_selector import load_runs

_CACHE_TTL_SECONDS = 120


def find_experiment(run: Run) -> Experiment | None:
    """Reopen `run` from the first source that has its images, or return None.

    The candidates are its own source, those of runs with the same training images, and the
    current collection.
    """
    collection = view.get_collection()
    related_runs = [
        other for other in load_runs().values() if other.training_digest == run.training_digest
    ]
    sources = [run.setup.source, *(other.setup.source for other in related_runs)]
    if collection.classes == run.classes:
        sources.append(collection.source)
    experiments = (
        _try_reopen_experiment(get_workspace(), run, source, collection.digest)
        for source in dict.fromkeys(sources)
    )
    return next(filter(None, experiments), None)


@cachetools.cached(
    cachetools.TTLCache(64, _CACHE_TTL_SECONDS),
    key=lambda workspace, run, *arguments: (
        workspace,
        run.id,
        run.setup.vocabulary_from,
        *arguments,
    ),
    condition=threading.Condition(),
)
def _try_reopen_experiment(
    workspace: Workspace, run: Run, source: str, collection_digest: str
) -> Experiment | None:
    """`collection_digest` only invalidates the cache when the current collection changes."""
    try:
        return reopen_experiment(run, workspace.open_collection, source)
    except InputError:
        return None


def select_source(label: str, key: str) -> str | None:
    """Show a selector of the visitor's collections. The owner can also type a directory."""
    titles, is_owner = list_collection_titles(), not get_workspace().is_visitor
    selection = st.selectbox(
        label,
        list(titles),
        None,
        lambda name: titles.get(name, name),
        key=key,
        accept_new_options=is_owner,
        placeholder="Pick a collection" + ", or type a folder's path" * is_owner,
    )
    if selection in titles:
        return open_collection_key(selection, view.get_seed()).collection.source
    return str(Path(selection.strip()).expanduser()) if selection and is_owner else None


def show_relocation_form(run: Run) -> None:
    """Ask for the sources of `run`, and store them in it if they hold its images."""
    st.info(
        f"The images of {escape_markdown(run.collection)} are not here, or have changed. "
        "The numbers stand without them. To see the pictures and the evidence, say where they are.",
        icon=":material/folder_open:",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sources = {"source": select_source("Where are the images?", "moved-images")}
        if run.setup.vocabulary_from:
            label = "And those that its words were learned from?"
            sources["vocabulary_from"] = select_source(label, "moved-vocabulary")
        is_submitted = st.button("Look there", disabled=not all(sources.values()))
    if not is_submitted:
        return
    try:
        relocated_run = run.model_copy(update={"setup": run.setup.model_copy(update=sources)})
        experiment = reopen_experiment(relocated_run, get_workspace().open_collection)
        get_workspace().save_run(run.model_copy(update={"setup": experiment.setup}))
    except InputError as error:
        st.warning(escape_markdown(str(error)), icon=":material/info:")
        return
    _try_reopen_experiment.cache_clear()
    st.rerun()
