"""Predictions, scores and embeddings in NumPy files. Nothing is unpickled."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.base import KernelSource
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.outside.matching import ClassMatcher, ImageMatcher, format_examples
from vizbow.evaluation.outside.results import OutsideResults, check_finite
from vizbow.limits import MAX_HISTOGRAM_BYTES
from vizbow.pipeline.fitting import check_trainable

ARRAY_SUFFIXES = (".npy", ".npz")
_KEYS = frozendict(
    names=("names", "paths", "images", "files", "filenames"),
    classes=("classes", "class_names"),
    predictions=("predictions", "predicted", "y_pred"),
    scores=("scores", "probabilities", "logits"),
    embeddings=("embeddings", "features", "histograms"),
)


def measure_arrays(path: Path) -> tuple[int, bool]:
    """Return the uncompressed size of a NumPy file, and whether it holds embeddings."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        return path.stat().st_size, False
    keys = {member.filename.removesuffix(".npy") for member in members}
    return sum(member.file_size for member in members), not keys.isdisjoint(_KEYS["embeddings"])


def read_results_arrays(path: Path, experiment: Experiment) -> OutsideResults:
    """Read a `.npy` or `.npz` file. Rows without `names` are in the order of the test images."""
    arrays, classes = _load_arrays(path), ClassMatcher(experiment.collection.classes)
    if "predictions" not in arrays and "scores" not in arrays:
        return _classify_embeddings(arrays, experiment)
    row_count = len(experiment.split.test)
    rows: Ints = np.arange(row_count)
    if "names" in arrays:
        row_count = len(names := _convert_to_text(arrays, "names"))
        rows, _ = ImageMatcher(experiment).match_rows(names, _list_locations("names", row_count))
    predictions = None
    if "predictions" in arrays:
        cells = _convert_to_text(arrays, "predictions", row_count)
        locations = _list_locations("predictions", row_count)
        predictions = classes.parse_predictions(cells, locations)[rows]
    if "scores" not in arrays:
        return OutsideResults("predictions", predictions)
    scores = _get_matrix(arrays, "scores", row_count)
    if "classes" in arrays:
        scores = scores[
            :, classes.order_columns(_convert_to_text(arrays, "classes", len(scores.T)))
        ]
    elif len(scores.T) != len(classes.classes):
        raise InputError(
            f"scores has shape {scores.shape}; expected {(row_count, len(classes.classes))}, "
            "with a column for each class. Embeddings go in a .npz file with names."
        )
    elif not classes.has_one_order:
        raise InputError(
            "The order of the columns is ambiguous, as these classes sort differently as text and "
            "as numbers. Save a .npz file with the arrays scores and classes."
        )
    return OutsideResults("scores", predictions, scores[rows])


def _classify_embeddings(arrays: dict[str, NDArray[Any]], experiment: Experiment) -> OutsideResults:
    """Fit the default classifier to the training images' rows, and score the test images' rows."""
    if "names" not in arrays:
        raise InputError("Embeddings need the array names, with the image of each row.")
    names, training = _convert_to_text(arrays, "names"), experiment.training_set
    embeddings = _get_matrix(arrays, "embeddings", len(names))
    locations = _list_locations("names", len(names))
    rows, unknown = ImageMatcher(experiment).match_rows(names, locations, with_training=True)
    check_trainable(training, recipe := experiment.setup.recipe)
    train, test = np.split(embeddings[rows].astype(np.float64), [len(training.items)])
    # The kernel ignores a shift and a scale, which would cost float32 its precision.
    mean = train.mean(axis=0)
    scale = np.abs(train - mean).max() or 1
    train_kernels, test_kernels = (
        KernelSource([((part - mean) / scale).astype(np.float32)], ["euclidean"], [1])
        for part in (train, test)
    )
    classifier = recipe.create_classifier().fit(train_kernels, training.labels)
    scores = classifier.decision_function(test_kernels)
    check_finite(scores, [item.name for item in experiment.split.test])
    notes = (f"Rows that name no image were ignored: {format_examples(unknown)}.",) * bool(unknown)
    return OutsideResults("embeddings", None, scores, embeddings.shape[1], notes)


def _load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Return the arrays under the keys of `_KEYS`. One unnamed array is told by its shape."""
    if (byte_count := measure_arrays(path)[0]) > MAX_HISTOGRAM_BYTES:
        raise InputError(
            f"It unpacks to {byte_count:,} bytes; the limit is {MAX_HISTOGRAM_BYTES:,}."
        )
    try:
        with path.open("rb") as file:
            content = np.load(file, allow_pickle=False)
            content = {"arr_0": content} if isinstance(content, np.ndarray) else content
            if (keys := list(content)) == ["arr_0"]:
                array = np.asarray(content["arr_0"])
                return {"scores" if array.ndim == 2 and len(array.T) > 1 else "predictions": array}
            arrays = {
                role: np.asarray(content[key])
                for role, alternatives in _KEYS.items()
                for key in reversed(alternatives)
                if key in keys
            }
    except Exception as error:  # zipfile, each decompressor and NumPy's parser have their own.
        if "Object arrays" in str(error):
            raise InputError(
                "It holds an array of Python objects, which is never unpickled. "
                "Convert text with np.asarray(values, str) before saving."
            ) from None
        raise InputError("It is not a NumPy file, or it is damaged.") from None
    if arrays.keys() <= {"names", "classes"}:
        raise InputError(
            f"Its arrays are {format_examples(keys)}; expected predictions, scores or embeddings."
        )
    return arrays


def _list_locations(key: str, row_count: int) -> list[str]:
    return [f"{key}[{row}]" for row in range(row_count)]


def _convert_to_text(
    arrays: dict[str, NDArray[Any]], key: str, length: int | None = None
) -> list[str]:
    array = arrays[key]
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1 or length not in (None, len(array)) or not array.nbytes:
        raise InputError(f"{key} has shape {array.shape}; expected ({length or 'n'},).")
    values = array.tolist()
    return [
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values
    ]


def _get_matrix(arrays: dict[str, NDArray[Any]], key: str, row_count: int) -> Floats:
    matrix = arrays[key]
    if matrix.ndim != 2 or len(matrix) != row_count or not matrix.size:
        raise InputError(f"{key} has shape {matrix.shape}; expected {row_count:,} rows of numbers.")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{key} has dtype {matrix.dtype}; expected real numbers.")
    check_finite(matrix, _list_locations(key, row_count))
    return matrix
