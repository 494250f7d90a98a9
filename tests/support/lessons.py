"""The steps of the built-in lessons, and their contexts."""

from functools import cache

from tests.support.pretrained import needs_weights
from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.lessons.loader import load_course
from vizbow.lessons.runner import compute_evidence, create_context, list_failed_checks

ALL_STEPS = {
    f"{name}.{number}": step
    for name, lesson in load_course().lessons.items()
    for number, step in enumerate(lesson.steps, 1)
    if name[0].isdecimal()
}
STEPS = {name: step for name, step in ALL_STEPS.items() if not needs_weights(step.recipe)}


def load_context(step):
    """Return the controls as `step` sets them."""
    return create_context(step, *_open_and_split(step.collection))


def compute_step_result(step, context=None):
    return compute_evidence(step, step.create_case_contexts(context or load_context(step)))


def list_failures(step, context=None):
    """Return each failed check of `step`, with its values."""
    result = compute_step_result(step, context)
    return [
        (check.text, check.format_values(result.measurements))
        for check in list_failed_checks(step, result)
    ]


@cache
def _open_and_split(name):
    collection = open_collection(name)
    return collection, split_collection(collection)
