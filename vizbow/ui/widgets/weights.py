"""What a page shows in place of a result that needs a missing backbone."""

import streamlit as st

from vizbow.features.backbones.weights import (
    MissingBackboneError,
    is_extra_installed,
    is_hub_name,
)
from vizbow.jobs.queue import find_job, get_job_status
from vizbow.jobs.tasks import DownloadWeightsTask
from vizbow.plots.escaping import escape_markdown
from vizbow.recipe.schema import Recipe
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.widgets import job_status


def require_weights(recipe: Recipe, slot: str) -> bool:
    """Return whether the backbones of `recipe` are here. Otherwise show how to get the first."""
    try:
        recipe.check_weights()
    except MissingBackboneError as error:
        show_missing_backbone(error, slot)
        return False
    return True


def show_missing_backbone(error: MissingBackboneError, slot: str) -> None:
    """Show the owner a download button or its progress, and a visitor whom to ask."""
    workspace, name = get_workspace(), error.backbone
    if workspace.is_visitor:
        message = f"This server does not have the backbone {name}. Only its owner can add one."
        job_status.show_refusal(message)
        return
    if not (is_extra_installed() and is_hub_name(name)):
        job_status.show_refusal(str(error))
        return
    st.info(
        f"This recipe needs the weights of {escape_markdown(name)}. They are downloaded once, "
        "from the Hugging Face hub.",
        icon=":material/download:",
    )
    task, slot = DownloadWeightsTask(backbone=name), f"weights-{slot}"
    job = find_job(workspace, task)
    status = get_job_status(job) if job else None
    if job and status and status.is_active:
        job_status.watch_jobs([job], slot)
    else:
        job_status.show_start_button(task, status, slot, "Download the weights")
