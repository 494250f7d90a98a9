from typing import get_args

from tests.support.app_test import assert_no_exception, open_page
from vizbow.recipe.schema import FIELDS, Stage, list_choices


def open_panel(**query):
    app = open_page("images", **query)
    for stage in get_args(Stage):
        app.session_state[f"section-{stage}"] = True
    return assert_no_exception(app.run())


def list_panel_settings(**query):
    keys = (getattr(element, "key", None) or "" for element in open_panel(**query).sidebar)
    return {key.removeprefix("panel-") for key in keys if key.startswith("panel-")}


def test_every_setting_has_a_control_under_some_recipe():
    names = set().union(
        list_panel_settings(recipe="coded=angle"),
        list_panel_settings(recipe="coding=sparse"),
        list_panel_settings(preset="best"),
        list_panel_settings(preset="dinov2"),
        list_panel_settings(preset="fisher", recipe="grid=fine features=opponent-sift"),
        list_panel_settings(preset="constellations"),
        list_panel_settings(preset="objects"),
    )
    assert (FIELDS.keys() - {"channels", "pyramids"} | {"cues-0"}) - names == set()


def test_inactive_settings_are_hidden():
    assert {"alpha", "beta", "weight", "parts"}.isdisjoint(list_panel_settings(preset="bow"))
    assert "tf_idf" not in list_panel_settings(preset="fisher")


def test_choices_come_from_the_registry():
    app = open_panel()
    assert app.selectbox("panel-coding").options == list(list_choices("coding"))
    assert app.selectbox("panel-coding").select("llc").run().query_params["recipe"] == "coding=llc"
