"""The sidebar's recipe panel: presets, channels, every active setting, and recipe files."""

from functools import partial

import streamlit as st

from vizbow.plots.escaping import escape_markdown
from vizbow.recipe.presets import FEATURED_PRESETS, load_presets
from vizbow.recipe.schema import FIELDS, Channel, Stage, get_stage
from vizbow.recipe.validation import validate_recipe
from vizbow.storage.recipe_format import parse_recipe, serialize_recipe
from vizbow.ui.state import view
from vizbow.ui.state.parameters import CHANNEL, PRESET, RECIPE
from vizbow.ui.widgets.controls import show_controlled, show_errors_as_toast
from vizbow.ui.widgets.setting_controls import is_setting_active, show_setting

_SETTING_NAMES = [name for name in FIELDS if name != "channels"]
_SECTIONS: dict[str, tuple[Stage, ...]] = {
    "Features": ("features",),
    "Words and codes": ("words", "codes"),
    "Pyramids": ("pooling",),
    "Constellations": ("constellations",),
    "Weighting": ("weighting",),
    "Classifier": ("classify",),
}


def show_recipe_panel() -> None:
    """Show the panel. Presentation mode shows only the presets and the channels."""
    st.subheader("Recipe", anchor=False)
    # These vary in element count. Without their own container, all later elements would be rebuilt.
    with st.container(gap="xsmall"):
        _show_presets()
        _show_channel_picker()
    if view.is_presenting():
        return
    with st.container(gap="xsmall"):
        for title, stages in _SECTIONS.items():
            _show_section(title, stages)
    _show_file_buttons()


def _show_section(title: str, stages: tuple[Stage, ...]) -> None:
    names = [name for name in _SETTING_NAMES if get_stage(name) in stages]
    if not any(map(is_setting_active, names)):
        return
    expander = st.expander(title, key=f"section-{stages[0]}", type="compact", on_change="rerun")
    if expander.open:
        with expander:
            for name in names:
                show_setting(name, "panel")
            if "classify" in stages:
                _show_channel_buttons()


def _show_presets() -> None:
    presets, current_name = load_presets(), view.get_preset_name()
    is_featured = current_name in FEATURED_PRESETS

    def select_preset(name: str | None) -> None:
        PRESET.set(name or current_name)

    show_controlled(
        st.pills,
        "Preset",
        "preset",
        current_name if is_featured else None,
        select_preset,
        options=FEATURED_PRESETS,
        size="small",
        label_visibility="collapsed",
    )
    show_controlled(
        st.selectbox,
        "More presets",
        "more-presets",
        None if is_featured else current_name,
        select_preset,
        options=[name for name in presets if name not in FEATURED_PRESETS],
        placeholder="More presets",
        label_visibility="collapsed",
    )
    st.caption(presets[current_name].summary)
    if recipe_text := RECIPE.get():
        overrides = ["channels"] if recipe_text.startswith("{") else recipe_text.split()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Changed: {' '.join(map(escape_markdown, overrides))}")
            st.button(
                "Reset", icon=":material/undo:", on_click=select_preset, args=[None], size="small"
            )


def _show_channel_picker() -> None:
    channels = view.get_recipe().channels
    if len(channels) > 1:
        show_controlled(
            st.selectbox,
            "Channel to show and change",
            "channel",
            view.get_channel_index(),
            lambda index: CHANNEL.set(index or None),
            options=range(len(channels)),
            format_func=lambda index: f"{index + 1}. {channels[index].features}",
        )


def _show_channel_buttons() -> None:
    channels, index = view.get_recipe().channels, view.get_channel_index()

    def set_channels(new_channels: tuple[Channel, ...], selected_index: int) -> None:
        with show_errors_as_toast():
            view.set_recipe(validate_recipe(dict(view.get_recipe()) | {"channels": new_channels}))
            CHANNEL.set(selected_index)

    with st.container(horizontal=True):
        with_copy = (*channels, channels[index])
        st.button(
            "Add a channel", on_click=set_channels, args=[with_copy, len(channels)], size="small"
        )
        if remaining := channels[:index] + channels[index + 1 :]:
            st.button("Remove this one", on_click=set_channels, args=[remaining, 0], size="small")


def _show_file_buttons() -> None:
    def load_recipe() -> None:
        if file := st.session_state["recipe-file"]:
            with show_errors_as_toast():
                view.adopt_recipe(parse_recipe(file.getvalue()))

    with st.container(horizontal=True, gap="xsmall"):
        st.popover("Load", width="stretch", size="small").file_uploader(
            "A recipe file",
            type="json",
            key="recipe-file",
            on_change=load_recipe,
            max_upload_size=1,
        )
        st.download_button(
            "Save",
            partial(serialize_recipe, view.get_recipe()),
            f"{view.get_preset_name()}.recipe.json",
            "application/json",
            on_click="ignore",
            width="stretch",
            size="small",
        )
