"""Many runs on one split, ordered by their score, each with its paired difference from the best."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vizbow.evaluation.comparison import Comparison
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import DIGEST_LENGTH, Run
from vizbow.metrics.intervals import Interval


class RankedRun(NamedTuple):
    """One row of a ranking."""

    rank: int
    """From 1. Equal scores share a rank."""
    run: Run
    score: float
    """Accuracy, or mean AP in a multi-label set."""
    difference: Interval | None
    """This run minus the first, paired by image. None for the first."""


def select_split_runs(runs: Iterable[Run], experiment: Experiment) -> list[Run]:
    """Return the runs with the test images and the labels of `experiment`."""
    collection = experiment.collection
    expected = sorted(
        (item.digest[:DIGEST_LENGTH], "" if collection.multi_label else str(item.label))
        for item in experiment.split.test
    )

    def list_images(run: Run) -> list[tuple[str, str]]:
        return sorted(
            (image.digest, "" if run.multi_label else run.classes[image.labels[0]])
            for image in run.test
        )

    return [
        run for run in runs if run.classes == collection.classes and list_images(run) == expected
    ]


def rank_runs(runs: Sequence[Run]) -> list[RankedRun]:
    """Rank runs that have the same test images, best first."""
    # Rounding keeps the order of summation from breaking a tie.
    scores = [round(run.mean_ap if run.accuracy is None else run.accuracy, 12) for run in runs]
    order = sorted(range(len(runs)), key=lambda index: (-scores[index], runs[index].name))
    return [
        RankedRun(
            1 + sum(score > scores[index] for score in scores),
            runs[index],
            scores[index],
            None if index == order[0] else Comparison(runs[order[0]], runs[index]).gain,
        )
        for index in order
    ]
