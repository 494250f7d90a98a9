"""The pages on an edited collection."""

import pytest

from tests.support.app_test import assert_no_exception, get_canvas_text, open_page
from vizbow.lessons.loader import load_course
from vizbow.storage.labelling import Labelling
from vizbow.storage.workspace import Workspace


@pytest.fixture
def edited_samples():
    workspace = Workspace.for_owner()
    labelling = Labelling(workspace, workspace.open_collection("samples"))
    labelling.apply_edit("rename", lambda editor: editor.rename_class("fish", "seafood"))
    yield labelling
    workspace.delete_edits("samples", "samples")


@pytest.mark.usefixtures("edited_samples")
def test_edits_apply_unless_the_link_turns_them_off():
    assert "seafood" in get_canvas_text(open_page("images"))
    assert "seafood" not in get_canvas_text(open_page("images", edits="0"))


@pytest.mark.usefixtures("edited_samples")
def test_renaming_a_selected_class_widens_the_collection():
    app = open_page("images", view="labels", classes="seafood")
    assert [field.value for field in app.main.text_input if field.label == "Class name"] == [
        "seafood"
    ]
    name_input = next(field for field in app.main.text_input if field.label == "Class name")
    assert_no_exception(name_input.set_value("tools").run())
    names = [field.value for field in app.main.text_input if field.label == "Class name"]
    assert (names, list(app.warning)) == (["energy", "tools", "monuments"], [])


@pytest.mark.usefixtures("edited_samples")
def test_a_lesson_uses_the_original_labels():
    lessons = load_course().lessons
    name = next(name for name, lesson in lessons.items() if lesson.steps[0].collection == "samples")
    app = open_page("lessons", lesson=name)
    assert app.session_state["query-values"]["edits"] == "0"
