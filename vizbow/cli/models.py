"""`vizbow train`, `predict` and `encode`."""

import json
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from vizbow.array_types import Floats
from vizbow.cli.options import check_resources, open_experiment
from vizbow.cli.output import print_labelled, print_message, show_progress
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.evaluation.model_notes import list_model_notes
from vizbow.pipeline.model import check_can_classify
from vizbow.runtime.atomic import open_atomic
from vizbow.runtime.parallel import map_parallel
from vizbow.storage.model_format import load_model, save_model


def train_model(output_path: Path, **options: Any) -> None:
    """Fit a model to every image, or to the training part of a given split, and save it."""
    _check_output_path(output_path, "header.npy")
    experiment = open_experiment(**options, hold_out=False)
    check_resources(experiment, include_test=False)
    with show_progress():
        model = experiment.fit()
    save_model(model, output_path)
    print_labelled("Note", list_model_notes(model, experiment.split.train))
    image_count = len(experiment.split.train) - len(model.featureless_indices)
    classes = "1 class" if len(model.classes) == 1 else f"{len(model.classes)} classes"
    print_message(f"Saved {output_path}: {classes}, learned from {image_count:,} images.")


def predict_images(model_path: Path, image_paths: Sequence[str], as_json: bool) -> int:
    """Print each image's class, and return the exit status."""
    model = load_model(model_path)
    check_can_classify(model.classes)
    results = map_images(lambda item: model.predict_traces(model.trace_image(item)), image_paths)
    records: list[dict[str, Any]] = []
    for path, result in zip(image_paths, results, strict=True):
        if isinstance(result, InputError):
            records.append({"path": path, "error": str(result)})
        else:
            class_index, class_scores = result
            scores = dict(zip(model.classes, class_scores.tolist(), strict=True))
            records.append({"path": path, "label": model.classes[class_index], "scores": scores})
    if as_json:
        click.echo(json.dumps(records))
    else:
        for record in records:
            if "label" in record:
                click.echo(f"{click.format_filename(record['path'])}\t{record['label']}")
    return int(any("error" in record for record in records))


def encode_images(model_path: Path, image_paths: Sequence[str], output_path: Path) -> int:
    """Write the histograms of the images that can be read, and return the exit status."""
    _check_output_path(output_path, "histograms.npy")
    model = load_model(model_path)

    def compute_histogram(item: Item) -> Floats:
        return np.concatenate([trace.histogram for trace in model.trace_image(item)])

    results = map_images(compute_histogram, image_paths)
    encoded = [
        (path, result)
        for path, result in zip(image_paths, results, strict=True)
        if not isinstance(result, InputError)
    ]
    if not encoded:
        print_message(f"No image could be read, so {output_path} was not written.")
        return 1
    paths, histograms = zip(*encoded, strict=True)
    with open_atomic(output_path) as file:
        np.savez(file, paths=np.array(paths), histograms=np.stack(histograms))
    return int(len(encoded) < len(image_paths))


def map_images[Result](
    function: Callable[[Item], Result], paths: Sequence[str]
) -> list[Result | InputError]:
    """Apply `function` to each image. An InputError is printed, and returned as its result."""

    def process_image(path: str) -> Result | InputError:
        try:
            return function(Item.from_file(path))
        except InputError as error:
            return error

    with show_progress():
        results = list(map_parallel(process_image, paths, "Reading images"))
    for path, result in zip(paths, results, strict=True):
        if isinstance(result, InputError):
            print_message(f"Skipped {click.format_filename(path)}: {result}")
    return results


def _check_output_path(path: Path, expected_member: str) -> None:
    """Refuse to overwrite anything but an archive that contains `expected_member`."""
    if not path.is_file() or not path.stat().st_size:
        return
    if not zipfile.is_zipfile(path) or not zipfile.Path(path, expected_member).exists():
        raise InputError(f"{path} is another kind of file. Choose another name for --out.")
