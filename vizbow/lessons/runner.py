"""Computing a step's evidence: within the server's cost limits, cached, and prefetched."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from vizbow.components import Cost
from vizbow.data.collection import Collection
from vizbow.data.splits import Split
from vizbow.errors import InputError
from vizbow.jobs.policy import (
    MAX_INLINE_BYTES,
    MAX_INLINE_SECONDS,
    Decision,
    decide_encoder_fit,
    decide_execution,
    reserve_inline,
)
from vizbow.lessons.checks import Check
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.accuracy import create_test_experiment
from vizbow.lessons.evidence.base import EvidenceResult
from vizbow.lessons.schema import Step
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.cost import chain_costs
from vizbow.runtime.cache import compute_cache_key

# All sessions share one thread, so that prefetching never starves a page that is waiting.
_prefetch_executor = ThreadPoolExecutor(1, "lesson-prefetch")


def create_context(
    step: Step, collection: Collection, split: Split, seed: int = 0
) -> LessonContext:
    """Return the controls as `step` sets them. The default image is the first test image."""
    items_by_name = {item.name: item for item in collection.items}
    if step.image and step.image not in items_by_name:
        raise InputError(
            f'{collection.name} has no image "{step.image}". Its names look like '
            f'"{collection.items[0].name}".'
        )
    item = items_by_name[step.image] if step.image else (split.test or collection.items)[0]
    return LessonContext(collection, split, item, step.recipe, seed)


def decide_case_fit(step: Step, context: LessonContext) -> Decision:
    """Decide where the run or the encoder of one case of `step` is computed."""
    if not (step.evidence_type.uses_recipe and step.evidence_type.uses_encoder):
        return decide_execution(Cost())
    if step.evidence_type.uses_runs:
        return decide_execution(create_test_experiment(context).estimate_cost())
    return decide_encoder_fit(context.training_set, context.recipe, context.channel_index)


def check_measurement_cost(step: Step, contexts: Sequence[LessonContext]) -> None:
    """Raise InputError if the work after the fit is too expensive for the server in any case."""
    for context in contexts:
        decision = decide_execution(step.evidence_type.estimate_cost(context))
        _check_inline(decision, f'Measuring the case "{context.case_name}"')


def compute_evidence(
    step: Step, contexts: Sequence[LessonContext], caches: Caches = DEFAULT_CACHES
) -> EvidenceResult:
    """Return the evidence of `step`, given the context of each case.

    Raises
    ------
    InputError
        If the evidence does not apply to a recipe, if it is too expensive for the server, or if
        a fit may not run inline and its context has no job result.
    """

    def compute_result() -> EvidenceResult:
        check_measurement_cost(step, contexts)
        costs = list(map(step.evidence_type.estimate_cost, contexts))
        for context in contexts:
            if context.job_encoder is not None or context.job_run is not None:
                continue
            decision = decide_case_fit(step, context)
            _check_inline(decision, f'Fitting the case "{context.case_name}"')
            if step.evidence_type.uses_runs:
                costs.append(decision.cost)
            elif step.evidence_type.uses_recipe and step.evidence_type.uses_encoder:
                # The fit reserves its own budget, and must not be awaited while holding another.
                _ = context.encoder
        with reserve_inline(chain_costs(costs)):
            return step.evidence_type.compute_result(contexts)

    key = compute_cache_key("lesson evidence", step.evidence, [context.key for context in contexts])
    return caches.model_cache.get_or_compute(key, compute_result)


def list_failed_checks(step: Step, result: EvidenceResult) -> list[Check]:
    """Return the checks of `step` that `result` does not satisfy."""
    return [check for check in step.parse_checks() if not check.is_satisfied(result.measurements)]


def prefetch_step(
    step: Step, load_context: Callable[[], LessonContext], *, include_evidence: bool = True
) -> Future[None]:
    """Fill the caches for `step` in the background. The page reports any error when it recurs."""

    def fill_caches() -> None:
        contexts = step.create_case_contexts(load_context())
        step.evidence_type.create_preview(contexts[0])
        if include_evidence:
            compute_evidence(step, contexts)

    return _prefetch_executor.submit(fill_caches)


def _check_inline(decision: Decision, subject: str) -> None:
    if decision.is_refused:
        raise InputError(f"{subject} is too expensive. {decision.message}")
    if not decision.is_inline:
        seconds, memory_bytes = decision.cost
        raise InputError(
            f"{subject} takes about {seconds:,.1f} s and {memory_bytes / 2**20:,.0f} MB, and the "
            f"app's limits are {MAX_INLINE_SECONDS} s and {MAX_INLINE_BYTES >> 20} MB. "
            "Use fewer words or test images, or a smaller max_side."
        )
