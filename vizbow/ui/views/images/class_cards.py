"""The cards of the labelling view: one class's name, its images, and the photos added to it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import streamlit as st
from streamlit.typing import UploadedFile

from vizbow.data.collection import Item, compute_digest
from vizbow.data.edits import MAX_CLASS_NAME_LENGTH
from vizbow.data.formatting import format_count, format_examples
from vizbow.plots.colours import get_class_colour
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.gallery import plot_gallery
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.state import view
from vizbow.ui.state.edits import apply_edit, edit_collection, relabel_images
from vizbow.ui.views.images.selection import get_selected_items, select_items
from vizbow.ui.views.images.upload_check import count_selected_files, read_complete_upload

_IMAGES_PER_PAGE = 40
_TILE_WIDTH = 58
_MAX_UPLOAD_MEGABYTES = 100
_ADD_TARGET_KEY = "add-target"


def show_class_card(label: str | None, items: Sequence[Item]) -> None:
    """Show the class `label`, or for None the images that have no single class."""
    # Keys become CSS class names, so they cannot contain the label.
    key = "unlabelled" if label is None else f"class-{compute_digest(label.encode())[:8]}"
    selected_items, collection = get_selected_items(), view.get_collection()
    colour = get_class_colour(label, collection.classes)
    st.html(f"<style>.st-key-card-{key} {{ border-left: 5px solid {colour}; }}</style>")
    with st.container(border=True, key=f"card-{key}"):
        controls_column, images_column = st.columns([1, 3], gap="small")
        with controls_column, st.container(gap="xsmall"):
            if label is None:
                st.markdown("**All images**" if collection.multi_label else "**No class yet**")
            else:
                _show_name_input(label, key)
            with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall"):
                st.caption(format_count(len(items), "image"))
                if label is not None and selected_items:
                    _show_move_button(label, selected_items, key)
                elif not collection.multi_label:
                    _show_add_button(key)
                    if label is not None:
                        _show_remove_button(label, key)
        with images_column:
            if items:
                _show_images(items, selected_items, key, _toggle_selection)
            else:
                st.caption("Add photos, or select images and move them here.")
            if st.session_state.get(_ADD_TARGET_KEY) == key:
                _show_add_form(label)


def show_excluded_images(items: Sequence[Item]) -> None:
    """Show the excluded `items`, folded. A click restores one."""

    def restore_images(restored: Sequence[Item]) -> None:
        description = f"restoring {format_count(len(restored), 'image')}"
        apply_edit(description, lambda editor: editor.set_excluded(restored, excluded=False))

    if (
        items
        and (expander := st.expander("Excluded images", key="excluded", on_change="rerun")).open
    ):
        with expander:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(f"Restore all {len(items):,}", on_click=restore_images, args=[items])
                st.caption("Or click an image to restore it.")
            _show_images(items, (), "excluded-images", lambda item: restore_images([item]))


def _show_name_input(label: str, key: str) -> None:
    input_key = f"name-{key}"

    def rename_class() -> None:
        name, st.session_state[input_key] = st.session_state[input_key], label
        apply_edit(f"renaming {label}", lambda editor: editor.rename_class(label, name))

    # Unlike `show_controlled`, this does not overwrite what is being typed during a rerun.
    st.session_state.setdefault(input_key, label)
    st.text_input(
        "Class name",
        key=input_key,
        max_chars=MAX_CLASS_NAME_LENGTH if len(label) <= MAX_CLASS_NAME_LENGTH else None,
        label_visibility="collapsed",
        on_change=rename_class,
    )


def _show_move_button(label: str, items: Sequence[Item], key: str) -> None:
    def move_images() -> None:
        relabel_images(items, label)
        select_items(())

    st.button(
        "Move here",
        key=f"move-{key}",
        icon=":material/move_item:",
        size="small",
        disabled=all(item.label == label for item in items),
        on_click=move_images,
    )


def _show_remove_button(label: str, key: str) -> None:
    st.button(
        "Remove",
        key=f"remove-{key}",
        type="tertiary",
        size="small",
        help="Removes the class. Its images stay, without a class.",
        on_click=apply_edit,
        args=[f"removing {label}", lambda editor: editor.remove_class(label)],
    )


def _show_add_button(key: str) -> None:
    is_open = st.session_state.get(_ADD_TARGET_KEY) == key
    st.button(
        "Done" if is_open else "Add",
        key=f"add-{key}",
        icon=":material/check:" if is_open else ":material/add_a_photo:",
        size="small",
        on_click=st.session_state.update,
        args=[{_ADD_TARGET_KEY: None if is_open else key}],
    )


def _show_add_form(label: str | None) -> None:
    # A new key empties the uploader and the camera, ready for the next photo.
    attempt = st.session_state.get("add-attempt", 0)
    files_key, camera_key = f"add-files-{attempt}", f"add-camera-{attempt}"
    files, frame = list[UploadedFile](), None
    if st.toggle("Use the camera", key="add-from-camera"):
        frame = st.camera_input("A photo to add", key=camera_key, resolution="720p", width=360)
    else:
        files = st.file_uploader(
            "Photos to add",
            accept_multiple_files=True,
            key=files_key,
            max_upload_size=_MAX_UPLOAD_MEGABYTES,
            label_visibility="collapsed",
        )
    selected_count = count_selected_files(files_key) if files else None
    if frame is None and selected_count is None:
        return
    with edit_collection() as labelling:
        if frame:
            contents = [("camera.jpg", frame.getvalue())]
        else:
            contents = read_complete_upload(files, selected_count or 0, _MAX_UPLOAD_MEGABYTES)
        if errors := labelling.add_images(contents, label):
            message = escape_markdown(f"Not added: {format_examples(errors)}")
            st.toast(message, icon=":material/block:", duration="long")
    st.session_state["add-attempt"] = attempt + 1
    st.rerun()


def _show_images(
    items: Sequence[Item],
    selected_items: Sequence[Item],
    key: str,
    on_click: Callable[[Item], object],
) -> None:
    canvas_area, page_count = st.container(), math.ceil(len(items) / _IMAGES_PER_PAGE)
    page = st.pagination(page_count, key=f"pages-{key}-{page_count}") if page_count > 1 else 1
    page_items = items[(page - 1) * _IMAGES_PER_PAGE : page * _IMAGES_PER_PAGE]
    selected_names = {item.name for item in selected_items}
    scenes = [
        replace(scene, caption="", description=item.name, selected=item.name in selected_names)
        for item, scene in zip(page_items, plot_gallery(page_items), strict=True)
    ]
    with canvas_area:
        show_canvas(
            scenes,
            key,
            tile_width=_TILE_WIDTH,
            on_pick=lambda pick: on_click(page_items[pick.panel_index]),
        )


def _toggle_selection(item: Item) -> None:
    items = get_selected_items()
    others = [other for other in items if other.name != item.name]
    select_items(others if len(others) < len(items) else [*items, item])
