"""The gallery of a collection. It decodes one page of images at a time."""

from collections.abc import Sequence

import streamlit as st

from vizbow.data.collection import Item
from vizbow.inspection.thumbnails import group_by_class
from vizbow.plots.gallery import plot_class_rows, plot_gallery
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state import view
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import CLASS, IMAGE
from vizbow.ui.views.images.parameters import GALLERY_PAGE, PART
from vizbow.ui.widgets.controls import paginate, show_controlled

_COLUMN_COUNT, _ROW_COUNT = 7, 5
_ALL_CLASSES = ""


def show_gallery() -> None:
    """Show the filters, and a row for each class or the images of the selected class."""
    classes = view.get_collection().classes
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = _show_class_filter(classes)
        items = _show_part_filter()

    groups = group_by_class(items)
    targets: Sequence[Item | str | None]
    if label or len(groups) == 1:
        items = groups.get(label, []) if label else items
        targets = page_items = paginate(items, _COLUMN_COUNT * _ROW_COUNT, GALLERY_PAGE)
        scenes = plot_gallery(page_items, view.get_item())
    else:
        rows = dict(paginate(list(groups.items()), _ROW_COUNT, GALLERY_PAGE))
        scenes, targets = plot_class_rows(rows, classes, view.get_item(), _COLUMN_COUNT)

    def handle_pick(pick: Pick) -> None:
        if isinstance(target := targets[pick.panel_index], Item):
            IMAGE.set(target.name)
        else:
            _select_class(target)

    show_canvas(scenes, "gallery", columns=_COLUMN_COUNT, tile_width=90, on_pick=handle_pick)


def _show_class_filter(classes: Sequence[str]) -> str:
    """Return the selected class, or an empty string for all."""
    label = CLASS.get(choices=classes)
    if len(classes) > 1:
        show_controlled(
            st.selectbox,
            "Class",
            "class",
            label,
            _select_class,
            options=[_ALL_CLASSES, *classes],
            width=170,
            format_func=lambda name: name or "Every class",
            label_visibility="collapsed",
        )
    return label


def _show_part_filter() -> Sequence[Item]:
    """Return the items of the selected part of the split."""
    parts = {"all": view.get_collection().items} | {
        name: sorted(items, key=lambda item: item.name)
        for name, items in zip(("training", "validation", "test"), view.get_split(), strict=True)
        if items
    }
    part = show_controlled(
        st.segmented_control,
        "Part of the split",
        "part",
        PART.get(choices=parts),
        lambda name: update_parameters({PART: name, GALLERY_PAGE: None}),
        options=list(parts),
        required=True,
        size="large",
        label_visibility="collapsed",
        format_func=lambda name: f"{len(parts[name]):,} {'in all' if name == 'all' else name}",
    )
    return parts[part]


def _select_class(label: str | None) -> None:
    update_parameters({CLASS: label, GALLERY_PAGE: None})
