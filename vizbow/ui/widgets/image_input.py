"""The image to classify or search: a test image, an upload, or a camera frame."""

from dataclasses import replace

import streamlit as st
from streamlit.typing import UploadedFile

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.data.image_io import IMAGE_SUFFIXES, read_image
from vizbow.errors import InputError
from vizbow.limits import MAX_SIDE
from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.pipeline.scaling import ImageScaling
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.gallery import plot_gallery
from vizbow.runtime.cache import compute_cache_key
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state import view
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import IMAGE, REASON
from vizbow.ui.views.predict.parameters import IMAGE_SOURCE, IMAGE_SOURCE_LABELS
from vizbow.ui.widgets.controls import show_choice

_TEST_IMAGE_COUNT = 10
_MAX_UPLOAD_MEGABYTES = 100
_INPUT_LABEL = "A photo. It is not kept."


def select_image() -> Item:
    """Show the image sources. Return the supplied image, or the current one if there is none."""
    test_items = view.get_split().test
    # The default image is often a training image, whose prediction shows nothing.
    if test_items and not IMAGE.get():
        IMAGE.set(test_items[0].name)
        st.rerun()
    source = show_choice("Picture", IMAGE_SOURCE, IMAGE_SOURCE_LABELS, label_visibility="collapsed")
    if source == "test":
        if test_items:
            _show_test_images(test_items[:_TEST_IMAGE_COUNT])
        return view.get_item()
    file = show_image_uploader() if source == "upload" else show_camera_input()
    return read_uploaded_image(file, view.get_scaling()) or view.get_item()


def show_image_uploader() -> UploadedFile | None:
    """Show an uploader for one image."""
    return st.file_uploader(
        _INPUT_LABEL, sorted(IMAGE_SUFFIXES), key="photo", max_upload_size=_MAX_UPLOAD_MEGABYTES
    )


def show_camera_input() -> UploadedFile | None:
    """Show the camera, with a button that takes one frame."""
    return st.camera_input(_INPUT_LABEL, key="camera", resolution="720p", width=420)


def read_uploaded_image(file: UploadedFile | None, scaling: ImageScaling) -> Item | None:
    """Decode `file`. Return None if there is none, or if it is unreadable, with a message."""
    if file is None:
        return None
    key = compute_cache_key("photo", file.file_id, scaling.max_side)
    try:
        pixels = DEFAULT_CACHES.image_cache.get_or_compute(
            key, lambda: _decode_image(file.getvalue(), scaling)
        )
    except InputError as error:
        st.warning(escape_markdown(f"{file.name}: {error}"), icon=":material/info:")
        return None
    return Item.from_pixels(pixels, file.name)


def _show_test_images(items: tuple[Item, ...]) -> None:
    def select_item(pick: Pick) -> None:
        update_parameters({IMAGE: items[pick.panel_index].name, REASON: None})

    scenes = [
        replace(scene, caption="", description=scene.caption)
        for scene in plot_gallery(items, view.get_item())
    ]
    show_canvas(scenes, "test-images", columns=_TEST_IMAGE_COUNT, height=64, on_pick=select_item)


def _decode_image(content: bytes, scaling: ImageScaling) -> Pixels:
    """Reduce to `max_side`, except a strip, whose working size is longer than that."""
    pixels = read_image(content, scaling.max_side)
    height, width = pixels.shape[:2]
    if max(scaling.compute_size((width, height))) > scaling.max_side:
        return read_image(content, MAX_SIDE)
    return pixels
