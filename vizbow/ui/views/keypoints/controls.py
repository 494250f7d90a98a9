"""The row of controls on the Keypoints page."""

import streamlit as st

from vizbow.inspection.features import ALL_SCALES, FeatureView
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import POINT
from vizbow.ui.views.keypoints.parameters import SCALE
from vizbow.ui.widgets.controls import show_controlled


def select_scale(feature_view: FeatureView) -> str:
    """Show the scales that have features, and return the selected one."""
    scales = [name for name, indices in feature_view.scales.items() if len(indices)] or [ALL_SCALES]
    return show_controlled(
        st.segmented_control,
        feature_view.extractor.scale_label,
        "scale",
        SCALE.get(default=feature_view.select_legible_scale(), choices=scales),
        lambda scale: update_parameters({SCALE: scale, POINT: None}),
        options=scales,
        required=True,
        size="large",
    )
