"""The query parameters of the Start page."""

from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.parameters import COLLECTION

TRAIN = Parameter("train", False, reset_by=(COLLECTION,))
"""Whether the model is fitted without a click, even if that takes long."""
