"""The list of lessons, each with a cover image."""

import zlib
from contextlib import suppress

import numpy as np
import streamlit as st

from vizbow.array_types import Pixels
from vizbow.data.synthetic.datasets import TEACHING_SETS
from vizbow.data.synthetic.rendering import render_scene
from vizbow.errors import InputError
from vizbow.lessons.loader import Course, get_lesson_directory
from vizbow.lessons.schema import Lesson
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.montage import crop_centre
from vizbow.plots.spec.scene import Scene
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.collections import open_collection_key
from vizbow.ui.views.lessons.navigation import navigate_to_step

_COVER_SCALING = ImageScaling(480)
_COVER_ASPECT_RATIO = 2.6


def show_lesson_index(course: Course) -> None:
    """Show a card for each lesson, and a warning for each invalid file."""
    for error in course.errors:
        st.warning(f"A lesson cannot be opened. {escape_markdown(error)}", icon=":material/info:")
    names = list(course.lessons)
    cards = [
        Scene.from_image(
            crop_centre(_create_cover(lesson), _COVER_ASPECT_RATIO),
            title=f"{number}. {lesson.title}",
            caption=lesson.summary,
        )
        for number, lesson in enumerate(course.lessons.values(), 1)
    ]
    show_canvas(
        cards, "lessons", columns=3, on_pick=lambda pick: navigate_to_step(names[pick.panel_index])
    )
    if not (get_workspace().is_visitor or view.is_presenting()):
        directory = escape_markdown(str(get_lesson_directory()))
        st.caption(f"Lessons of your own go in {directory}, as TOML files.")


def _create_cover(lesson: Lesson) -> Pixels:
    """Return the lesson's image. A teaching set gets three new scenes, to avoid rendering it."""
    if teaching_set := TEACHING_SETS.get(lesson.collection):
        generator = np.random.default_rng(zlib.crc32(lesson.title.encode()))
        labels = [index % len(teaching_set.classes) for index in range(3)]
        return np.hstack(
            [render_scene(teaching_set.create_scene(generator, label)) for label in labels]
        )
    with suppress(InputError):  # Opening the lesson reports the error.
        opened = open_collection_key(lesson.collection, view.get_seed(), edited=False)
        item = opened.items_by_name.get(lesson.image, opened.collection.items[0])
        return WorkingImage(item, _COVER_SCALING).pixels
    return np.full((1, 2, 3), 128, np.uint8)
