"""A step's figure or animation, sized so that the text below it stays in the viewport."""

import math
from collections.abc import Sequence

import streamlit as st

from vizbow.lessons.evidence.base import Figure
from vizbow.plots.spec.scene import Scene
from vizbow.ui.canvas.component import show_canvas, show_live_slider
from vizbow.ui.state import view
from vizbow.ui.views.lessons.parameters import FRAME

_CANVAS_KEY = "lesson-figure"
_NEXT_FRAME_KEY = "lesson-next-frame"
"""In the session state only during playback."""
_SECONDS_PER_FRAME = 0.6
# In units of the viewport's height.
_TITLE_HEIGHT, _SLIDER_HEIGHT, _TYPICAL_PAGE_WIDTH = 0.045, 0.06, 1.3


def show_figure(figure: Figure, reserved_height: float = 0) -> None:
    """Show `figure`, leaving free `reserved_height`, a fraction of the viewport's height."""
    panels, column_widths = figure
    max_height = (0.41 if view.is_presenting() else 0.47) - reserved_height
    max_height += 0 if any(panel.title for panel in panels) else _TITLE_HEIGHT
    aspect_ratios = [panel.width / panel.height for panel in panels if isinstance(panel, Scene)]
    if not column_widths:
        width = f"{100 * max_height * sum(aspect_ratios):.1f}vh + {len(aspect_ratios) - 1}rem"
        rule = f".st-key-{_CANVAS_KEY} {{ max-width: calc({width}); margin: auto; }}"
        st.html(f"<style>{rule}</style>")
        show_canvas(panels, _CANVAS_KEY, columns=aspect_ratios)
        return
    row_count = math.ceil(len(panels) / len(column_widths))
    height = (max_height - _TITLE_HEIGHT * (row_count - 1)) / row_count
    if aspect_ratios and row_count == 1:
        # A greater height would leave a gap between the scenes and their titles.
        scene_height = max(
            column_width * panel.height / panel.width
            for column_width, panel in zip(column_widths, panels, strict=True)
            if isinstance(panel, Scene)
        )
        height = min(height, max(_TYPICAL_PAGE_WIDTH * scene_height / sum(column_widths), 0.22))
    show_canvas(panels, _CANVAS_KEY, columns=column_widths, height=height)


def show_animation(frames: Sequence[Figure], frame_label: str) -> None:
    """Show `frames` with a Play button and a slider. Playback reruns only this fragment."""
    last_index = len(frames) - 1

    def pause_at(frame_index: float) -> None:
        stop_playback()
        FRAME.set(round(frame_index))

    def toggle_playback() -> None:
        if _NEXT_FRAME_KEY in st.session_state:
            pause_at(min(max(st.session_state[_NEXT_FRAME_KEY] - 1, 0), last_index))
        else:
            st.session_state[_NEXT_FRAME_KEY] = FRAME.get(choices=range(last_index))
        st.rerun()

    @st.fragment(run_every=_SECONDS_PER_FRAME if _NEXT_FRAME_KEY in st.session_state else None)
    def show_frame() -> None:
        frame_index = FRAME.get(choices=range(len(frames)))
        if is_playing := _NEXT_FRAME_KEY in st.session_state:
            if (frame_index := st.session_state[_NEXT_FRAME_KEY]) > last_index:
                pause_at(last_index)
                st.rerun()
            st.session_state[_NEXT_FRAME_KEY] += 1
        figure_container = st.container()
        with st.container(horizontal=True, vertical_alignment="center"):
            label = "Pause" if is_playing else "Play"
            st.button(label, key="lesson-play", on_click=toggle_playback, width=90)
            value = show_live_slider(frame_label, frame_index, pause_at, high=last_index, step=1)
        with figure_container:
            show_figure(frames[round(value)], _SLIDER_HEIGHT)

    show_frame()


def stop_playback() -> None:
    """Stop any animation that is playing in this session."""
    st.session_state.pop(_NEXT_FRAME_KEY, None)
