"""The query parameters of the Histograms page, besides the shared `WORD`."""

from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.parameters import COLLECTION

PAIR = Parameter("pair", 0, reset_by=(COLLECTION,))
"""Selects the two images that the current one is compared with."""
MOVED = Parameter("moved", False)
"""Whether those are rearranged copies of the current image."""
