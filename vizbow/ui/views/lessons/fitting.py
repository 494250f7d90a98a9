"""Running as jobs the fits of a step that are too expensive for the server."""

from collections.abc import Sequence
from dataclasses import replace

from vizbow.jobs.tasks import EvaluationTask
from vizbow.lessons.context import LessonContext
from vizbow.lessons.runner import check_measurement_cost, decide_case_fit
from vizbow.lessons.schema import Step
from vizbow.ui.widgets.fitting import require_encoder
from vizbow.ui.widgets.job_status import require_result


def require_fitted_cases(
    step: Step, contexts: Sequence[LessonContext]
) -> list[LessonContext] | None:
    """Return `contexts` with the results of the jobs that they need.

    While one is missing, show its progress or its start button, and return None.

    Raises
    ------
    InputError
        If the measurements are too expensive for the server, so that no job would help.
    """
    check_measurement_cost(step, contexts)
    fitted_contexts = []
    for case_index, context in enumerate(contexts):
        decision = decide_case_fit(step, context)
        # A job derives its split from its seed, so it cannot fit a case with a seed offset.
        # `compute_evidence` reports such a case, and a refused one.
        if decision.is_inline or decision.is_refused or context.seed_offset:
            fitted_contexts.append(context)
        elif fitted_context := _require_job_result(step, context, f"lesson-case-{case_index}"):
            fitted_contexts.append(fitted_context)
        else:
            return None
    return fitted_contexts


def _require_job_result(step: Step, context: LessonContext, slot: str) -> LessonContext | None:
    if step.evidence_type.uses_runs:
        task = EvaluationTask(setup=context.experiment.setup)
        run = require_result(task, context.collection.digest, slot, "Train and test")
        return None if run is None else replace(context, job_run=run)
    encoder = require_encoder(context.experiment, context.channel_index, slot=slot)
    return None if encoder is None else replace(context, job_encoder=encoder)
