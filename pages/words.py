"""The image coloured by word, one word's patches, and one feature's codes."""

import streamlit as st

from vizbow.inspection.encoding_formulas import create_word_formulas
from vizbow.inspection.words import find_strongest_words, select_typical_feature
from vizbow.pipeline.trace import trace_image
from vizbow.ui.navigation import show_heading, stop_if_featureless, stop_page
from vizbow.ui.state import view
from vizbow.ui.state.parameters import POINT, WORD
from vizbow.ui.views.words.code_comparison import show_code_comparison
from vizbow.ui.views.words.parameters import OVERLAY, OVERLAY_LABELS
from vizbow.ui.views.words.word_panels import show_word_map, show_word_patches
from vizbow.ui.widgets.controls import show_choice, show_controlled
from vizbow.ui.widgets.fitting import require_encoder, show_placeholder
from vizbow.ui.widgets.formula import show_formulas
from vizbow.ui.widgets.scans import scan_occurrences
from vizbow.ui.widgets.setting_controls import show_setting

show_heading(
    "words", "Click a place, and see that its word stands for many patches that look alike."
)

toolbar = st.container(horizontal=True, vertical_alignment="bottom")
with toolbar:
    overlay_name = show_choice("Paint with", OVERLAY, OVERLAY_LABELS)
    if not view.is_presenting():
        show_setting("words", width=150)
        show_setting("vocabulary", width=150)

experiment, item = view.get_experiment(), view.get_item()
encoder = require_encoder(experiment, view.get_channel_index(), items=[item])
if encoder is None:
    show_placeholder(item)
    stop_page()

trace = trace_image(encoder, item, memoise=True)
stop_if_featureless(trace.pixels, trace.features)
index = POINT.get(default=select_typical_feature(trace), choices=range(len(trace.features)))
strongest_word = max(int(find_strongest_words(trace)[index]), 0)
with toolbar:
    word = show_controlled(
        st.number_input,
        "Word to show",
        "word",
        WORD.get(default=strongest_word, choices=range(encoder.word_count)),
        WORD.set,
        min_value=0,
        max_value=encoder.word_count - 1,
        width=150,
    )

left, right = st.columns([6, 5], gap="medium")
with left:
    show_word_map(trace, overlay_name, word, index)
with right:
    occurrences = scan_occurrences(encoder, experiment.training_set)
    show_word_patches(occurrences, word)

st.subheader("Three ways for the framed patch to vote", anchor=False)
show_code_comparison(trace, index, occurrences)
show_formulas(lambda: create_word_formulas(trace, index))
