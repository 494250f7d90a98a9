"""The query: an image of the collection, an upload or a camera frame, and a box on it."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.inspection.ranking import get_default_box
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plots.search import plot_query
from vizbow.retrieval.extraction import Region
from vizbow.retrieval.query import check_box
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.views.search.parameters import BOX, QUERY_SOURCE, QUERY_SOURCE_LABELS, WHOLE_IMAGE
from vizbow.ui.views.search.source import SearchSource
from vizbow.ui.widgets.controls import show_bound
from vizbow.ui.widgets.image_input import (
    read_uploaded_image,
    show_camera_input,
    show_image_uploader,
)

_DISPLAY_SCALING = ImageScaling(800)
_UPLOAD_SCALING = ImageScaling(2048)
_UPLOAD_DIGEST_KEY = "search-upload-digest"


def read_display_pixels(item: Item) -> Pixels:
    """Return `item` at a size that suits the screen, and that does not depend on the recipe."""
    return WorkingImage(item, _DISPLAY_SCALING).pixels


def select_query_image(source: SearchSource) -> Item:
    """Show the image sources. Return the supplied image, or that of `source` if there is none."""
    kind = show_bound(
        st.segmented_control,
        "Image to search with",
        QUERY_SOURCE,
        options=list(QUERY_SOURCE_LABELS),
        format_func=QUERY_SOURCE_LABELS.get,
        required=True,
        label_visibility="collapsed",
        width="stretch",
    )
    if kind == QUERY_SOURCE.default:
        return source.item
    file = show_image_uploader() if kind == "upload" else show_camera_input()
    item = read_uploaded_image(file, _UPLOAD_SCALING)
    # A box belongs to the image on which it was drawn.
    if (digest := item and item.digest) != st.session_state.get(_UPLOAD_DIGEST_KEY):
        st.session_state[_UPLOAD_DIGEST_KEY] = digest
        BOX.set(None)
    return item or source.item


def get_box(item: Item) -> Region:
    """Return the part of the link's box that is in `item`, or the default box."""
    width, height = item.size
    if (text := BOX.get()) == WHOLE_IMAGE:
        return 0, 0, width, height
    if text:
        with suppress(InputError):
            left, top, right, bottom = check_box(text.split(","))  # type: ignore[arg-type]
            return check_box((max(left, 0), max(top, 0), min(right, width), min(bottom, height)))
        st.toast("The link's box is not four coordinates in the image, so the default is shown.")
        BOX.set(None)
    return get_default_box(item)


def show_query(source: SearchSource, item: Item, box: Region) -> None:
    """Show the image on which the box is drawn, and the buttons that change either."""

    def store_box(bounds: Sequence[float]) -> None:
        BOX.set(",".join(str(round(value)) for value in bounds))

    show_canvas(plot_query(item, read_display_pixels(item), box), "query", on_box=store_box)
    with st.container(horizontal=True, gap="xsmall"):
        is_whole = box == (0, 0, *item.size)
        st.button(
            "Whole image", size="small", disabled=is_whole, on_click=BOX.set, args=[WHOLE_IMAGE]
        )
        if item is source.item and st.button("Next image", size="small"):
            items = source.collection.items
            search_from_image(source, items[(items.index(item) + 1) % len(items)])


def search_from_image(source: SearchSource, item: Item) -> None:
    """Make `item` the query. The whole page reruns, because the sidebar may name the image."""
    update_parameters({source.image_parameter: item.name, QUERY_SOURCE: None})
    st.rerun()
