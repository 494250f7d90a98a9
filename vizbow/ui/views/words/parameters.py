"""The query parameters of the Words page, besides the shared `POINT` and `WORD`."""

from vizbow.ui.state.parameter import Parameter

OVERLAY_LABELS = frozendict(colours="Colours", patches="Patches", none="Photo")
OVERLAY = Parameter("paint", "colours", choices=OVERLAY_LABELS)
