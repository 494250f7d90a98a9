"""The formulas of a comparison and of a score attribution, with the current values."""

from collections.abc import Iterator

from vizbow.components import Formula
from vizbow.evaluation.comparison import Comparison
from vizbow.inspection.attribution import ScoreAttribution, attribute_scores
from vizbow.metrics.classification import compute_average_precision, compute_mean_recall
from vizbow.metrics.intervals import compute_paired_gain, compute_unpaired_gain

_MAX_TERMS = 5


def create_comparison_formulas(comparison: Comparison) -> Iterator[Formula]:
    """Yield the formulas of B's accuracy, of the gain over A, and of B's mean AP."""
    run = comparison.b
    if (confusion := run.confusion_matrix) is not None:
        terms = [
            rf"\tfrac{{{row[index]}}}{{{size}}}"
            for index, (row, size) in enumerate(zip(confusion, run.class_sizes, strict=True))
            if size
        ]
        sum_text = " + ".join(terms[:_MAX_TERMS] + [r"\dots"] * (len(terms) > _MAX_TERMS))
        yield Formula(
            "B's accuracy",
            [
                r"\text{accuracy} = \frac{1}{C} \sum_c \frac{M_{cc}}{n_c}",
                rf"= \tfrac{{1}}{{{len(terms)}}} \left({sum_text}\right) = {run.accuracy:.3f}",
            ],
            compute_mean_recall,
            "M is the confusion matrix, and n is a class's number of test images. Every class "
            "counts equally.",
        )
        if gain := comparison.gain:
            definition = (
                r"\Delta = \frac{1}{C} \sum_c \frac{\text{fixed}_c - \text{broken}_c}{n_c}"
                if comparison.is_paired
                else r"\Delta = \text{accuracy}_B - \text{accuracy}_A"
            )
            yield Formula(
                "The gain",
                [definition, rf"= {gain.value:+.3f} \quad [{gain.low:+.3f},\ {gain.high:+.3f}]"],
                compute_paired_gain if comparison.is_paired else compute_unpaired_gain,
                "The interval covers the draw of the test images. It omits the draw of the "
                "training images and the words: try other seeds for that.",
            )
    yield Formula(
        "B's mean average precision",
        [
            r"\text{AP}_c = \sum_k P_k \, (R_k - R_{k-1})",
            rf"\tfrac{{1}}{{{len(run.average_precisions)}}} \sum_c \text{{AP}}_c"
            f" = {run.mean_ap:.3f}",
        ],
        compute_average_precision,
        "P and R are the precision and the recall among the k images that score highest for c.",
    )


def create_evidence_formula(attribution: ScoreAttribution) -> Formula:
    """Return the decomposition of the first score of `attribution` over the features."""
    score, feature_sum = attribution.scores[0], attribution.maps[0].sum()
    return Formula(
        "The winner's evidence",
        [
            r"s_c = \bar s + \sum_{\text{features}} \text{evidence}",
            f"{score:.3f} = {attribution.mean_score:.3f} {feature_sum:+.3f}",
        ],
        attribute_scores,
        "Evidence is measured from the mean score of all classes. The score is split among the "
        "bins, and each bin among the features that voted for it. What belongs to no bin "
        "is shared equally.",
    )
