"""From a file of outside results to a run."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePath

import numpy as np

from vizbow.components import Cost
from vizbow.data.collection import normalise_name
from vizbow.data.formats.table_rows import TABLE_SUFFIXES
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment, create_run_fields, create_test_images
from vizbow.evaluation.outside.array_reader import (
    ARRAY_SUFFIXES,
    measure_arrays,
    read_results_arrays,
)
from vizbow.evaluation.outside.results import OutsideResults
from vizbow.evaluation.outside.table_reader import read_results_table
from vizbow.evaluation.run import OutsideOrigin, Run
from vizbow.evaluation.tables import Table
from vizbow.recipe.schema import Recipe

RESULT_SUFFIXES = (*TABLE_SUFFIXES, *ARRAY_SUFFIXES)
_MAX_NAME_LENGTH = 180
_TABLE_COST_PER_BYTE = Cost(seconds=3e-7, memory_bytes=30)
# Embeddings are copied to float64, centred and converted back.
_ARRAY_COST_PER_BYTE = Cost(seconds=2e-8, memory_bytes=8)


def check_scorable(experiment: Experiment) -> None:
    """Raise InputError unless `experiment` has two classes and a test image."""
    if len(experiment.collection.classes) < 2 or not experiment.split.test:
        raise InputError("Scoring needs a collection with two classes or more, and test images.")


def check_file_type(path: PurePath) -> None:
    """Raise InputError unless the suffix of `path` is one of `RESULT_SUFFIXES`."""
    if path.suffix.lower() not in RESULT_SUFFIXES:
        raise InputError(f"Its type is {path.suffix!r}; expected {', '.join(RESULT_SUFFIXES)}.")


def create_template(experiment: Experiment) -> Table:
    """Return the table to fill in: the test images, in the order of `load_split`."""
    check_scorable(experiment)
    collection = experiment.collection
    columns = collection.classes if collection.multi_label else ["predicted"]
    rows = [[item.name, *[None] * len(columns)] for item in experiment.split.test]
    return Table(columns=["image", *columns], rows=rows)


def list_run_names(paths: Sequence[PurePath]) -> list[str]:
    """Return a distinct name for each file: its stem, with more of its path if that is shared."""
    names = [path.stem for path in paths]
    for extend in (lambda path: path.name, lambda path: "/".join(path.parts[-2:])):
        counts = Counter(names)
        names = [
            extend(p) if counts[name] > 1 else name for p, name in zip(paths, names, strict=True)
        ]
    occurrences, distinct_names = Counter[str](), []
    for name in (normalise_name(name)[:_MAX_NAME_LENGTH] for name in names):
        occurrences[name] += 1
        distinct_names.append(name if occurrences[name] == 1 else f"{name} ({occurrences[name]})")
    return distinct_names


def estimate_scoring_cost(path: Path, experiment: Experiment) -> Cost:
    """Estimate the cost of `score_results_file`, without reading the file's content."""
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return Cost(*(path.stat().st_size * rate for rate in _TABLE_COST_PER_BYTE))
    byte_count, has_embeddings = measure_arrays(path)
    costs = [Cost(*(byte_count * rate for rate in _ARRAY_COST_PER_BYTE))]
    if has_embeddings:
        train, _, test = experiment.split
        dimension = byte_count // (4 * max(len(train) + len(test), 1))
        classifier, class_count = Recipe().create_classifier(), len(experiment.collection.classes)
        costs.append(classifier.estimate_cost(len(train), dimension, class_count))
        costs.append(Cost(memory_bytes=24 * len(train) * len(test)))
    return Cost(*map(sum, zip(*costs, strict=True)))


def score_results_file(path: Path, name: str, experiment: Experiment) -> Run:
    """Score a file of predictions, scores or embeddings on the test images of `experiment`.

    The run has no recipe: that of `experiment` is not used.

    Raises
    ------
    InputError
        If the file is invalid, or its rows are not those of the test images.
    """
    check_scorable(experiment)
    experiment = experiment.with_recipe(Recipe())
    results, class_count = _read_results(path, experiment), len(experiment.collection.classes)
    if (scores := results.scores) is None:
        assert results.predictions is not None
        if experiment.collection.multi_label:
            raise InputError("An image can have several classes here, so each class needs scores.")
        scores = results.predictions[:, None] == np.arange(class_count)
    predictions = scores.argmax(axis=1) if results.predictions is None else results.predictions
    scores = np.ascontiguousarray(scores, np.float64)
    origin = OutsideOrigin(
        kind=results.kind, name=name, digest=hashlib.sha256(scores.tobytes()).hexdigest()[:16]
    )
    return Run(
        **create_run_fields(experiment),
        name=name,
        created=datetime.now(UTC),
        dimensions=results.dimension,
        features=0,
        max_side=1,
        seconds=0,
        test=create_test_images(experiment, scores, predictions),
        notes=results.notes,
        outside=origin,
    )


def _read_results(path: Path, experiment: Experiment) -> OutsideResults:
    check_file_type(path)
    is_array = path.suffix.lower() in ARRAY_SUFFIXES
    return (read_results_arrays if is_array else read_results_table)(path, experiment)
