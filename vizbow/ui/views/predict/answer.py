"""The predicted class, with the scores and the nearest training images."""

import io
from dataclasses import replace
from functools import partial

import streamlit as st

from vizbow.array_types import Floats
from vizbow.data.collection import Item
from vizbow.evaluation.experiment import Experiment
from vizbow.inspection.neighbours import find_nearest_images, is_training_image, rank_classes
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.pipeline.model import Model
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.evidence import (
    create_neighbour_scenes,
    create_score_chart,
    create_score_table,
    describe_prediction,
)
from vizbow.runtime.cache import count_array_bytes
from vizbow.storage.model_format import write_model
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.widgets.export import show_download_button, show_export_menu

_NEIGHBOUR_COUNT = 5
# A download is held in the server's memory, beside the model itself.
_MAX_DOWNLOAD_BYTES = 200 << 20


def show_answer(
    experiment: Experiment, model: Model, item: Item, class_index: int, scores: Floats
) -> None:
    """Show the prediction `class_index` for `item`, given its (classes,) `scores`."""
    training, label = experiment.training_set, model.classes[class_index]
    chart = create_score_chart(scores, model.classes, _order_classes(class_index, scores))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        with st.container(key="answer", gap=None):
            st.subheader(f"It says “{escape_markdown(label)}”", anchor=False)
            st.caption(describe_prediction(item, label, is_training_image(item, training)))
        _show_model_download(model)
        show_export_menu(
            "scores",
            {"Scores": [chart]},
            {"Scores": partial(create_score_table, scores, model.classes)},
            {"its evaluation": experiment.setup},
            multi_label=experiment.collection.multi_label,
        )
    show_canvas(replace(chart, title="", description="Scores"), "scores")
    nearest = find_nearest_images(model, training, item, _NEIGHBOUR_COUNT)
    scenes = create_neighbour_scenes(nearest, load_thumbnails([other for other, _ in nearest]))
    show_canvas(scenes, "nearest", columns=_NEIGHBOUR_COUNT, height=80)


def select_contrast_class(model: Model, item: Item, class_index: int, scores: Floats) -> int:
    """Return the true class if the prediction is wrong, and otherwise the second-ranked class."""
    if item.label in model.classes and item.label != model.classes[class_index]:
        return model.classes.index(item.label)
    return _order_classes(class_index, scores)[1]


def _order_classes(class_index: int, scores: Floats) -> list[int]:
    """Rank the classes by score, with the predicted class first even in a tie."""
    return [class_index, *(index for index in rank_classes(scores) if index != class_index)]


def _show_model_download(model: Model) -> None:
    is_too_large = count_array_bytes(model.classifier) > _MAX_DOWNLOAD_BYTES
    help_text = "Use it with `vizbow predict model.npz photo.jpg`."
    if is_too_large:
        help_text = "Too large to download. Export its recipe, and use `vizbow train`."
    show_download_button(
        "Model",
        partial(_serialize_model, model),
        "model.npz",
        "application/octet-stream",
        help=help_text,
        disabled=is_too_large,
    )


def _serialize_model(model: Model) -> bytes:
    write_model(model, buffer := io.BytesIO())
    return buffer.getvalue()
