"""The controls that choose a sweep's settings and their values."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from vizbow.errors import InputError
from vizbow.evaluation.sweep import Axis
from vizbow.recipe.inactive_settings import find_inactive_settings
from vizbow.recipe.overrides import SETTING_NAMES, apply_overrides
from vizbow.recipe.schema import FIELDS, Recipe, list_choices
from vizbow.ui.state.parameter import Parameter
from vizbow.ui.views.compare.parameters import (
    FIRST_SETTING,
    SECOND_SETTING,
    create_values_parameter,
)
from vizbow.ui.widgets.controls import show_bound, show_controlled

_DEFAULT_VALUES = frozendict(
    alpha="0 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1",
    words="30 100 300 1000",
    levels="1 1,2 1,2,3 1,2,3,4",
    coded="none x y x,y radius,polar-angle angle",
    pyramids="none x,y:1,2 x,y:1,2,3 y:1,2,3",
    pca="0 16 32 64",
    sigma_scale="0.25 0.5 1 2 4",
    neighbours="1 4 16 64",
    beta="0.1 0.2 0.3 0.5",
    constellations="0 10 25 50 100",
    parts="2 3",
    stop_list="0 0.02 0.05 0.1",
    power="0.25 0.5 0.75 1",
    constellation_weight="0 0.25 0.5 0.75",
    regularisation="0.001 0.01 0.1 1 10",
    max_side="128 192 256 320",
)
_LIST_SETTINGS = ("levels", "coded", "pyramids")
"""Commas are part of these settings' values. For the others, they separate values."""
_NO_SETTING = "nothing else"


def select_axes(recipe: Recipe) -> list[Axis]:
    """Show the controls of both axes, and return those that have a setting and values.

    The first axis offers the settings that affect `recipe`. The second also offers those that a
    value of the first activates.
    """
    left, right = st.columns([3, 2], gap="medium")
    settings = _list_active_settings([recipe])
    with left:
        default_setting = "alpha" if "alpha" in settings else "words"
        first_axis = _select_axis("Vary", FIRST_SETTING, default_setting, settings, recipe)
    if first_axis:
        variants = _create_variants(recipe, first_axis.setting, first_axis.values)
        settings = _list_active_settings([recipe, *variants.values()])
    with right:
        settings = [_NO_SETTING, *settings]
        excluded = first_axis.setting if first_axis else ""
        second_axis = _select_axis("And", SECOND_SETTING, _NO_SETTING, settings, recipe, excluded)
    return [axis for axis in (first_axis, second_axis) if axis]


def _select_axis(
    label: str,
    parameter: Parameter[str],
    default_setting: str,
    settings: Sequence[str],
    recipe: Recipe,
    excluded_setting: str = "",
) -> Axis | None:
    options = [setting for setting in settings if setting != excluded_setting]
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        setting = show_bound(
            st.selectbox, label, parameter, default=default_setting, options=options, width=160
        )
        if setting == _NO_SETTING:
            return None
        values_parameter = create_values_parameter(setting)
        default_values = _list_default_values(setting)
        if setting not in _DEFAULT_VALUES:
            default_values = list(_create_variants(recipe, setting, default_values))
        text = values_parameter.get(default=" ".join(default_values))
        show_controlled(
            st.text_input,
            f"Values of {setting}",
            f"values-{parameter.name}",
            text,
            lambda new_text: values_parameter.set(new_text.strip()),
            max_chars=400,
            help="Separate them with spaces.",
        )
    values = dict.fromkeys((text if setting in _LIST_SETTINGS else text.replace(",", " ")).split())
    return Axis(setting=setting, values=tuple(values)) if values else None


def _list_active_settings(recipes: Sequence[Recipe]) -> list[str]:
    """Return the settings that have default values, and affect a channel of any of `recipes`."""
    inactive_settings = [
        find_inactive_settings(recipe, channel_index)
        for recipe in recipes
        for channel_index in range(len(recipe.channels))
    ]
    return [
        setting
        for setting in SETTING_NAMES
        if _list_default_values(setting)
        and any(setting not in names for names in inactive_settings)
    ]


def _list_default_values(setting: str) -> list[str]:
    if setting in _DEFAULT_VALUES:
        return _DEFAULT_VALUES[setting].split()
    return ["false", "true"] if FIELDS[setting].annotation is bool else list(list_choices(setting))


def _create_variants(recipe: Recipe, setting: str, values: Sequence[str]) -> dict[str, Recipe]:
    """Map each of `values` that is valid for `setting` in `recipe` to the resulting recipe."""
    variants = {}
    for value in values:
        with suppress(InputError):
            variants[value] = apply_overrides(recipe, {setting: value})
    return variants
