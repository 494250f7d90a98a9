"""The image coloured by word, and one word's patches in the training images."""

import streamlit as st

from vizbow.inspection.occurrences import Occurrences
from vizbow.inspection.words import render_word_map, render_word_mosaic, select_finest_features
from vizbow.pipeline.trace import EncodingTrace
from vizbow.plots.spec.scene import Scene
from vizbow.plots.words import create_occurrence_panels, create_word_scene
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state import view
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import IMAGE, POINT, WORD
from vizbow.ui.widgets.scans import scan_occurrences

_PATCH_COUNT = 18


def show_word_map(trace: EncodingTrace, overlay_name: str, word: int, feature_index: int) -> None:
    """Show the image under an overlay of its words. A click selects a feature."""

    def select_feature(pick: Pick) -> None:
        index = int(select_finest_features(trace)[pick.target_index])
        update_parameters({POINT: index, WORD: None})

    overlay = render_word_map(trace) if overlay_name == "colours" else None
    if overlay_name == "patches":
        occurrences = scan_occurrences(trace.encoder, view.get_training_set())
        overlay = render_word_mosaic(trace, occurrences)
    scene = create_word_scene(trace, overlay, word, feature_index)
    show_canvas(scene, "painted", on_pick=select_feature)


def show_word_patches(occurrences: Occurrences, word: int) -> None:
    """Show the training patches of `word`, and where it occurs. A click opens a patch's image."""
    patches = occurrences.crop_patches(word, _PATCH_COUNT)

    def select_image(pick: Pick) -> None:
        update_parameters({IMAGE: patches[pick.panel_index][0].name, WORD: word})

    st.subheader(f"Word {word} in the training images", anchor=False)
    if not patches:
        st.caption(f"It is nearest to no patch of the {len(occurrences.items)} images looked at.")
        return
    scenes = [
        Scene.from_image(pixels, description=f"Patch of {item.name}") for item, pixels in patches
    ]
    show_canvas(scenes, "patches", columns=6, on_pick=select_image)
    panels = create_occurrence_panels(occurrences, word, view.get_collection().classes)
    show_canvas(panels, "occurrences", columns=[2, 3], height=0.18)
