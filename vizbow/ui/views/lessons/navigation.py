"""The visitor's position in the lessons, and how a step sets the app's controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from vizbow.data.loader import BUILT_IN_DESCRIPTIONS
from vizbow.errors import InputError
from vizbow.lessons.context import LessonContext
from vizbow.lessons.runner import create_context, prefetch_step
from vizbow.lessons.schema import Lesson, Step
from vizbow.ui.state import view
from vizbow.ui.state.collections import has_edits, open_collection_key
from vizbow.ui.state.parameter import replace_parameters, update_parameters
from vizbow.ui.state.parameters import COLLECTION, EDITS, IMAGE, PRESENT, PRESET, RECIPE, SEED
from vizbow.ui.state.query_params import format_recipe_text
from vizbow.ui.views.lessons.parameters import FRAME, GUESS, LESSON, SKIPPED_GUESS, STAGED, STEP

_PREFETCH_KEY = "lesson-prefetches"


@dataclass(frozen=True)
class LessonPosition:
    """One step of one lesson."""

    lesson_name: str
    lesson: Lesson
    step_number: int
    """Counted from 1."""

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.step_number - 1]

    @property
    def id(self) -> str:
        return f"{self.lesson_name}.{self.step_number}"

    def locate_error(self, error: InputError) -> InputError:
        """Return `error` with the file name and the step number prefixed."""
        return InputError(f"{self.lesson_name}.toml, step {self.step_number}: {error}")


def navigate_to_step(lesson_name: str | None, step_number: int | None = None) -> None:
    """Open a step, by default the first, or the list of lessons if `lesson_name` is None."""
    update_parameters(
        {LESSON: lesson_name, STEP: step_number, STAGED: None, GUESS: None, FRAME: None}
    )


def get_guess(step: Step) -> int | None:
    """Return the index of the predicted choice, `SKIPPED_GUESS`, or None before a prediction."""
    guess = GUESS.get()
    return guess if SKIPPED_GUESS <= guess < len(step.choices) else None


def is_step_applied(position: LessonPosition) -> bool:
    """Return whether the step has set the controls. The visitor may have changed them since."""
    return STAGED.get() == position.id


def apply_step(position: LessonPosition) -> None:
    """Set the controls to the step's values. If its images cannot be opened, change nothing."""
    step = position.step
    try:
        context = _load_step_context(step, view.get_seed())
    except InputError as error:
        raise position.locate_error(error) from None
    replace_parameters(
        {
            STAGED: position.id,
            COLLECTION: step.collection,
            EDITS: None if _uses_edits(step) or not has_edits(step.collection) else False,
            IMAGE: context.item.name,
            PRESET: step.preset,
            RECIPE: format_recipe_text(step.preset, context.recipe),
        },
        keep=(PRESENT, SEED, LESSON, STEP, GUESS, FRAME),
    )


def get_current_context() -> LessonContext:
    """Return the current values of the controls."""
    return LessonContext(
        view.get_collection(),
        view.get_split(),
        view.get_item(),
        view.get_recipe(),
        view.get_seed(),
        view.get_channel_index(),
    )


def has_modified_controls(step: Step) -> bool:
    """Return whether the controls differ from the values that `step` sets."""
    return (
        view.get_collection_key() != step.collection
        or get_current_context().key != _load_step_context(step, view.get_seed()).key
    )


def prefetch_steps(steps: Sequence[Step], *, include_evidence: bool = True) -> None:
    """Compute `steps` in the background, and cancel this session's pending prefetches."""
    for future in st.session_state.get(_PREFETCH_KEY, ()):
        future.cancel()
    # Only the script thread can identify the workspace, which saved collections require.
    st.session_state[_PREFETCH_KEY] = [
        prefetch_step(
            step,
            partial(_load_step_context, step, view.get_seed()),
            include_evidence=include_evidence,
        )
        for step in steps
        if step.collection in BUILT_IN_DESCRIPTIONS
    ]


def _uses_edits(step: Step) -> bool:
    """A claim about a built-in set is about its original labels."""
    return step.collection not in BUILT_IN_DESCRIPTIONS


def _load_step_context(step: Step, seed: int) -> LessonContext:
    opened = open_collection_key(step.collection, seed, edited=_uses_edits(step))
    return create_context(step, opened.collection, opened.split, seed)
