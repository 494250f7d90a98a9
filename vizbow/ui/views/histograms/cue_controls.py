"""The row of controls for coded cues, pooled cues and levels."""

from collections.abc import Callable

import streamlit as st

from vizbow.ui.state import view
from vizbow.ui.widgets.controls import show_controlled
from vizbow.vocabulary.cues import Cue

_CUE_CHOICES: tuple[tuple[Cue, ...], ...] = (
    (),
    ("x", "y"),
    ("radius", "polar-angle"),
    ("x",),
    ("y",),
    ("radius",),
    ("polar-angle",),
    ("angle",),
    ("colour",),
)
_LEVEL_CHOICES = ((1,), (1, 2), (1, 2, 3), (1, 2, 3, 4))


def show_cue_controls() -> None:
    """Show the controls, which edit the first pyramid. Adding a level creates one over x and y."""
    channel, is_presenting = view.get_channel(), view.is_presenting()
    pyramid = channel.pyramids[0] if channel.pyramids else None
    cues, levels = (pyramid.cues, pyramid.levels) if pyramid else ((), (1,))

    def set_pyramid(cues: tuple[Cue, ...], levels: tuple[int, ...]) -> None:
        first = [{"cues": cues, "levels": levels}] if cues and levels != (1,) else []
        others = [other.model_dump() for other in channel.pyramids[1:]]
        view.update_settings(pyramids=first + others)

    if not is_presenting:
        _show_cue_menu(
            "Coded, with weight α",
            "coded-cues",
            channel.coded,
            lambda new_cues: view.update_settings(coded=new_cues),
        )
        _show_cue_menu(
            "Pooled, into cells",
            "pooled-cues",
            cues,
            lambda new_cues: set_pyramid(new_cues, levels if pyramid else (1, 2, 3)),
        )
    show_controlled(
        st.pills if is_presenting else st.segmented_control,
        "Levels",
        "levels",
        _format_choice(levels),
        lambda text: set_pyramid(cues or ("x", "y"), tuple(map(int, text.split(",")))),
        options=list(dict.fromkeys(map(_format_choice, [*_LEVEL_CHOICES, levels]))),
        required=True,
        size="small" if is_presenting else "large",
    )


def _show_cue_menu(
    label: str, key: str, cues: tuple[Cue, ...], on_change: Callable[[tuple[Cue, ...]], None]
) -> None:
    choices = list(dict.fromkeys([*_CUE_CHOICES, cues]))
    show_controlled(
        st.selectbox,
        label,
        key,
        cues,
        on_change,
        options=choices,
        format_func=_format_choice,
        width=165,
    )


def _format_choice(values: tuple[object, ...]) -> str:
    return ", ".join(map(str, values)) or "nothing"
