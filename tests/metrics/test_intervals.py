import numpy as np
import pytest
from scipy.stats import binomtest

from vizbow.metrics.classification import compute_average_precisions
from vizbow.metrics.intervals import (
    ScoredImages,
    compute_accuracy_interval,
    compute_mean_ap_gain,
    compute_mean_interval,
    compute_paired_gain,
    compute_subset_mean_ap,
    compute_unpaired_gain,
)

CLASS_SIZES = [[1] * 50, [1] * 10, [2] * 10, [5] * 10, [50] * 4, [1, 2, 3, 30] * 4]


def create_scored_pair(rng, class_count, class_size):
    """Return two equally good runs with correlated scores on different scales."""
    labels = np.repeat(2 * np.eye(class_count, dtype=int) - 1, class_size, axis=0)
    identifiers = [f"{index:04}" for index in range(len(labels))]
    shared, first, second = 0.7 * rng.standard_normal((3, *labels.shape))
    return (
        ScoredImages(identifiers, labels, 0.8 * labels + shared + first),
        ScoredImages(identifiers, labels, np.exp(0.8 * labels + shared + second)),
    )


@pytest.mark.parametrize("class_sizes", CLASS_SIZES, ids=lambda sizes: f"{len(sizes)}x{sizes[-1]}")
@pytest.mark.parametrize("recall_range", [(0.5, 0.5), (0.3, 0.9), (0.9, 1.0)])
def test_coverage_and_false_gain_rate_in_simulation(class_sizes, recall_range):
    recalls = np.linspace(*recall_range, len(class_sizes))
    true_classes = np.repeat(np.arange(len(class_sizes)), class_sizes)
    trials = np.random.default_rng(0).random((1000, 2, len(true_classes))) < recalls[true_classes]
    intervals = [compute_accuracy_interval(true_classes, first) for first, _ in trials]
    assert np.mean([low <= recalls.mean() <= high for _, low, high in intervals]) >= 0.93
    assert (
        np.mean([compute_paired_gain(true_classes, *pair).excludes_zero for pair in trials]) <= 0.07
    )
    unpaired = [
        compute_unpaired_gain((true_classes, a), (true_classes, b)) for a, b in trials[:300]
    ]
    assert np.mean([gain.excludes_zero for gain in unpaired]) <= 0.07


@pytest.mark.parametrize("correct_count", [0, 7, 40, 50])
def test_one_image_per_class_gives_about_the_exact_binomial_interval(correct_count):
    expected = binomtest(correct_count, 50).proportion_ci()
    _, *interval = compute_accuracy_interval(np.arange(50), np.arange(50) < correct_count)
    assert interval == pytest.approx([expected.low, expected.high], abs=1e-6)


def test_pairing_detects_a_gain_that_separate_intervals_miss():
    true_classes, before = np.repeat([0, 1], 100), np.arange(200) % 2 == 0
    after = before | (np.arange(200) % 20 == 1)
    assert compute_paired_gain(true_classes, before, after).value == pytest.approx(0.05)
    assert compute_paired_gain(true_classes, before, after).excludes_zero
    assert not compute_unpaired_gain((true_classes, before), (true_classes, after)).excludes_zero


def test_subset_mean_ap_equals_mean_ap_of_the_subset():
    rng = np.random.default_rng(0)
    scores, labels = rng.random((40, 3)), rng.choice([-1, 0, 1], (40, 3))
    is_included = rng.random((40, 5)) < 0.5
    expected = [
        np.mean(list(compute_average_precisions(scores[rows], labels[rows], "plain").values()))
        for rows in is_included.T
    ]
    assert compute_subset_mean_ap(scores, labels, is_included) == pytest.approx(expected)


@pytest.mark.parametrize(("class_count", "class_size"), [(10, 1), (10, 2), (3, 15)])
def test_mean_ap_false_gain_rate_in_simulation(class_count, class_size):
    rng = np.random.default_rng(0)
    pairs = [create_scored_pair(rng, class_count, class_size) for _ in range(400)]
    assert np.mean([compute_mean_ap_gain([pair], "plain").excludes_zero for pair in pairs]) <= 0.07


def test_repeating_the_test_images_does_not_narrow_the_mean_ap_interval():
    before, _ = create_scored_pair(np.random.default_rng(1), 2, 30)
    pair = before, before._replace(scores=before.scores + before.labels)
    once = compute_mean_ap_gain([pair], "plain")
    assert once.low > 0
    assert compute_mean_ap_gain([pair] * 3, "plain") == pytest.approx(once)


def test_bootstrap_interval_of_a_mean_approximates_the_normal_interval():
    values = np.random.default_rng(0).normal(3, 2, 400)
    mean, margin = values.mean(), 1.96 * values.std() / 20
    expected = mean, mean - margin, mean + margin
    assert compute_mean_interval(values.tolist()) == pytest.approx(expected, abs=0.02)
