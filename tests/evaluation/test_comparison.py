import numpy as np
import pytest

from tests.support.runs import create_run, create_run_from_scores
from vizbow.evaluation.comparison import (
    Comparison,
    find_cell_rows,
    find_differing_settings,
    find_largest_error_cell,
    find_misranked_rows,
    select_confused_classes,
)
from vizbow.plots.results import format_verdict

TRUE_CLASSES = [0] * 50 + [1] * 50


def flip_predictions(rows):
    return [1 - label if row in rows else label for row, label in enumerate(TRUE_CLASSES)]


def test_images_are_paired_by_content_in_any_order():
    a, b = (create_run(TRUE_CLASSES, flip_predictions(rows)) for rows in ({1, 2, 60}, {2, 70}))
    order = np.random.default_rng(0).permutation(100)
    comparison = Comparison(a, b.model_copy(update={"test": tuple(b.test[row] for row in order)}))
    assert (comparison.improved_rows.tolist(), comparison.regressed_rows.tolist()) == (
        [1, 60],
        [70],
    )
    assert comparison.gain.value == pytest.approx(0.01)
    assert format_verdict(comparison)[0] == "Could be noise: +1.0 points"


def test_gain_is_significant_only_when_paired():
    a = create_run(TRUE_CLASSES, flip_predictions(range(30, 70)))
    same, others = (
        create_run(TRUE_CLASSES, flip_predictions(range(34, 66)), first_image=n) for n in (0, 1)
    )
    assert format_verdict(Comparison(a, same))[0] == "B is better by 8.0 points"
    assert format_verdict(Comparison(same, a))[0] == "A is better by 8.0 points"
    headline, basis = format_verdict(Comparison(a, others))
    assert headline == "Could be noise: +8.0 points"
    assert "not paired" in basis


def test_runs_on_other_classes_are_not_compared():
    comparison = Comparison(
        create_run(TRUE_CLASSES, TRUE_CLASSES),
        create_run(TRUE_CLASSES, TRUE_CLASSES, ("cat", "dog")),
    )
    assert (comparison.is_paired, comparison.gain, format_verdict(comparison)[0]) == (
        False,
        None,
        "Not comparable",
    )


def test_multi_label_runs_are_compared_by_mean_ap():
    rng = np.random.default_rng(0)
    is_present = rng.random((300, 3)) < 0.4
    labels, noise = [np.flatnonzero(row).tolist() for row in is_present], rng.normal(size=(300, 3))
    weak, slightly_better, other_images = (
        create_run_from_scores(
            noise + signal * is_present, labels, ("a", "b", "c"), first_image=first
        )
        for signal, first in ((1, 0), (1.1, 0), (1.1, 500))
    )
    paired, unpaired = (Comparison(weak, run).gain for run in (slightly_better, other_images))
    assert paired.value == unpaired.value == slightly_better.mean_ap - weak.mean_ap
    assert paired.low > 0 > unpaired.low


def test_only_differing_settings_are_listed():
    runs = [
        create_run(TRUE_CLASSES, TRUE_CLASSES, **overrides)
        for overrides in ({}, {"words": 50}, {"coded": "y"})
    ]
    expected = {"words": ["1000", "50", "1000"], "coded": ["x,y", "x,y", "y"]}
    assert find_differing_settings(runs) == expected


def test_errors_are_ranked_by_severity():
    run = create_run([0, 0, 1, 2, 3, 3, 3, 3], [0, 2, 1, 2, 1, 1, 3, 3])
    assert find_largest_error_cell(run) == (3, 1)
    assert sorted(find_cell_rows(run, 3, 1)) == [4, 5]
    assert select_confused_classes(run.confusion_matrix, 3) == [1, 3, 0]
    negative_rows, positive_rows = find_misranked_rows(run, 1)
    assert (set(negative_rows[:2]), positive_rows.tolist()) == ({4, 5}, [2])
    assert set(find_misranked_rows(run, 3)[1][:2]) == {4, 5}


def test_cached_mean_ap_gain_depends_on_the_scores():
    scores = np.array([[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.6, 0.4]])
    baseline, reversed_run = (
        create_run_from_scores(rows, [[0], [0], [1], []], ("a", "b"))
        for rows in (scores, scores[::-1])
    )
    assert baseline.id == reversed_run.id
    assert Comparison(baseline, baseline).gain.value == 0
    expected_gain = reversed_run.mean_ap - baseline.mean_ap
    assert Comparison(baseline, reversed_run).gain.value == expected_gain != 0
