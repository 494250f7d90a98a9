"""The query parameters of the Predict page, besides the shared `REASON`."""

from vizbow.ui.state.parameter import Parameter

IMAGE_SOURCE_LABELS = frozendict(test="A test image", upload="Upload", camera="Camera")
IMAGE_SOURCE = Parameter("picture", "test", choices=IMAGE_SOURCE_LABELS)
