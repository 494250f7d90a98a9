"""Three images and their histograms, redrawn while α moves."""

import streamlit as st

from vizbow.inspection.encoding_formulas import create_histogram_formulas
from vizbow.inspection.words import find_dominant_word
from vizbow.pipeline.trace import trace_image
from vizbow.plots.cells import create_level_scenes
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.navigation import show_heading, stop_page
from vizbow.ui.state import view
from vizbow.ui.state.parameters import WORD
from vizbow.ui.views.histograms.alpha_curve import show_alpha_curve
from vizbow.ui.views.histograms.alpha_slider import show_alpha_slider
from vizbow.ui.views.histograms.comparison import CANVAS_KEY, show_captions, show_comparison
from vizbow.ui.views.histograms.comparison_images import select_comparison_images
from vizbow.ui.views.histograms.cue_controls import show_cue_controls
from vizbow.ui.views.histograms.parameters import MOVED, PAIR
from vizbow.ui.widgets.controls import create_toolbar, show_bound
from vizbow.ui.widgets.fitting import require_encoder, show_placeholder
from vizbow.ui.widgets.formula import show_formulas

show_heading(
    "histograms", "Drag α: the yellow votes gather in one place. Add levels: the bins multiply."
)

with create_toolbar():
    show_cue_controls()
    help_text = "Compare the image with copies of itself that hold the same things in other places."
    use_copies = show_bound(st.toggle, "Move its parts", MOVED, help=help_text)
    st.button("Other images", on_click=PAIR.set, args=[PAIR.get() + 1])

items = select_comparison_images(use_copies, PAIR.get())
encoder = require_encoder(view.get_experiment(), view.get_channel_index(), items=[*items.values()])
if encoder is None:
    show_placeholder(view.get_item())
    stop_page()

traces = {role: trace_image(encoder, item, memoise=True) for role, item in items.items()}
current_trace = next(iter(traces.values()))
if (word := WORD.get(choices=range(encoder.word_count))) < 0:
    word = find_dominant_word(current_trace)

show_alpha_slider(CANVAS_KEY, encoder, items, word)
show_comparison(traces, word)
show_captions(encoder, word)
curve_area = st.container()

if level_scenes := create_level_scenes(current_trace):
    st.subheader("Each cell gets a histogram of its own", anchor=False)
    show_canvas(level_scenes, "cells", tile_width=200)

show_formulas(lambda: create_histogram_formulas(list(traces.values()), word))
with curve_area:
    show_alpha_curve()
