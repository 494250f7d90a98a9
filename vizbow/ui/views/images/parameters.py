"""The query parameters of the Images page."""

from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.parameters import COLLECTION

PART = Parameter("part", "all")
CLASS_PAGE = Parameter("class-page", 1, reset_by=(COLLECTION,))
GALLERY_PAGE = Parameter("gallery", 1, reset_by=(COLLECTION,))
VIEW = Parameter("view", "gallery")
MAP_COLOURING = Parameter("colour-by", "")
SELECTION_PAGE = Parameter("selection-page", 1, reset_by=(COLLECTION,))
FINDINGS = Parameter("findings", "", reset_by=(COLLECTION,))
FINDINGS_PAGE = Parameter("findings-page", 1, reset_by=(COLLECTION,))
