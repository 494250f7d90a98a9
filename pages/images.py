"""The collection: its gallery, map, audit and labels, and the menus that add another."""

import streamlit as st

from vizbow.data.loader import BUILT_IN_DESCRIPTIONS
from vizbow.data.splits import has_given_split
from vizbow.plots.formulas.encoding import create_split_formulas
from vizbow.ui.navigation import show_heading, show_page_link
from vizbow.ui.state import view
from vizbow.ui.state.parameters import COLLECTION, SEED
from vizbow.ui.views.images.class_selector import show_class_selector
from vizbow.ui.views.images.details import show_image_details
from vizbow.ui.views.images.gallery import show_gallery
from vizbow.ui.views.images.importer import show_collection_menus, watch_downloads
from vizbow.ui.views.images.parameters import VIEW
from vizbow.ui.views.images.summary import show_summary
from vizbow.ui.widgets.controls import show_bound, show_choice, show_controlled
from vizbow.ui.widgets.formula import show_formulas
lazy from vizbow.ui.views.images.audit_view import show_audit_view
lazy from vizbow.ui.views.images.labelling import show_labelling
lazy from vizbow.ui.views.images.map_view import show_map_view

collection_key = view.get_collection_key()
description = BUILT_IN_DESCRIPTIONS.get(collection_key, "")
instructions = {
    "gallery": f"{description} Click an image to take it to the other pages.",
    "map": "Images that the recipe finds alike lie close. Move α, click an image or lasso a group.",
    "audit": "Check for copies and wrong labels before you trust a score.",
    "labels": "Sort the images into classes. The files stay as they are.",
}
with st.container(horizontal=True, vertical_alignment="center", key="images-header"):
    show_heading("images", instructions[VIEW.get(choices=instructions)])
    view_labels = {name: name.capitalize() for name in instructions}
    current_view = show_choice("View", VIEW, view_labels, label_visibility="collapsed")

with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    show_controlled(
        st.pills,
        "Samples and teaching sets",
        "built-in",
        collection_key if collection_key in BUILT_IN_DESCRIPTIONS else None,
        lambda name: COLLECTION.set(name or collection_key),
        options=list(BUILT_IN_DESCRIPTIONS),
        label_visibility="collapsed",
    )
    if not view.is_presenting():
        show_class_selector()
        if current_view in ("gallery", "labels"):
            with st.container(width="content"):
                show_collection_menus()

with st.container(key="remarks"):
    watch_downloads()
    if current_view == "gallery":
        show_summary()

if current_view == "map":
    show_map_view()
elif current_view == "audit":
    show_audit_view()
elif current_view == "labels":
    show_labelling()
else:
    gallery_column, details_column = st.columns([3, 1], gap="medium")
    with gallery_column:
        show_gallery()

    with details_column:
        show_image_details()
        show_page_link("keypoints", "See its features")
        if not view.is_presenting():
            split_text = "" if has_given_split(view.get_collection()) else "the split, "
            help_text = f"Draws {split_text}the words, and the images of a teaching set."
            show_bound(st.number_input, "Seed", SEED, help=help_text)

show_formulas(lambda: create_split_formulas(view.get_split(), view.get_seed()))
