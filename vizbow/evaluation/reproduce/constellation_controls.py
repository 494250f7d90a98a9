"""Control experiments: the gain of constellations, and its robustness to rotation and scale."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from vizbow.data.collection import Item
from vizbow.data.transforms import warp_and_occlude
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.reproduce.constellation_runs import (
    PAPER_PRESET,
    TUNED_PRESET,
    Variant,
    list_trials,
    prepare_variant,
    run_variants,
    summarize_accuracy,
    summarize_gain,
)
from vizbow.evaluation.reproduce.study import Study
from vizbow.evaluation.tables import Cell, MeanStd, Table
from vizbow.metrics.intervals import compute_accuracy_interval
from vizbow.pipeline.model import NO_CLASS, NoFeaturesError
from vizbow.pipeline.trace import trace_pixels
from vizbow.pipeline.working_image import WorkingImage
from vizbow.runtime.parallel import map_parallel
from vizbow.runtime.progress import iterate_with_progress, map_progress

_SCALE_RANGE = (0.7, 1.4)
_ABLATIONS: dict[str, dict[str, Any]] = {
    "Words alone": {"constellations": 0},
    "With constellations": {},
    "The same word pairs, geometry ignored": {"geometry": False},
    "The most frequent pairs instead": {"selection": "frequent"},
    "Triples": {"parts": 3},
    "Words alone, under the SVM": {"constellations": 0, "classifier": "svm"},
    "With constellations, under the SVM": {"classifier": "svm"},
}


def tabulate_ablations(study: Study) -> Iterator[Table]:
    """Yield the table of each variant's accuracy, and its gain over words alone."""
    variants = {"The paper's words alone": Variant(PAPER_PRESET, {"constellations": 0})}
    variants |= {name: Variant(TUNED_PRESET, overrides) for name, overrides in _ABLATIONS.items()}
    runs_by_name = run_variants(study, variants)
    baseline = max(list(runs_by_name.values())[:2], key=lambda runs: summarize_accuracy(runs).mean)
    yield Table(
        title="Past the paper: the preset constellations",
        columns=("Recipe", "Bins", "Accuracy", "Gain"),
        rows=tuple(
            (
                name,
                runs[0].dimensions,
                summarize_accuracy(runs),
                None if runs is baseline else summarize_gain(runs, baseline),
            )
            for name, runs in runs_by_name.items()
        ),
        note="Gains are over the better of the first two rows, split by split.",
    )


def tabulate_robustness(study: Study) -> Iterator[Table]:
    """Yield the table of the accuracies on upright and on warped test images."""
    variants = {
        "Plain bag": Variant(TUNED_PRESET, {"constellations": 0}),
        "Spatial pyramid": Variant(TUNED_PRESET, {"constellations": 0, "pyramids": "x,y:1,2,3"}),
        "Constellations": Variant(TUNED_PRESET),
    }
    accuracies: dict[str, list[tuple[float, float]]] = {name: [] for name in variants}
    for (split_index, name), progress_range in iterate_with_progress(list_trials(study, variants)):
        experiment = prepare_variant(study, variants[name], split_index)
        with progress_range:
            with map_progress(0, 0.5):
                run = study.run_experiment(experiment, variants[name].format_run_name(split_index))
            with map_progress(0.5, 1):
                compute = partial(compute_warped_accuracy, experiment)
                warped_accuracy = study.load_or_compute(experiment, "warped accuracy", compute)
        accuracies[name].append((run.accuracy or 0, warped_accuracy))

    rows: list[tuple[Cell, ...]] = []
    baseline = 100 * np.transpose(accuracies["Plain bag"])
    for name, accuracy_pairs in accuracies.items():
        percentages = 100 * np.transpose(accuracy_pairs)
        gains = percentages - baseline
        upright_gain, warped_gain = gains.mean(axis=1)
        retained = f"{max(warped_gain, 0) / upright_gain:.0%}" if upright_gain > 0 else None
        gain_cells = (*map(MeanStd.from_values, gains), retained) if rows else (None,) * 3
        rows.append((name, *map(MeanStd.from_values, percentages), *gain_cells))
    min_scale, max_scale = _SCALE_RANGE
    yield Table(
        title="Rotation and scale",
        columns=("Recipe", "Upright", "Disturbed", "Gain, upright", "Gain, disturbed", "Kept"),
        rows=tuple(rows),
        note=f"Each test image is turned by a random angle and scaled by {min_scale} to "
        f"{max_scale}. Training images are left alone. All rows use the same keypoints and words.",
    )


def compute_warped_accuracy(experiment: Experiment) -> float:
    """Compute the accuracy with each test image rotated and scaled, seeded by its digest."""
    model, test_items = experiment.fit(), experiment.split.test

    def predict_warped(item: Item) -> int:
        rng = np.random.default_rng(list(item.digest.encode()))
        angle, scale = rng.uniform(0, 2 * math.pi), math.exp(rng.uniform(*np.log(_SCALE_RANGE)))
        pixels = warp_and_occlude(WorkingImage(item, model.scaling).pixels, angle, scale).image
        # `trace_image` would reduce the enlarged canvas to `max_side`, and so undo the scaling.
        traces = [trace_pixels(encoder, pixels) for encoder in model.encoders]
        try:
            return model.predict_traces(traces)[0]
        except NoFeaturesError:
            return NO_CLASS

    predictions = np.array(list(map_parallel(predict_warped, test_items, "Scoring turned images")))
    true_classes = np.array([model.classes.index(item.label) for item in test_items])
    return compute_accuracy_interval(true_classes, predictions == true_classes).value
