"""The query parameters that several pages share. Each view package declares its own."""

from vizbow.recipe.presets import DEFAULT_PRESET
from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.query_params import DEFAULT_COLLECTION

MAX_SEED = 2**31 - 1

COLLECTION = Parameter("collection", DEFAULT_COLLECTION)
CLASSES = Parameter("classes", "", reset_by=(COLLECTION,))
"""The classes to which the collection is narrowed. See `format_class_list`."""
EDITS = Parameter("edits", True, reset_by=(COLLECTION,))
"""Whether the visitor's edits of the collection apply, if there are any."""
SEED = Parameter("seed", 0, minimum=0, maximum=MAX_SEED)
IMAGE = Parameter("image", "", reset_by=(COLLECTION,))
CLASS = Parameter("class", "", reset_by=(COLLECTION,))
PRESENT = Parameter("present", False)

PRESET = Parameter("preset", DEFAULT_PRESET, always_resets=True)
RECIPE = Parameter("recipe", "", reset_by=(PRESET,))
"""The overrides of the preset. See `format_recipe_text`."""
CHANNEL = Parameter("channel", 0, minimum=0, reset_by=(PRESET,))

POINT = Parameter("point", -1, minimum=0, reset_by=(COLLECTION, IMAGE, PRESET, CHANNEL))
"""The index of the selected feature."""
WORD = Parameter("word", -1, minimum=0, reset_by=(COLLECTION, PRESET, CHANNEL))
TURN = Parameter("turn", 0.0)
"""The rotation of the image in degrees, modulo 360."""
REASON = Parameter("reason", "")
"""The selected contribution to a score, such as `word-1-42`."""
