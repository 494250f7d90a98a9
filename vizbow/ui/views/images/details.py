"""The current image, with its size, its part of the split and its credit."""

import streamlit as st

from vizbow.data.loader import get_credit
from vizbow.plots.colours import get_class_colour
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.spec.scene import Scene
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.state import view

_PART_LABELS = ("Training", "Validation", "Test")


def show_image_details() -> None:
    """Show the current image as the recipe sees it."""
    item = view.get_item()
    size_text = f"{item.size[0]:,} × {item.size[1]:,} pixels"
    width, height = view.get_scaling().compute_size(item.size)
    if (width, height) != item.size:
        verb = "reduced" if max(width, height) < max(item.size) else "enlarged"
        size_text += f", {verb} to {width} × {height}"
    parts = zip(_PART_LABELS, view.get_split(), strict=True)
    part_label = next((label for label, items in parts if item in items), "Unused")
    scene = Scene.from_image(
        view.get_display_pixels(item),
        title=item.name,
        colour=get_class_colour(item.label, view.get_collection().classes),
        caption=f"{part_label} image, {size_text}",
    )
    show_canvas(scene, "current")
    if credit := get_credit(item):
        st.caption(f"By {escape_markdown(credit.author)}. [{credit.licence}](<{credit.source}>)")
