"""Guided experiments: a question with a preview, a prediction, and then the evidence."""

import streamlit as st

from vizbow.errors import InputError
from vizbow.lessons.loader import load_course
from vizbow.lessons.runner import compute_evidence, list_failed_checks
from vizbow.plots.escaping import escape_markdown
from vizbow.ui.navigation import PAGES, show_heading, show_page_link, stop_page
from vizbow.ui.views.lessons import components, figures, navigation
from vizbow.ui.views.lessons.fitting import require_fitted_cases
from vizbow.ui.views.lessons.index import show_lesson_index
from vizbow.ui.views.lessons.parameters import LESSON, STEP
from vizbow.ui.widgets.formula import show_formulas
from vizbow.ui.widgets.weights import require_weights

course, name = load_course(), LESSON.get()
if name not in course.lessons:
    show_heading(
        "lessons", "Each step asks you to predict, sets the real controls, and runs the test."
    )
    if name:
        st.warning(f"The lesson {escape_markdown(name)} is not here.", icon=":material/link_off:")
    show_lesson_index(course)
    first_steps = [lesson.steps[0] for lesson in course.lessons.values()]
    navigation.prefetch_steps(first_steps, include_evidence=False)
    stop_page()

lesson = course.lessons[name]
step_number = STEP.get(choices=range(1, len(lesson.steps) + 1))
position = navigation.LessonPosition(name, lesson, step_number)
step, evidence_type = position.step, position.step.evidence_type
page = st.container(key="lesson", gap="xsmall")
components.apply_stylesheet()
if not navigation.is_step_applied(position):
    figures.stop_playback()
    try:
        navigation.apply_step(position)
    except InputError:
        with page:
            components.show_navigation_bar(position, list(course.lessons))
        raise
    st.rerun()

with page:
    components.show_navigation_bar(position, list(course.lessons))
    with st.container():
        if is_modified := navigation.has_modified_controls(step):
            components.show_restore_notice(position)
        guess, result = navigation.get_guess(step), None
        try:
            contexts = step.create_case_contexts(navigation.get_current_context())
            has_weights = all(require_weights(case.recipe, "lesson") for case in contexts)
            is_due = has_weights and guess is not None
            if is_due and (fitted_contexts := require_fitted_cases(step, contexts)):
                contexts, result = fitted_contexts, compute_evidence(step, fitted_contexts)
            frames = result.figures if result else [evidence_type.create_preview(contexts[0])]
        except InputError as error:
            raise error if is_modified else position.locate_error(error) from None

    is_confirmed = result is not None and not list_failed_checks(step, result)
    components.show_headline(step.claim if is_confirmed else step.question)
    with st.container(key="lesson-screen", gap="xsmall"):
        if len(frames) > 1:
            figures.show_animation(frames, evidence_type.frame_label)
        else:
            figures.show_figure(frames[0])

    left_column, right_column = st.columns([1, 1], gap="medium")
    if result is None or guess is None:
        with left_column:
            components.show_paragraphs(step.text)
        with right_column:
            components.show_choices(step)
    else:
        with left_column:
            components.show_verdict(step, result, guess)
            page_title = PAGES[evidence_type.page].title
            show_page_link(evidence_type.page, f"Explore this on the {page_title} page")
        with right_column:
            components.show_measurements(step, result)
        show_formulas(lambda: evidence_type.create_formulas(contexts))

navigation.prefetch_steps(lesson.steps[step_number - 1 :])
