"""Features with their dominant angles, and one of their patches as the image rotates."""

import streamlit as st

from vizbow.inspection.features import FeatureView, select_prominent_feature
from vizbow.plots.feature_view import create_descriptor_bars, create_opponent_panels
from vizbow.plots.formulas.encoding import create_keypoint_formulas
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.navigation import show_heading, stop_if_featureless, stop_page
from vizbow.ui.state import view
from vizbow.ui.state.parameters import POINT
from vizbow.ui.views.keypoints.controls import select_scale
from vizbow.ui.views.keypoints.rotation import show_rotating_features
from vizbow.ui.widgets.fitting import require_affordable, show_placeholder
from vizbow.ui.widgets.formula import show_formulas
from vizbow.ui.widgets.setting_controls import show_setting
from vizbow.ui.widgets.weights import require_weights

show_heading(
    "keypoints",
    "Click an arrow and rotate the image: the upright descriptor changes, and the normalised one "
    "holds still.",
)

image, stages = view.get_working_image(), view.get_channel().stages
extractor = stages.extractor
toolbar = st.container(horizontal=True, vertical_alignment="bottom")
if not view.is_presenting():
    with toolbar:
        show_setting("features", width=170)

cost = extractor.estimate_cost(*image.scaling.compute_size(image.item.size))
recipe = view.get_recipe().select_channel(view.get_channel_index())
if not (require_weights(recipe, "features") and require_affordable(cost)):
    show_placeholder(image.item)
    stop_page()

feature_view = FeatureView(image, stages)
with toolbar:
    scale = select_scale(feature_view)
    if not view.is_presenting():
        show_setting("rotation_normalised")

pixels, features = feature_view.pixels, feature_view.features
stop_if_featureless(pixels, features)
default_index = select_prominent_feature(pixels, features, feature_view.get_indices(scale))
index = POINT.get(default=default_index, choices=range(len(features)))
description = feature_view.rotate(0).describe_patch(index)

show_rotating_features(feature_view, scale, index, description, cost)
show_canvas(create_descriptor_bars(feature_view, index), "numbers", height=100)
if extractor.note:
    st.caption(extractor.note)
if extractor.uses_opponent_channels:
    st.subheader("Colour is read in three opponent channels", anchor=False)
    panels = create_opponent_panels(feature_view.describe_opponent_channels(index))
    show_canvas(panels, "opponent", columns=[4, 3] * 3 if extractor.sift_channel_count else 3)

show_formulas(lambda: create_keypoint_formulas(description))
