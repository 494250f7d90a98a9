"""The six tiles of the Start page. Each links to the page of its stage."""

import streamlit as st

from vizbow.array_types import Floats
from vizbow.data.collection import Item
from vizbow.inspection.features import FeatureView
from vizbow.inspection.neighbours import find_nearest_images
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.inspection.words import render_word_map
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.model import Model, NoFeaturesError
from vizbow.pipeline.trace import trace_image
from vizbow.plots.colours import get_class_colour
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.keypoints import create_angle_layers
from vizbow.plots.overview import (
    create_histogram_sketch,
    create_neighbours_sketch,
    create_scores_sketch,
)
from vizbow.plots.spec.scene import Raster, Scene
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.navigation import create_page, show_page_link
from vizbow.ui.state import view

_MAX_ARROW_COUNT = 400
_NEIGHBOUR_COUNT = 6


def show_image_step(item: Item) -> None:
    """Show tile 1."""
    image_count = len(view.get_collection().items)
    caption = f"One of {image_count:,} images. Bring your own."
    if image_count == 1:
        caption = "Your only image. Bring more."
    scene = Scene.from_image(view.get_display_pixels(item), description="Open the images")
    _show_step("images", "1 · An image", caption, scene)


def show_features_step(item: Item) -> None:
    """Show tile 2."""
    feature_view = FeatureView(view.get_working_image(item), view.get_channel().stages)
    features = feature_view.features
    indices = feature_view.get_indices(feature_view.select_legible_scale(_MAX_ARROW_COUNT))
    layers = create_angle_layers(features, indices, feature_view.extractor)
    scene = Scene.from_image(
        feature_view.pixels, *layers, dim=0.3, description="Open the keypoints"
    )
    caption = f"{len(features):,} patches are described, one by one."
    _show_step("keypoints", "2 · Its features", caption, scene)


def show_encoding_steps(item: Item, encoder: Encoder) -> None:
    """Show tiles 3 and 4."""
    trace = trace_image(encoder, item, memoise=True)
    word_map = Raster(render_word_map(trace))
    scene = Scene.from_image(trace.pixels, word_map, description="Open the words")
    _show_step("words", "3 · Their words", f"Each votes among {encoder.word_count:,} words.", scene)

    colour = get_class_colour(item.label, view.get_collection().classes)
    caption = f"The votes add up in {encoder.bin_count:,} bins."
    if (channel_count := len(view.get_recipe().channels)) > 1:
        caption += f" That is channel {view.get_channel_index() + 1} of {channel_count}."
    sketch = create_histogram_sketch(trace.histogram, colour)
    _show_step("histograms", "4 · The histogram", caption, sketch)


def show_classification_steps(item: Item, model: Model) -> Floats | None:
    """Show tiles 5 and 6. Return the (classes,) scores, or None if `item` has no features."""
    try:
        class_index, scores = model.predict_traces(model.trace_image(item, memoise=True))
    except NoFeaturesError as error:
        st.info(f"{error} Choose another image.", icon=":material/hide_image:")
        return None
    nearest = find_nearest_images(model, view.get_training_set(), item, _NEIGHBOUR_COUNT + 1)
    neighbours = [neighbour for neighbour, _ in nearest if neighbour != item][:_NEIGHBOUR_COUNT]
    sketch = create_neighbours_sketch(neighbours, load_thumbnails(neighbours), model.classes)
    caption = "The training images with the closest histograms."
    _show_step("compare", "5 · Its neighbours", caption, sketch)

    caption = _describe_prediction(item, model.classes[class_index])
    _show_step("predict", "6 · A class", caption, create_scores_sketch(scores, model.classes))
    return scores


def _describe_prediction(item: Item, predicted_label: str) -> str:
    text = f"It says {escape_markdown(predicted_label)}"
    if item in view.get_split().train:
        return f"{text}, having trained on this image."
    if item.label is None:
        return text
    if item.label == predicted_label:
        return f"{text}, rightly."
    return f"{text}, but it is {escape_markdown(item.label)}."


def _show_step(page_name: str, title: str, caption: str, scene: Scene) -> None:
    with st.container(gap="xxsmall", horizontal_alignment="center"):
        show_page_link(page_name, f"**{title}**")
        if show_canvas(scene, f"step-{page_name}", height=0.245, on_pick=lambda _: None):
            st.switch_page(create_page(page_name))
        st.caption(caption, text_alignment="center")
