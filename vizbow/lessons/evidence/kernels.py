"""The contribution of each bin to the distance between two histograms, under each kernel."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats, Ints
from vizbow.components import Cost, Formula
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.inspection.words import find_strongest_words, select_finest_features
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import (
    ATTENTION_COLOUR,
    BASE_COLOUR,
    EvidenceResult,
    EvidenceType,
    Figure,
    Measure,
)
from vizbow.lessons.evidence.cost import estimate_test_cost
from vizbow.lessons.evidence.histograms import create_counterpart_preview, select_reference_item
from vizbow.metrics.pairwise import compute_cosine_similarities, compute_row_norms
from vizbow.pipeline.cost import chain_costs, estimate_histograms_cost
from vizbow.pipeline.histograms import compute_histograms
from vizbow.pipeline.trace import trace_image
from vizbow.plots.colours import interpolate_colours
from vizbow.plots.spec.scene import Bars, Panel, Scene, Section, Squares
lazy from vizbow.metrics.chi2 import compute_chi2_distances

_LARGE_BIN_FRACTION = 0.25
_KERNEL_TITLES = frozendict(linear="What linear hears", chi="What χ² hears")


def compute_bin_contributions(a: Floats, b: Floats) -> dict[str, Floats]:
    """Return each bin's fraction of the distance between the (bins,) histograms `a` and `b`.

    The keys are "linear", for ‖a/‖a‖ − b/‖b‖‖² = 2 − 2 cos(a, b), and "chi", for χ².
    """
    terms_by_kernel = {
        "linear": (a / compute_row_norms(a) - b / compute_row_norms(b)) ** 2,
        "chi": (a - b) ** 2 / np.maximum(a + b, 1e-12),
    }
    return {name: terms / max(terms.sum(), 1e-20) for name, terms in terms_by_kernel.items()}


def _compute_histogram_pair(context: LessonContext, item: Item) -> tuple[Floats, Floats]:
    encoder, other_item = context.encoder, select_reference_item(context, item, same_class=False)
    return trace_image(encoder, item).histogram, trace_image(encoder, other_item).histogram


def _compute_kernel_contributions(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Show the bins by decreasing mean, the patches of the largest, and their contributions."""
    (context,) = contexts
    if (coder := context.channel.stages.coder).metric != "chi2":
        raise InputError(
            f"χ² needs non-negative bins, and coding={context.channel.coding} "
            f"({coder.title}) gives negative ones."
        )
    mean_histogram = compute_histograms(context.encoder, context.split.train)[0].mean(axis=0)
    order = np.argsort(-mean_histogram, kind="stable")
    large_bins = order[: max(round(_LARGE_BIN_FRACTION * len(order)), 1)]
    contributions = {
        item: compute_bin_contributions(*_compute_histogram_pair(context, item))
        for item in context.test_items
    }

    def measure_image(item: Item) -> dict[str, float]:
        return {name: float(contributions[item][name][large_bins].sum()) for name in _KERNEL_TITLES}

    is_large = np.arange(len(order)) < len(large_bins)
    colours = interpolate_colours((BASE_COLOUR, ATTENTION_COLOUR), is_large)
    sections = [Section("tall", len(large_bins)), Section("short", len(order) - len(large_bins))]
    means = {
        title: np.mean([by_kernel[name] for by_kernel in contributions.values()], axis=0)[order]
        for name, title in _KERNEL_TITLES.items()
    }
    max_value = float(max(values.max() for values in means.values()))
    title = "The bins, tallest first"
    panels: list[Panel] = [
        _create_bin_map(context, large_bins),
        Bars(mean_histogram[order], bar_colour=colours, sections=sections, title=title),
    ]
    panels += [
        Bars(values, bar_colour=colours, sections=sections, max_value=max_value, title=title)
        for title, values in means.items()
    ]
    note = "The share of the distance that the tallest quarter of bins gives."
    figure, measurements = Figure(panels, [1] * 4), [context.compute_test_means(measure_image)]
    return EvidenceResult([figure], measurements, f"{note} {context.sample_note}")


def _create_bin_map(context: LessonContext, large_bins: Ints) -> Scene:
    """Colour each patch by whether its bin at the finest level is one of `large_bins`."""
    trace = context.trace
    features, indices = trace.features, select_finest_features(trace)
    bins = trace.cells[-1] * context.encoder.word_count + find_strongest_words(trace)
    is_large = np.isin(bins[indices], large_bins)
    groups = {ATTENTION_COLOUR: indices[is_large], BASE_COLOUR: indices[~is_large]}
    layers = [
        Squares(
            features.x[group],
            features.y[group],
            features.radius[group] / 4,
            colour=colour,
            fill_opacity=0.45,
            line_width=0,
            halo=False,
        )
        for colour, group in groups.items()
    ]
    return Scene.from_image(trace.pixels, *layers, title="Orange fills tall bins")


def _estimate_cost(context: LessonContext) -> Cost:
    stages, class_count = context.channel.stages, len(context.collection.classes)
    # The contributions of a test image take as much memory as two histograms.
    items = [*context.split.train, *context.test_items * 2]
    histograms_cost = estimate_histograms_cost(stages, items, context.scaling, class_count)
    return chain_costs([histograms_cost, Cost(0, estimate_test_cost(context).memory_bytes)])


def _create_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    a, b = (histogram[None] for histogram in _compute_histogram_pair(contexts[0], contexts[0].item))
    linear_lines = [
        r"\sum_i (\hat a_i - \hat b_i)^2 = 2 - 2 \cos(a, b)",
        f"= {2 - 2 * compute_cosine_similarities(a, b).item():.4f}",
    ]
    chi2_lines = [
        r"\chi^2 = \sum_i \frac{(a_i - b_i)^2}{a_i + b_i}",
        f"= {compute_chi2_distances(a, b).item():.4f}",
    ]
    linear_note, chi2_note = "A hat marks unit length.", "a and b are the two images' histograms."
    return [
        Formula(
            "The linear kernel's distance", linear_lines, compute_cosine_similarities, linear_note
        ),
        Formula("The χ² distance", chi2_lines, compute_chi2_distances, chi2_note),
    ]


KERNEL_CONTRIBUTIONS = EvidenceType(
    create_preview=create_counterpart_preview,
    compute_result=_compute_kernel_contributions,
    create_formulas=_create_formulas,
    estimate_cost=_estimate_cost,
    measures={"linear": Measure("Linear", ".0%"), "chi": Measure("χ²", ".0%")},
    page="histograms",
    default_test_count=24,
)
