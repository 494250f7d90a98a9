"""The text and controls of a step. Text from a lesson file is always escaped."""

from collections.abc import Sequence
from functools import partial
from html import escape

import streamlit as st

from vizbow.lessons.evidence.base import EvidenceResult
from vizbow.lessons.runner import list_failed_checks
from vizbow.lessons.schema import Step
from vizbow.lessons.tables import tabulate_measurements
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.spec.tables import render_html
from vizbow.ui.canvas.component import read_stylesheet
from vizbow.ui.state import view
from vizbow.ui.views.lessons.navigation import (
    LessonPosition,
    apply_step,
    get_guess,
    navigate_to_step,
)
from vizbow.ui.views.lessons.parameters import GUESS, SKIPPED_GUESS

_STYLESHEET = read_stylesheet("table") + read_stylesheet("lessons")


def apply_stylesheet() -> None:
    """Add the CSS of a step to the page."""
    st.html(f"<style>{_STYLESHEET}</style>")


def show_navigation_bar(position: LessonPosition, lesson_names: Sequence[str]) -> None:
    """Show the breadcrumb, Back, and the button that advances to the next state."""
    name, number = position.lesson_name, position.step_number
    step_count = len(position.lesson.steps)
    next_name = next(iter(lesson_names[lesson_names.index(name) + 1 :]), None)
    if get_guess(position.step) is None:
        label, advance = "Show me", partial(GUESS.set, SKIPPED_GUESS)
    elif number < step_count:
        label, advance = "Next step", partial(navigate_to_step, name, number + 1)
    else:
        label = "Next lesson" if next_name else "Finish"
        advance = partial(navigate_to_step, next_name)
    open_index = partial(navigate_to_step, None)
    go_back = partial(navigate_to_step, name, number - 1) if number > 1 else open_index
    # A presenter's remote control sends these two keys.
    back_key, next_key = ("PageUp", "PageDown") if view.is_presenting() else (None, None)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="lesson-bar"):
        st.button("Lessons", type="tertiary", on_click=open_index, key="lesson-list")
        breadcrumb = f"{escape(position.lesson.title)} <span>· {number} of {step_count}</span>"
        st.html(f'<p class="lesson-breadcrumb"><span>/</span> {breadcrumb}</p>', width="stretch")
        st.button("Back", key="lesson-back", shortcut=back_key, on_click=go_back)
        st.button(label, key="lesson-next", shortcut=next_key, on_click=advance, type="primary")


def show_restore_notice(position: LessonPosition) -> None:
    """State that the controls differ from the step's, with a button that restores them."""
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-modified"):
        st.markdown("You have changed the controls, and this step now runs on yours.")
        st.button("Restore the step", on_click=apply_step, args=[position], size="small")


def show_headline(text: str) -> None:
    """Show `text` as the page's heading."""
    st.html(f'<h1 class="lesson-headline">{escape(text)}</h1>')


def show_paragraphs(text: str, lead: str = "") -> None:
    """Show `text`, split at blank lines, after `lead` in bold."""
    paragraphs = [escape(paragraph) for paragraph in text.split("\n\n")]
    paragraphs[0] = f"<strong>{escape(lead)}</strong> {paragraphs[0]}"
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    st.html(f'<div class="lesson-prose">{body}</div>')


def show_choices(step: Step) -> None:
    """Show a button for each possible prediction."""
    with st.container(key="lesson-choices", gap="xsmall"):
        st.caption("Your prediction")
        for index, choice in enumerate(step.choices):
            label, key = escape_markdown(choice), f"lesson-choice-{index}"
            st.button(label, key=key, width="stretch", on_click=GUESS.set, args=[index])


def show_verdict(step: Step, result: EvidenceResult, guess: int) -> None:
    """Show the explanation if every check is satisfied, and otherwise the failed checks."""
    if failed_checks := list_failed_checks(step, result):
        conditions = "; ".join(
            f"{check.text}, here {check.format_values(result.measurements)}"
            for check in failed_checks
        )
        lead = "These numbers do not bear the claim out."
        show_paragraphs(f"It was: “{step.claim}”. That needs {conditions}.", lead)
    elif guess != SKIPPED_GUESS and step.choices[guess] == step.answer:
        show_paragraphs(step.explanation, "As you predicted.")
    else:
        show_paragraphs(step.explanation, f"The answer is “{step.answer}”.")


def show_measurements(step: Step, result: EvidenceResult) -> None:
    """Show the table of measurements, with its note."""
    table = tabulate_measurements(step, result)
    markup = f"{render_html(table, 'Measurements')}<p>{escape(table.note)}</p>"
    st.html(f'<div class="lesson-measurements">{markup}</div>')
