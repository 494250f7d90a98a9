"""Constellations from pairs up to whole objects, found in images at any pose."""

from vizbow.ui.navigation import show_heading
from vizbow.ui.views.constellations.controls import show_toolbar
from vizbow.ui.views.constellations.objects import show_found_section, show_growth_section
from vizbow.ui.views.constellations.pairs import show_pair_section
from vizbow.ui.views.constellations.source import get_section, resolve_source

instruction, show_section = {
    "found": (
        "A part keeps its colour in every image, and a missing part is hollow.",
        show_found_section,
    ),
    "growth": (
        "Add parts: the better they align the images, the sharper their mean becomes.",
        show_growth_section,
    ),
    "pair": (
        "Mekuz and Tsotsos describe one keypoint from another, the yellow anchor.",
        show_pair_section,
    ),
}[get_section()]

show_heading("constellations", instruction)
source = resolve_source()
show_toolbar(source)
show_section(source)
