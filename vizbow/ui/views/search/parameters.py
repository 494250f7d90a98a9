"""The query parameters of the Search page."""

from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.parameters import COLLECTION, IMAGE, SEED

SCOPE_LABELS = frozendict(posters="In the posters", collection="In your collection")
QUERY_SOURCE_LABELS = frozendict(image="Its images", upload="Upload", camera="Camera")
WHOLE_IMAGE = "all"

SCOPE = Parameter("within", "posters", choices=SCOPE_LABELS, reset_by=(COLLECTION,))
"""Whether the teaching set is searched, or the collection in the sidebar."""
WALL = Parameter("wall", "")
"""The query's image in the teaching set. It leaves `IMAGE` as it is."""
QUERY_SOURCE = Parameter("query", "image", choices=QUERY_SOURCE_LABELS)
_IMAGE_CHANGES = COLLECTION, IMAGE, SEED, SCOPE, WALL, QUERY_SOURCE
BOX = Parameter("box", "", reset_by=_IMAGE_CHANGES)
"""`LEFT,TOP,RIGHT,BOTTOM`, or `WHOLE_IMAGE`."""
SWITCHES_OFF = Parameter("off", "")
"""Names from `SWITCH_FIELDS`, separated by commas."""
LAST_SWITCH = Parameter("switched", "", reset_by=(*_IMAGE_CHANGES, BOX))
"""The switch that was changed last. The page shows how the ranks have moved since."""
RESULT = Parameter("result", "", reset_by=(*_IMAGE_CHANGES, BOX))
RESULT_PAGE = Parameter("results", 1, reset_by=(*_IMAGE_CHANGES, BOX))
MATCH_STEP = Parameter("matches", "verified")
