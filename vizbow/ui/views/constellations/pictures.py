"""The images to look in, and the sliders that rotate, scale and cover the objects in them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from vizbow.array_types import Pixels
from vizbow.data.collection import Item
from vizbow.data.image_io import reduce_image
from vizbow.inspection.posed_images import Perturbation, Subject, render_subject
from vizbow.pipeline.cost import estimate_trace_cost
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.scaling import ImageScaling
from vizbow.plots.spec.scene import Raster, Scene
from vizbow.runtime.parallel import map_parallel
from vizbow.ui.canvas.component import Pick, show_canvas, show_live_slider
from vizbow.ui.server.preview import Preview
from vizbow.ui.state import view
from vizbow.ui.state.parameters import IMAGE, TURN
from vizbow.ui.views.constellations.controls import show_page_choice
from vizbow.ui.views.constellations.parameters import COVER, ENLARGED, PICTURES, ZOOM
from vizbow.ui.views.constellations.source import (
    COLLECTION_SOURCE,
    ConstellationSource,
    get_section,
    update_page,
)
from vizbow.ui.widgets.fitting import reserve_if_large
from vizbow.ui.widgets.image_input import read_uploaded_image, show_image_uploader

UNSEEN_COUNT = 6
_COLUMN_COUNT = 3
_CANVAS_KEY = "matches"
_UPLOAD_ITEM_KEY, _UPLOAD_FILES_KEY = "constellations-own-item", "constellations-own-files"
_UPLOAD_SCALING = ImageScaling(640)
_MIN_ZOOM, _MAX_ZOOM, _MAX_COVER_PERCENT = 0.5, 2.0, 90
# Keypoint extraction dominates a frame. While a slider is held, images are therefore searched at
# about their size on the screen, and at their working size once it is released.
_LIVE_TILE_SIDE, _LIVE_SINGLE_SIDE = 176, 288
_FRAME_SECONDS = 0.16


def get_pictures(source: ConstellationSource, label: str) -> list[Item]:
    """Return six unseen images of the class `label`, or the one image that the visitor chose."""
    match _get_choice(source, label):
        case "own":
            return [st.session_state[_UPLOAD_ITEM_KEY]]
        case "image":
            return [view.get_item()]
    items = source.get_unseen_items(label, UNSEEN_COUNT)
    number = ENLARGED.get(choices=range(len(items) + 1))
    return [items[number - 1]] if number else items


def show_picture_choice(source: ConstellationSource, label: str) -> None:
    """Show the choice of images. An upload or a camera frame lasts as long as the session."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        titles = _list_choices(source, label)
        show_page_choice("Look in", PICTURES, _get_choice(source, label), titles)
        with st.popover("Upload", icon=":material/upload:"):
            files = [show_image_uploader()]
        if (camera := st.popover("Camera", icon=":material/photo_camera:", on_change="rerun")).open:
            files.append(camera.camera_input("It is not kept.", resolution="720p", width=380))
    seen_ids = st.session_state.setdefault(_UPLOAD_FILES_KEY, set())
    for file in files:
        if (
            file
            and file.file_id not in seen_ids
            and (item := read_uploaded_image(file, _UPLOAD_SCALING))
        ):
            seen_ids.add(file.file_id)
            st.session_state[_UPLOAD_ITEM_KEY] = item
            update_page({PICTURES: "own"})
            st.rerun()


def show_posed_pictures(
    encoder: Encoder, subjects: Sequence[Subject], create_scene: Callable[[Pixels, str], Scene]
) -> None:
    """Show `create_scene(pixels, name)` for each perturbed subject, over the three sliders.

    `create_scene` also runs outside the script, while a slider is held.
    """
    stored = Perturbation(
        TURN.get() % 360,
        min(max(ZOOM.get(), _MIN_ZOOM), _MAX_ZOOM),
        min(max(COVER.get(), 0), _MAX_COVER_PERCENT) / 100,
    )
    is_single = len(subjects) == 1
    full_side = max(max(subject.pixels.shape) for subject in subjects)
    cost = estimate_trace_cost(encoder.stages, (full_side, full_side), 0, lists_codes=False)

    def create_scenes(perturbation: Perturbation, max_side: int, count: int) -> list[Scene]:
        def render_scene(subject: Subject) -> Scene:
            name = subject.item.name.rpartition("/")[2]
            scene = create_scene(render_subject(subject, perturbation, max_side), name)
            return replace(scene, caption=scene.description) if is_single else scene

        with reserve_if_large(cost):
            return list(map_parallel(render_scene, subjects[:count], "Matching"))

    stored_scenes, live_count = create_scenes(stored, full_side, len(subjects)), len(subjects)
    paused_scenes = list(map(_create_paused_scene, stored_scenes))

    def render_frame(field: str, value: float) -> list[Scene]:
        nonlocal live_count
        value = min(max(value, _MIN_ZOOM), _MAX_ZOOM) if field == "scale" else value
        perturbation = stored._replace(**{field: value / 100 if field == "cover" else value})
        side, start_time = _LIVE_SINGLE_SIDE if is_single else _LIVE_TILE_SIDE, time.monotonic()
        scenes = create_scenes(perturbation, side, live_count)
        live_count = adapt_live_count(len(scenes), time.monotonic() - start_time)
        return scenes + paused_scenes[len(scenes) :]

    def toggle_enlargement(pick: Pick) -> None:
        update_page({ENLARGED: None if is_single else pick.panel_index + 1})

    def create_preview(field: str) -> Preview:
        return Preview(_CANVAS_KEY, partial(render_frame, field), field)

    show_canvas(
        stored_scenes,
        _CANVAS_KEY,
        columns=1 if is_single else _COLUMN_COUNT,
        height=0.45 if is_single else 0,
        on_pick=toggle_enlargement if ENLARGED.get() or not is_single else None,
    )
    with st.container(key="pose-sliders", gap=None):
        show_live_slider(
            "rotation",
            stored.degrees,
            lambda degrees: TURN.set(degrees or None),
            label="Rotate",
            high=359,
            step=1,
            unit="°",
            preview=create_preview("degrees"),
        )
        scale_column, cover_column = st.columns(2)
    with scale_column:
        show_live_slider(
            "scale",
            stored.scale,
            ZOOM.set,
            label="Scale",
            low=_MIN_ZOOM,
            high=_MAX_ZOOM,
            step=0.05,
            unit="×",
            preview=create_preview("scale"),
        )
    with cover_column:
        show_live_slider(
            "cover",
            100 * stored.cover,
            lambda percent: COVER.set(percent or None),
            label="Cover",
            high=_MAX_COVER_PERCENT,
            step=1,
            unit="%",
            preview=create_preview("cover"),
        )


def adapt_live_count(count: int, seconds: float) -> int:
    """Return how many images the next frame redraws, given that `count` of them took `seconds`."""
    if seconds > _FRAME_SECONDS:
        return max(int(count * _FRAME_SECONDS / seconds), count // 2, 1)
    # The margin keeps the count from alternating between two values.
    return count + (seconds * (count + 1) / count < 0.8 * _FRAME_SECONDS)


def _create_paused_scene(scene: Scene) -> Scene:
    """Return the dimmed image of `scene`, for a machine too slow to redraw it in every frame."""
    rasters = [
        Raster(reduce_image(layer.pixels, _LIVE_TILE_SIDE), dim=0.7)
        for layer in scene.layers
        if isinstance(layer, Raster)
    ]
    return replace(scene, layers=rasters, caption="On release")


def _list_choices(source: ConstellationSource, label: str) -> dict[str, str]:
    titles = {"unseen": "Unseen images"} if source.get_unseen_items(label, 1) else {}
    titles["image"] = "Sidebar image"
    return titles | ({"own": "Yours"} if _UPLOAD_ITEM_KEY in st.session_state else {})


def _get_choice(source: ConstellationSource, label: str) -> str:
    choices = _list_choices(source, label)
    links_to_image = source.name == COLLECTION_SOURCE and IMAGE.is_set and get_section() == "pair"
    default = "image" if links_to_image or source.uses_samples else next(iter(choices))
    return PICTURES.get(default=default, choices=choices)
