"""`vizbow detect`."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from vizbow.cli.models import map_images
from vizbow.cli.output import print_labelled
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.evaluation.model_notes import list_stability_notes
from vizbow.pipeline.detection import ObjectDetection, detect_in_image, get_object_encoder
from vizbow.storage.builtin_models import resolve_model_path
from vizbow.storage.model_format import load_model
lazy from vizbow.plots.detections import draw_detections

_JPEG_QUALITY = 92


def detect_images(
    model_source: str, image_paths: Sequence[str], as_json: bool, output_directory: Path | None
) -> int:
    """Print each image's objects, draw them into `output_directory`, and return the exit status."""
    model = load_model(resolve_model_path(model_source))
    get_object_encoder(model)
    print_labelled("Note", list_stability_notes(model))
    if output_directory is not None:
        output_directory.mkdir(parents=True, exist_ok=True)

    def detect_image(item: Item) -> tuple[Item, list[ObjectDetection]]:
        return item, detect_in_image(model, item)

    records: list[dict[str, Any]] = []
    for path, result in zip(image_paths, map_images(detect_image, image_paths), strict=True):
        if isinstance(result, InputError):
            records.append({"path": path, "error": str(result)})
            continue
        item, detections = result
        records.append({"path": path, "detections": list(map(_create_record, detections))})
        if not as_json:
            click.echo(_format_detections(path, detections))
        if output_directory is not None:
            drawing = draw_detections(item.read(), detections, model.classes)
            drawing_path = _create_unique_file(output_directory, Path(path).stem)
            drawing.save(drawing_path, quality=_JPEG_QUALITY)
            records[-1]["drawing"] = str(drawing_path)
    if as_json:
        click.echo(json.dumps(records))
    return int(any("error" in record for record in records))


def _create_record(detection: ObjectDetection) -> dict[str, Any]:
    return asdict(detection) | {"parts": [part._asdict() for part in detection.parts]}


def _format_detections(path: str, detections: Sequence[ObjectDetection]) -> str:
    lines = [
        f"{each.label}\tscore={each.score:.1f} x={each.x:.0f} y={each.y:.0f} "
        f"angle={round(each.angle) % 360} scale={each.scale:.2f}{' mirrored' * each.mirrored}"
        for each in detections
        if each.present
    ]
    name = click.format_filename(path)
    return "\n".join(f"{name}\t{line}" for line in lines or ["(nothing found)"])


def _create_unique_file(directory: Path, stem: str) -> Path:
    """Create an empty STEM.jpg, or STEM-2.jpg and so on, so that no file is ever overwritten."""
    for number in itertools.count(1):
        path = directory / (f"{stem}.jpg" if number == 1 else f"{stem}-{number}.jpg")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path
