"""The query parameters of the Constellations page. It assigns no shared one except `turn`."""

from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.parameters import COLLECTION

SOURCE = Parameter("learned-on", "")
"""The images that the shown model was learned on. See `list_sources`."""
SECTION = Parameter("section", "found", choices=("found", "growth", "pair"))
OBJECT = Parameter("object", "", reset_by=(SOURCE, COLLECTION))
"""The class that is shown. It defaults to the shared `class`."""
VIEW_NUMBER = Parameter("object-view", 1, minimum=1, reset_by=(SOURCE, OBJECT))
PICTURES = Parameter("look-in", "", choices=("unseen", "image", "own"))
ENLARGED = Parameter("enlarged", 0, minimum=0, reset_by=(SOURCE, OBJECT, PICTURES))
"""The 1-based index of the one unseen image that is shown, or 0 for all."""
PART_COUNT = Parameter("grown", 2, minimum=0)

RANKING = Parameter("ranking", "", choices=("consistent", "distinctive", "frequent"))
MEMBER_COUNT = Parameter("members", 2, choices=(2, 3))
CONSTELLATION = Parameter(
    "constellation", 1, minimum=1, reset_by=(SOURCE, OBJECT, RANKING, MEMBER_COUNT)
)
"""The 1-based rank of the selected pair or triple in its class."""
OVERLAY = Parameter("overlay", "one", choices=("one", "class"))
"""With "class", the images show the best match of every listed constellation."""

ZOOM = Parameter("zoom", 1.0)
"""The scale of the object. The page clamps it to the slider's range."""
COVER = Parameter("cover", 0.0)
"""The occluded percentage of the object's width. The page clamps it to the slider's range."""
