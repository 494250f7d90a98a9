"""The query parameters of the Compare page, besides the shared `CLASS` and `REASON`."""

from vizbow.ui.state.parameter import Parameter

TAB = Parameter("tab", "matrices")
SIDE_PARAMETERS = frozendict(a=Parameter("a", ""), b=Parameter("b", ""))
"""Each is "recipe" for the sidebar's recipe, a preset's name, or `run:ID`."""

MEASURE = Parameter("measure", "counts")
MATRICES = Parameter("matrices", "both", choices=("both", "change"))
EXTENT = Parameter("extent", "confused", choices=("confused", "all"))
CELL = Parameter("cell", "")
"""`SIDE-TRUE-PREDICTED`: "a", "b" or "change", and two class indices."""
PAGE = Parameter("page", 1, minimum=1)
CASE = Parameter("case", "")
"""The name of the selected test image."""
SIDE = Parameter("side", "a", choices=("a", "b"))
"""The run whose prediction for `CASE` is explained."""

FIRST_SETTING = Parameter("vary", "")
SECOND_SETTING = Parameter("vary2", "")
RUN_GROUP = Parameter("runs-on", "")
RUN = Parameter("run", "")
STUDY = Parameter("study", "flowers")


def create_values_parameter(setting: str) -> Parameter[str]:
    """Return the parameter that holds the values of `setting` in a sweep."""
    return Parameter(f"{setting}-values", "")
