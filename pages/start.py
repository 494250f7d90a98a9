"""The whole pipeline on one image. Each tile links to its page."""

import streamlit as st

from vizbow.ui.navigation import show_heading, show_page_link, stop_page
from vizbow.ui.state import view
from vizbow.ui.views.start import steps
from vizbow.ui.views.start.parameters import TRAIN
from vizbow.ui.widgets.fitting import (
    get_available_encoder,
    require_encoder,
    require_model,
    require_traceable,
)
from vizbow.ui.widgets.formula import show_formulas
from vizbow.ui.widgets.labelling import show_labelling_button

show_heading(
    "start",
    "Follow one image through a bag of visual words. Every picture is computed live, and opens "
    "its own page.",
)
experiment, item, channel_index = view.get_experiment(), view.get_item(), view.get_channel_index()
grid, status_area = st.grid(3, min_column_width=190, key="steps"), st.container()

with grid:
    steps.show_image_step(item)
with status_area:
    if not require_traceable(experiment, [item], channel_index):
        stop_page()
with grid:
    steps.show_features_step(item)

if len(experiment.collection.classes) < 2:
    with status_area:
        encoder = require_encoder(experiment, channel_index)
    if encoder:
        with grid:
            steps.show_encoding_steps(item, encoder)
            with st.container():
                st.info("To go on to a class, the photos need at least two classes.")
                show_labelling_button("start")
    stop_page()

# The model's job also fits the encoder, so one job serves all remaining tiles.
if encoder := get_available_encoder(experiment, channel_index):
    with grid:
        steps.show_encoding_steps(item, encoder)
with status_area:
    model = require_model(experiment, items=[item], autostart=TRAIN.get() or None)
if model is None:
    stop_page()
with grid:
    if encoder is None:
        steps.show_encoding_steps(item, model.encoders[channel_index])
    scores = steps.show_classification_steps(item, model)
if scores is None:
    stop_page()

with status_area.container(horizontal=True, gap="medium"):
    show_page_link("lessons", "New to this? Take the lessons")
    show_page_link("constellations", "See words in constellations")
score_formula = model.classifier.create_formula(scores)
show_formulas(lambda: [score_formula])
