"""The baseline of the live slider: the same histograms with `st.slider` and a Plotly chart."""

import streamlit as st
from plotly.subplots import make_subplots

from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.trace import trace_image
from vizbow.recipe.overrides import apply_overrides
from vizbow.runtime.process import configure_process
from vizbow.ui.state import view
from vizbow.ui.views.histograms.comparison_images import select_comparison_images

configure_process()
items = select_comparison_images(use_copies=False, pair_index=0).values()


@st.fragment
def show_histograms() -> None:
    """Redraw the histograms with Plotly at each change of α."""
    alpha = st.slider("alpha", 0.0, 1.0, view.get_channel().alpha, 0.01)
    recipe = apply_overrides(view.get_recipe(), {"alpha": alpha})
    encoder = fit_encoder(view.get_training_set(), recipe)
    figure = make_subplots(rows=3, cols=1)
    for row, item in enumerate(items, 1):
        figure.add_bar(y=trace_image(encoder, item).histogram, row=row, col=1)
    st.plotly_chart(figure.update_layout(title=f"{alpha:.2f}"), key="chart")


st.title("Plain slider")
show_histograms()
