"""The control for one recipe setting, generated from its declaration in `recipe/schema.py`."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import streamlit as st

from vizbow.features.backbones.weights import list_downloaded_backbones
from vizbow.recipe.inactive_settings import find_inactive_settings
from vizbow.recipe.schema import FIELDS, Recipe, list_choices
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.widgets.controls import show_controlled
from vizbow.vocabulary.cues import CUES

_MAX_PYRAMID_COUNT = 4
_find_inactive_settings = lru_cache(256)(find_inactive_settings)


def is_setting_active(name: str) -> bool:
    """Return whether the setting has an effect on the current channel."""
    return name not in _find_inactive_settings(view.get_recipe(), view.get_channel_index())


def show_setting(name: str, key_prefix: str = "page", **options: Any) -> None:
    """Show the control for the setting `name`, unless that setting has no effect."""
    if not is_setting_active(name):
        return
    if name == "pyramids":
        _show_pyramids(key_prefix)
        return
    field = FIELDS[name]
    value = getattr(view.get_recipe() if name in Recipe.model_fields else view.get_channel(), name)
    widget: Callable[..., Any]
    if name == "coded":
        widget, value = partial(st.pills, options=CUES, selection_mode="multi"), list(value)
    elif name == "backbone":
        names = list(dict.fromkeys([value, *list_downloaded_backbones()]))
        is_owner = not get_workspace().is_visitor
        widget = partial(st.selectbox, options=names, accept_new_options=is_owner)
    elif choices := list_choices(name):
        widget = partial(st.selectbox, options=choices, filter_mode=None)
    elif field.annotation is bool:
        widget = st.toggle
    else:
        widget = partial(st.number_input, **_get_number_options(name))
    show_controlled(
        widget,
        field.title or name,
        f"{key_prefix}-{name}",
        value,
        lambda new_value: view.update_settings(**{name: new_value}),
        help=field.description,
        **options,
    )


def _get_number_options(name: str) -> dict[str, Any]:
    field = FIELDS[name]
    number_type: Any = field.annotation
    bounds = {
        option: number_type(getattr(constraint, attribute))
        for constraint in field.metadata
        for attribute, option in (("ge", "min_value"), ("le", "max_value"))
        if hasattr(constraint, attribute)
    }
    if number_type is float:
        return bounds | {"step": 0.05, "format": "%g"}
    return bounds | {"step": 100 if bounds["max_value"] > 2000 else 1}


def _show_pyramids(key_prefix: str) -> None:
    """Show a row for each pyramid, and an empty row that adds one."""
    rows = [*(pyramid.model_dump() for pyramid in view.get_channel().pyramids), {"cues": ()}]

    def update_row(index: int, field_name: str, value: Any) -> None:
        if field_name == "levels":
            value = value.replace(",", " ").split()
        new_rows = [*rows[:index], rows[index] | {field_name: value}, *rows[index + 1 :]]
        view.update_settings(pyramids=[row for row in new_rows if row["cues"]])

    for index, row in enumerate(rows[:_MAX_PYRAMID_COUNT]):
        show_controlled(
            st.pills,
            f"Pooled cues, pyramid {index + 1}",
            f"{key_prefix}-cues-{index}",
            list(row["cues"]),
            partial(update_row, index, "cues"),
            options=CUES,
            selection_mode="multi",
            help=FIELDS["pyramids"].description,
        )
        if row["cues"]:
            show_controlled(
                st.text_input,
                f"Levels, pyramid {index + 1}",
                f"{key_prefix}-levels-{index}",
                ", ".join(map(str, row["levels"])),
                partial(update_row, index, "levels"),
                help="Level n cuts each pooled cue into n equal parts.",
            )
