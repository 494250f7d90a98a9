"""The map of the collection, its controls, and the panel for its selection."""

from collections.abc import Sequence

import streamlit as st

from vizbow.data.collection import Item
from vizbow.data.formatting import format_count
from vizbow.errors import InputError
from vizbow.inspection import map_layers
from vizbow.inspection.collection_map import CollectionMap
from vizbow.pipeline.keys import compute_images_key
from vizbow.plots.colours import CLASS_COLOURS
from vizbow.plots.gallery import plot_gallery
from vizbow.plots.image_map import ERROR_COLOURS, plot_image_map
from vizbow.plots.spec.image_map import TileSource
from vizbow.plots.spec.scene import Scene
from vizbow.ui.canvas.component import Pick, show_canvas, show_live_slider
from vizbow.ui.navigation import PAGES, show_page_link
from vizbow.ui.server.preview import Preview
from vizbow.ui.state import view
from vizbow.ui.state.parameters import IMAGE
from vizbow.ui.views.images.analysis import require_displayed_map
from vizbow.ui.views.images.details import show_image_details
from vizbow.ui.views.images.gallery import show_gallery
from vizbow.ui.views.images.parameters import MAP_COLOURING, SELECTION_PAGE
from vizbow.ui.views.images.selection import get_selected_items, select_items
from vizbow.ui.widgets.controls import paginate, show_choice
from vizbow.ui.widgets.labelling import show_history_buttons, show_label_actions

_MAP_HEIGHT = 0.6
_SELECTION_PAGE_SIZE = 9
_IMAGE_PAGES = "keypoints", "words", "histograms", "constellations", "search", "predict"


def show_map_view() -> None:
    """Show the map, and beside it the selection or else the current image."""
    map_column, side_column = st.columns([3, 1], gap="medium")
    with map_column:
        with st.container(horizontal=True, vertical_alignment="top", gap="medium"):
            colouring = _show_colouring_choice()
            with st.container(key="map-alpha"):
                _show_alpha_slider()
        selected_items = get_selected_items()
        if not show_map(selected_items, colouring):
            show_gallery()
    with side_column:
        if selected_items:
            _show_selection(selected_items)
        else:
            show_image_details()
        with st.container(horizontal=True, gap="xxsmall"):
            for name in filter(PAGES.__contains__, _IMAGE_PAGES):
                show_page_link(name, PAGES[name].title)
        if not view.is_presenting():
            with st.container(horizontal=True):
                show_history_buttons("map")


def show_map(marked_items: Sequence[Item], colouring: str = "class") -> bool:
    """Show the map with `marked_items` selected, or return False while it is not available."""
    # The status has a permanent container, so that the canvas stays mounted and can animate.
    with st.container(key="map-status"):
        collection_map = require_displayed_map("map")
    if collection_map is None:
        return False
    items = view.get_collection().items

    def handle_pick(pick: Pick) -> None:
        if pick.selection is not None:
            select_items(items[index] for index in pick.selection if index in range(len(items)))
            SELECTION_PAGE.set(None)
        elif pick.target_index is not None and pick.target_index in range(len(items)):
            IMAGE.set(items[pick.target_index].name)

    panel = plot_image_map(
        items,
        collection_map.positions,
        _categorise_images(collection_map, colouring),
        _register_tiles(items),
        palette=ERROR_COLOURS if colouring == "error" else CLASS_COLOURS,
        selected_names={item.name for item in marked_items},
        current_item=view.get_item(),
    )
    show_canvas(panel, "map", height=_MAP_HEIGHT, on_pick=handle_pick)
    return True


def _show_colouring_choice() -> str:
    class_count = len(view.get_collection().classes)
    labels = {"class": "Class"} if class_count else {}
    labels |= {"cluster": "Cluster", "split": "Split"}
    if class_count > 1:
        labels["error"] = "Error"
    return show_choice("Colour by", MAP_COLOURING, labels, label_visibility="collapsed")


@st.fragment
def _show_alpha_slider() -> None:
    """Without a coded cue the slider stands at 0, and moving it codes the position."""
    channel = view.get_channel()
    if channel.objects:  # Objects compare plain descriptors, and allow no coded cue.
        return
    show_live_slider(
        "alpha",
        channel.alpha if channel.coded else 0.0,
        lambda alpha: view.update_settings(alpha=alpha, coded=channel.coded or ("x", "y")),
        label="α",
    )


def _categorise_images(collection_map: CollectionMap, colouring: str) -> map_layers.Categories:
    collection = view.get_collection()
    match colouring:
        case "class":
            return map_layers.categorise_by_class(collection)
        case "split":
            return map_layers.categorise_by_part(collection, view.get_split())
        case "error":
            return map_layers.categorise_by_error(collection, collection_map)
        case _:
            return map_layers.categorise_by_cluster(collection_map)


def _register_tiles(items: Sequence[Item]) -> TileSource:
    """The browser fetches the thumbnails once, so that reruns send only positions and colours."""

    def render_atlas(page_index: float) -> list[Scene]:
        return [Scene.from_image(map_layers.render_atlas_page(items, int(page_index)))]

    def render_detail(index: float) -> list[Scene]:
        try:
            return [Scene.from_image(map_layers.render_detail_tile(items[int(index)]))]
        except IndexError, InputError:  # The atlas tile then stays.
            return []

    return TileSource(
        compute_images_key(items),
        Preview("map-atlas", render_atlas).register_url(),
        Preview("map-detail", render_detail).register_url(),
        map_layers.ATLAS_COLUMNS,
    )


def _show_selection(items: Sequence[Item]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{format_count(len(items), 'image')} selected**", width="stretch")
        st.button("Clear", key="clear-selection", size="small", on_click=select_items, args=[()])
    thumbnails = st.container()
    page_items = paginate(items, _SELECTION_PAGE_SIZE, SELECTION_PAGE)

    def handle_pick(pick: Pick) -> None:
        IMAGE.set(page_items[pick.panel_index].name)

    with thumbnails:
        scenes = plot_gallery(page_items, view.get_item())
        show_canvas(scenes, "selection", columns=3, tile_width=60, on_pick=handle_pick)
    if not view.is_presenting():
        show_label_actions(items, "selection", on_done=lambda: select_items(()))
