"""Uploaded predictions, scores and embeddings, scored inline or as a job by their cost."""

import hashlib
import tempfile
import time
from contextlib import suppress
from pathlib import Path, PurePath

from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.outside.scoring import (
    check_file_type,
    estimate_scoring_cost,
    score_results_file,
)
from vizbow.evaluation.run import Run
from vizbow.jobs.job import Job
from vizbow.jobs.policy import decide_execution, reserve_inline
from vizbow.jobs.queue import submit_job
from vizbow.jobs.tasks import OutsideResultsTask
from vizbow.recipe.schema import Recipe
from vizbow.runtime.atomic import write_file
from vizbow.storage.workspace import Workspace

_MAX_STAGED_SECONDS = 24 * 3600


def submit_results(
    workspace: Workspace, experiment: Experiment, file_name: str, name: str, content: bytes
) -> Run | Job:
    """Store the upload `content` as the run `name`, or return the job that will.

    Raises
    ------
    InputError
        If the file is invalid, or too costly for this machine.
    """
    check_file_type(PurePath(file_name))
    experiment = experiment.with_recipe(Recipe())
    digest = hashlib.sha256(name.encode() + content).hexdigest()[:32]
    staged_name = digest + PurePath(file_name).suffix.lower()
    with tempfile.TemporaryDirectory() as directory:
        write_file(path := Path(directory, staged_name), content)
        decision = decide_execution(estimate_scoring_cost(path, experiment))
        if decision.is_refused:
            raise InputError(decision.message)
        if decision.is_inline:
            try:
                with reserve_inline(decision.cost):
                    return workspace.add_run(score_results_file(path, name, experiment))
            except InputError as error:
                raise InputError(str(error).replace(staged_name, "The file")) from None
    task = OutsideResultsTask(setup=experiment.setup, name=name, file_name=staged_name)
    path = task.get_path(workspace)
    _delete_abandoned_files(path.parent)
    workspace.check_quota(len(content))
    write_file(path, content)
    try:
        return submit_job(workspace, task)
    except InputError:
        path.unlink()
        raise


def _delete_abandoned_files(directory: Path) -> None:
    """A job deletes its file, unless it is cancelled or killed."""
    for path in directory.glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _MAX_STAGED_SECONDS:
                path.unlink()
