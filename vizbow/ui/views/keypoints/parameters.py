"""The query parameters of the Keypoints page, besides the shared `POINT` and `TURN`."""

from vizbow.ui.state.parameter import Parameter

SCALE = Parameter("scale", "")
"""A key of `FeatureView.scales`."""
