"""The α slider, with the paper's settings marked on it."""

from collections.abc import Mapping, Sequence

import streamlit as st

from vizbow.data.collection import Item
from vizbow.inspection.alpha_preview import AlphaPreview
from vizbow.inspection.histograms import preview_histograms
from vizbow.jobs.policy import decide_execution
from vizbow.pipeline.encoder import Encoder
from vizbow.plots.histograms import create_comparison_panels
from vizbow.plots.spec.scene import Panel
from vizbow.ui.canvas.component import show_live_slider
from vizbow.ui.server.preview import Preview
from vizbow.ui.state import view
from vizbow.ui.state.parameters import WORD
from vizbow.ui.widgets.fitting import estimate_largest_trace, reserve_if_large

# The paper's settings, converted from the α of its equation 2 where it uses that one.
_POSITION_MARKS = frozendict({0.333: "paper’s “sparse”", 0.59: "its “6/11”", 0.764: "its “9/14”"})
_ANGLE_MARKS = frozendict({0.5: "paper’s “1/2”", 0.8: "its “2/3”", 0.941: "its “4/5”"})


def show_alpha_slider(
    canvas_key: str, encoder: Encoder, items: Mapping[str, Item], word: int
) -> None:
    """Show the slider. While it is dragged, the canvas shows the histograms of `items` at its α.

    Without a coded cue it stands at 0, and moving it codes the position.
    """
    experiment, channel_index = view.get_experiment(), view.get_channel_index()
    channel, classes = view.get_channel(), experiment.collection.classes
    if channel.objects:
        st.caption("Objects compare plain descriptors, so this recipe has no α.")
        return
    frame_cost = estimate_largest_trace(experiment, list(items.values()), channel_index)
    alpha_preview = AlphaPreview(
        encoder,
        experiment.training_set,
        view.get_recipe(),
        channel_index,
        lambda cost: decide_execution(cost).is_inline,
    )

    def render_frame(alpha: float) -> Sequence[Panel]:
        with reserve_if_large(frame_cost):
            rows = preview_histograms(items, word, alpha_preview.create_encoder(min(alpha, 1)))
        return create_comparison_panels(rows, classes, word)

    def store_alpha(alpha: float) -> None:
        WORD.set(word)
        view.set_recipe(alpha_preview.create_recipe(alpha))

    show_live_slider(
        "alpha",
        channel.alpha if channel.coded else 0.0,
        store_alpha,
        label="α",
        marks={
            0: "plain bag",
            **(_ANGLE_MARKS if channel.coded == ("angle",) else _POSITION_MARKS),
        },
        preview=Preview(canvas_key, render_frame) if alpha_preview.is_available else None,
    )
