"""The features of the image and one of their patches, redrawn while the image rotates."""

import math

import streamlit as st

from vizbow.components import Cost
from vizbow.features.patches import PatchDescription
from vizbow.inspection.features import FeatureView, count_angles
from vizbow.plots.feature_view import create_feature_scene
from vizbow.plots.keypoints import create_orientation_bars, create_patch_panels, create_rose_scene
from vizbow.ui.canvas.component import Pick, show_canvas, show_live_slider
from vizbow.ui.state.parameters import POINT, TURN
from vizbow.ui.widgets.fitting import reserve_if_large


@st.fragment
def show_rotating_features(
    feature_view: FeatureView, scale: str, index: int, reference: PatchDescription, cost: Cost
) -> None:
    """Show the features at `scale`, and the patch at `index` beside its unrotated `reference`.

    `cost` is that of one extraction, which each new angle needs.
    """

    def select_feature(pick: Pick) -> None:
        POINT.set(int(feature_view.get_indices(scale)[pick.target_index]))
        st.rerun()

    left, right = st.columns([6, 5], gap="medium")
    summary = right.container()
    with right:
        degrees = show_live_slider(
            "rotation", TURN.get() % 360, TURN.set, label="Rotate", high=359, step=1, unit="°"
        )
        with reserve_if_large(cost):
            rotated = feature_view.rotate(math.radians(degrees))
            description = rotated.describe_patch(index)
            angle_counts = count_angles(rotated.view.features, rotated.view.get_indices(scale))
        show_canvas(create_patch_panels(description, reference), "close-up")
    with summary:
        panels = [create_rose_scene(angle_counts), create_orientation_bars(description)]
        show_canvas(panels, "rose", height=0.23)
    with left:
        show_canvas(create_feature_scene(rotated, scale, index), "features", on_pick=select_feature)
