"""The gate for the map and the audit of the current collection."""

from typing import cast

import streamlit as st

from vizbow.evaluation.experiment import Experiment
from vizbow.inspection.audit import AUDIT_PRESET, ImageAudit
from vizbow.inspection.collection_map import CollectionMap, align_map
from vizbow.inspection.image_arrays import ImageArrays
from vizbow.jobs.analysis import analyse_inline, load_job_analysis
from vizbow.jobs.policy import decide_execution
from vizbow.jobs.tasks import AuditTask, MapTask
from vizbow.recipe.presets import get_preset
from vizbow.ui.state import view
from vizbow.ui.widgets.job_status import require_finished_job

_DISPLAYED_MAP_KEY = "displayed-map"


def require_collection_map(slot: str) -> CollectionMap | None:
    """Return the map under the current recipe, or show its progress, button or refusal."""
    experiment = view.get_experiment()
    task = MapTask(setup=experiment.setup)
    return cast(CollectionMap | None, _require_arrays(task, experiment, slot, "Draw the map"))


def require_image_audit(slot: str) -> ImageAudit | None:
    """Return the audit under the audit's own recipe, or show its progress, button or refusal."""
    experiment = view.get_experiment().with_recipe(get_preset(AUDIT_PRESET))
    task = AuditTask(setup=experiment.setup)
    return cast(ImageAudit | None, _require_arrays(task, experiment, slot, "Audit the images"))


def require_displayed_map(slot: str) -> CollectionMap | None:
    """Return the map, aligned with the last one shown. While a job runs, return that last one."""
    items = view.get_collection().items
    previous: CollectionMap | None = st.session_state.get(_DISPLAYED_MAP_KEY)
    if (current := require_collection_map(slot)) is None:
        return previous.select_items(items) if previous and previous.has_items(items) else None
    if previous:
        current = align_map(current, previous)
    st.session_state[_DISPLAYED_MAP_KEY] = current
    return current


def _require_arrays(
    task: MapTask | AuditTask, experiment: Experiment, slot: str, label: str
) -> ImageArrays | None:
    """The session keeps the last result, so that relabelling or excluding computes nothing."""
    collection, setup = experiment.collection, experiment.setup
    inputs = view.get_collection_key(), view.get_selected_classes(), setup.seed, setup.recipe
    session_key = f"last-{task.kind}"
    last_inputs, result = st.session_state.get(session_key, (None, None))
    if last_inputs != inputs or not result.has_items(collection.items):
        decision = decide_execution(task.estimate_analysis_cost(experiment))
        if decision.is_inline:
            result = analyse_inline(task, experiment)
        elif job := require_finished_job(task, collection.digest, slot, label, decision=decision):
            result = load_job_analysis(task, job)
        else:
            return None
        st.session_state[session_key] = inputs, result
    return cast(ImageArrays, result).select_items(collection.items)
