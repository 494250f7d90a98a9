"""One feature's hard, soft and sparse codes, redrawn while σ and β move."""

import streamlit as st

from vizbow.inspection.codes import compare_codes
from vizbow.inspection.occurrences import Occurrences
from vizbow.pipeline.trace import EncodingTrace
from vizbow.plots.codes import create_code_scenes
from vizbow.ui.canvas.component import show_canvas, show_live_slider
from vizbow.ui.state import view


@st.fragment
def show_code_comparison(
    trace: EncodingTrace, feature_index: int, occurrences: Occurrences
) -> None:
    """Show all three codes. Both sliders affect this figure, whatever the recipe's coder is."""
    channel = view.get_channel()
    _, soft_column, sparse_column = st.columns(3)
    with soft_column:
        sigma_scale = show_live_slider(
            "sigma multiplier",
            channel.sigma_scale,
            lambda value: view.update_settings(sigma_scale=value),
            label="σ",
            unit="×",
            low=0.05,
            high=max(4, channel.sigma_scale),
            step=0.05,
        )
    with sparse_column:
        beta = show_live_slider(
            "beta",
            channel.beta,
            lambda value: view.update_settings(beta=value),
            label="β",
            low=0.02,
            high=2,
        )
    comparison = compare_codes(trace, feature_index, sigma_scale, beta, occurrences)
    show_canvas(create_code_scenes(comparison), "codes")
