"""The gain of one run over another, and the images and settings on which they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np

from vizbow.array_types import Ints
from vizbow.evaluation.run import Run, Setup
from vizbow.metrics.intervals import (
    Interval,
    compute_mean_ap_gain,
    compute_paired_gain,
    compute_unpaired_gain,
)
from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.recipe.overrides import format_settings
from vizbow.runtime.cache import compute_cache_key


@dataclass(frozen=True)
class Comparison:
    """Run `b` measured against the baseline `a`."""

    a: Run
    b: Run

    @property
    def has_same_task(self) -> bool:
        """Whether the runs have the same classes, without which scores are not comparable."""
        return (self.a.classes, self.a.multi_label) == (self.b.classes, self.b.multi_label)

    @cached_property
    def paired_rows(self) -> Ints | None:
        """B's row for each of A's test images, or None unless the test sets are identical."""
        keys_a, keys_b = (
            sorted(
                (image.digest, image.labels, image.ignored, row) for row, image in enumerate(test)
            )
            for test in (self.a.test, self.b.test)
        )
        if not self.has_same_task or [key[:3] for key in keys_a] != [key[:3] for key in keys_b]:
            return None
        paired_rows = np.empty(len(keys_a), np.int64)
        paired_rows[[key[3] for key in keys_a]] = [key[3] for key in keys_b]
        return paired_rows

    @property
    def repeatable_setups(self) -> dict[str, Setup]:
        """The setups, by "A" and "B", of the runs that a command can repeat."""
        runs = {"A": self.a, "B": self.b}
        return {side: run.setup for side, run in runs.items() if not run.unrepeatable_reason}

    @property
    def is_paired(self) -> bool:
        return self.paired_rows is not None

    @property
    def gain(self) -> Interval | None:
        """B's accuracy minus A's, or the difference in mean AP for a multi-label set."""
        if not self.has_same_task:
            return None
        key = compute_cache_key("gain", _compute_result_key(self.a), _compute_result_key(self.b))
        return DEFAULT_CACHES.map_cache.get_or_compute(key, self._compute_gain)

    def _compute_gain(self) -> Interval:
        a, b = self.a, self.b
        if a.multi_label:
            return compute_mean_ap_gain([(a.scored_images, b.scored_images)], a.precision_kind)
        if self.paired_rows is None:
            return compute_unpaired_gain(
                (a.true_classes, a.is_correct), (b.true_classes, b.is_correct)
            )
        return compute_paired_gain(a.true_classes, a.is_correct, b.is_correct[self.paired_rows])

    @property
    def improved_rows(self) -> Ints:
        """A's rows of the images that only B classifies correctly. For paired runs."""
        return np.flatnonzero(~self.a.is_correct & self.b.is_correct[self.paired_rows])

    @property
    def regressed_rows(self) -> Ints:
        """A's rows of the images that only A classifies correctly. For paired runs."""
        return np.flatnonzero(self.a.is_correct & ~self.b.is_correct[self.paired_rows])


def _compute_result_key(run: Run) -> str:
    """`Run.id` covers the predictions, but mean AP also depends on the scores and on its kind."""
    arrays_digest = sha256(run.scores.tobytes() + run.labels.tobytes()).hexdigest()
    return compute_cache_key(run.id, arrays_digest, run.precision_kind, run.multi_label)


def find_differing_settings(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Map each setting on which `runs` differ to its value in each run."""
    run_settings = [{} if run.outside else _format_run_settings(run) for run in runs]
    names = dict.fromkeys(name for settings in run_settings for name in settings)
    columns = {name: [settings.get(name, "") for settings in run_settings] for name in names}
    rows = [row for row, run in enumerate(runs) if not run.outside]
    return {name: cells for name, cells in columns.items() if len({cells[i] for i in rows}) > 1}


def _format_run_settings(run: Run) -> dict[str, str]:
    """A setting on which the run's channels differ has their values joined."""
    setup, settings = run.setup, {"channels": [str(len(run.setup.recipe.channels))]}
    for key, value in format_settings(setup.recipe).items():
        settings.setdefault(key.rpartition(".")[2], []).append(value)
    return {name: " | ".join(values) for name, values in settings.items()} | {
        "seed": str(setup.seed),
        "split": str(setup.fold + 1),
        "training images": str(run.training_images),
        "words from": "other images" if setup.vocabulary_from else "training images",
    }


def find_cell_rows(run: Run, true_class: int, predicted_class: int) -> Ints:
    """Return the test rows in one cell of the confusion matrix, by descending score."""
    is_in_cell = (run.true_classes == true_class) & (run.predicted_classes == predicted_class)
    rows = np.flatnonzero(is_in_cell)
    return rows[np.argsort(-run.scores[rows, predicted_class], kind="stable")]


def find_largest_error_cell(run: Run) -> tuple[int, int]:
    """Return the most frequent (true, predicted) error, or (0, 0) if there is none."""
    assert run.confusion_matrix is not None
    error_counts = run.confusion_matrix * (1 - np.eye(len(run.classes), dtype=int))
    return divmod(int(error_counts.argmax()), len(run.classes))


def select_confused_classes(confusion_matrix: Ints, count: int) -> list[int]:
    """Return `count` class indices from the most confused pairs, pair by pair."""
    pair_errors = np.triu(confusion_matrix + confusion_matrix.T, 1)
    order = np.argsort(-pair_errors, None, kind="stable")
    pairs = np.column_stack(np.unravel_index(order, pair_errors.shape))
    return list(dict.fromkeys(pairs.ravel().tolist()))[:count]


def find_misranked_rows(run: Run, class_index: int) -> tuple[Ints, Ints]:
    """Return a class's negative rows by descending score, and its positive rows by ascending."""
    order = np.argsort(-run.scores[:, class_index], kind="stable")
    labels = run.labels[order, class_index]
    return order[labels < 0], order[labels > 0][::-1]
