"""The page's toolbar: the section, the images that were learned from, and the class."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from vizbow.plots.escaping import escape_markdown
from vizbow.ui.state.parameter import Parameter
from vizbow.ui.views.constellations.parameters import OBJECT, SECTION, SOURCE
from vizbow.ui.views.constellations.source import (
    ConstellationSource,
    get_section,
    list_sources,
    update_page,
)
from vizbow.ui.widgets.controls import create_toolbar, show_controlled

_SECTION_TITLES = frozendict(found="Found", growth="Growth", pair="The paper’s pair")
_MAX_CLASS_BUTTON_CHARACTERS = 24


def show_page_choice(
    label: str, parameter: Parameter[Any], value: Any, titles: Mapping[Any, str]
) -> None:
    """Show a row of buttons that assigns `parameter`. `titles` maps its values to Markdown."""
    show_controlled(
        st.segmented_control,
        label,
        f"constellations-{parameter.name}",
        value,
        lambda new_value: update_page({parameter: new_value}),
        options=list(titles),
        format_func=titles.get,
        required=True,
        label_visibility="collapsed",
    )


def show_toolbar(source: ConstellationSource) -> None:
    """Show the three choices that every section shares."""
    label, classes = source.get_label(), source.classes
    with create_toolbar():
        show_page_choice("Section", SECTION, get_section(), _SECTION_TITLES)
        show_page_choice("Learned on", SOURCE, source.name, list_sources())
        if sum(map(len, classes)) <= _MAX_CLASS_BUTTON_CHARACTERS:
            titles = {name: name if name.isalpha() else escape_markdown(name) for name in classes}
            show_page_choice("Class", OBJECT, label, titles)
        else:
            show_controlled(
                st.selectbox,
                "Class",
                "constellations-class-menu",
                label,
                lambda new_label: update_page({OBJECT: new_label}),
                options=classes,
                width=170,
                label_visibility="collapsed",
            )
