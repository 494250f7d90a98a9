"""`vizbow plot`."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from vizbow.api.images import open_image
from vizbow.api.results import ConfusionMatrix
from vizbow.api.trace import ImageTrace
from vizbow.cli.output import print_labelled, print_message, show_progress
from vizbow.data.loader import open_collection
from vizbow.data.splits import has_given_split, split_collection
from vizbow.errors import InputError
from vizbow.pipeline.model import Model
from vizbow.plots.matplotlib_export import MIME_TYPES, ExportablePanel, render_figure
from vizbow.plots.result_scenes import create_detection_scene
from vizbow.runtime.atomic import open_atomic
from vizbow.storage.builtin_models import resolve_model_path
from vizbow.storage.model_format import load_model
lazy from vizbow.image_index import ImageIndex
lazy from vizbow.pipeline.detection import detect_in_image
lazy from vizbow.retrieval.extraction import Region
lazy from vizbow.retrieval.query import check_box

_FIGURE_SIGNATURE = b"matplotlib.org"
_SIGNATURE_RANGE = 1 << 16


def write_plot(
    kind: str,
    model_source: str,
    image_source: str,
    output_path: Path,
    channel: int | None,
    box: str | None,
) -> None:
    """Write the figure `kind`, in the format that the suffix of `output_path` names."""
    file_format = output_path.suffix.lower().removeprefix(".")
    if file_format not in MIME_TYPES:
        raise InputError(f"--out is {output_path}, but must end in .pdf, .svg or .png.")
    if box is not None and kind != "search":
        raise InputError(f"--box applies to search, not to {kind}.")
    if channel is not None and kind in ("search", "confusion", "detections"):
        raise InputError(f"--channel does not apply to {kind}.")
    _check_output_path(output_path)
    with show_progress():
        panels = _create_panels(kind, model_source, image_source, channel or 0, box)
    content = render_figure(panels, file_format)
    with open_atomic(output_path) as file:
        file.write(content)
    print_message(f"Saved {output_path}.")


def _create_panels(
    kind: str, model_source: str, image_source: str, channel: int, box: str | None
) -> Sequence[ExportablePanel]:
    if kind == "search":
        region = None if box is None else check_box(cast(Region, box.split(",")))
        return ImageIndex.load(model_source).search(image_source, region)._create_panels()
    model = load_model(resolve_model_path(model_source))
    if kind == "confusion":
        return _compute_confusion_matrix(model, image_source)._create_panels()
    item = open_image(image_source)
    if kind == "detections":
        return [create_detection_scene(item, detect_in_image(model, item), model.classes)]
    return ImageTrace(model.encoders, item, channel)._create_panels(kind)


def _compute_confusion_matrix(model: Model, data: str) -> ConfusionMatrix:
    collection = open_collection(data, model.seed)
    if collection.multi_label or not collection.classes:
        raise InputError(f"Each image of {collection.name} must have exactly one label.")
    if has_given_split(collection):
        items = split_collection(collection).test
    else:
        items = collection.items
        note = f"All {len(items):,} images are scored. Any that trained the model are no test."
        print_labelled("Note", [note])
    predicted = model.select_classes(*model.score_images(items))
    labels = [item.label for item in items]
    return ConfusionMatrix._from_predictions(np.array(model.classes), labels, predicted)


def _check_output_path(path: Path) -> None:
    """Refuse to overwrite a photo or a document. A figure names Matplotlib in its metadata."""
    if not path.is_file() or not (size := path.stat().st_size):
        return
    with path.open("rb") as file:
        head = file.read(_SIGNATURE_RANGE)
        file.seek(max(size - _SIGNATURE_RANGE, 0))
        if _FIGURE_SIGNATURE not in head + file.read():
            raise InputError(f"{path} is not an earlier figure. Choose another name for --out.")
