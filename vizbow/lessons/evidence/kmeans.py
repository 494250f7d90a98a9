"""The iterations of k-means, on the sample from which the vocabulary is learned."""

from collections.abc import Sequence

import numpy as np

from vizbow.array_types import Floats, Ints, Pixels
from vizbow.components import Cost, Formula
from vizbow.errors import InputError
from vizbow.features.patches import crop_patch
from vizbow.inspection.words import compute_word_colours, select_finest_features
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import EvidenceResult, EvidenceType, Figure, Measure
from vizbow.lessons.evidence.cost import estimate_traces_cost
from vizbow.lessons.evidence.previews import create_patch_preview
from vizbow.pipeline.cost import chain_costs, estimate_encoder_cost
from vizbow.pipeline.vocabulary import draw_sample
from vizbow.plots.colours import CLASS_COLOURS, interpolate_colours
from vizbow.plots.spec.figures import Chart, Series, create_linear_scale
from vizbow.plots.spec.scene import Circles, Layer, Lines, Raster, Scene, Squares
lazy from vizbow.vocabulary.kmeans import iterate_lloyd_steps
lazy from vizbow.vocabulary.neighbours import find_nearest_words

_MAX_WORD_COUNT = 64
_MAX_PLOTTED_VECTORS = 2500
_SCENE_WIDTH, _SCENE_HEIGHT, _PATCH_RADIUS = 130, 100, 5


def _compute_lloyd_iterations(contexts: Sequence[LessonContext]) -> EvidenceResult:
    (context,) = contexts
    vectors, codebooks = _run_kmeans(context)
    assignments, errors = zip(*(_assign_words(vectors, words) for words in codebooks), strict=True)
    colours = _choose_word_colours(codebooks[-1])
    x, y = _project_to_scene(vectors, vectors[:_MAX_PLOTTED_VECTORS]).T
    trajectories = _project_to_scene(vectors, np.stack(codebooks))
    figures = []
    for iteration, words in enumerate(codebooks):
        point_colours = colours[assignments[iteration][:_MAX_PLOTTED_VECTORS]]
        layers = [
            Circles(x, y, 0.65, colour=point_colours, fill_opacity=0.9, line_width=0, halo=False),
            *_create_word_layers(context, trajectories[: iteration + 1], words, colours),
        ]
        title = "Dots are patches, squares are words"
        panels = [
            Scene(_SCENE_WIDTH, _SCENE_HEIGHT, layers, title=title),
            _create_assignment_scene(context, words, colours),
            _create_error_chart(errors, iteration),
        ]
        figures.append(Figure(panels, [4, 4, 3]))
    measurements = {
        "first": errors[0],
        "last": errors[-1],
        "rounds": len(codebooks) - 1,
        # float32 rounding can slightly increase an error that has converged.
        "rises": np.count_nonzero(np.diff(errors) > 1e-5 * errors[0]),
    }
    note = f"Mean squared distance to the nearest word, over all {len(vectors):,} patches used."
    return EvidenceResult(figures, [measurements], note)


def _run_kmeans(context: LessonContext) -> tuple[Floats, list[Floats]]:
    """Return the (n, D) sample, and the (K, D) words before and after each iteration."""
    stages, training = context.channel.stages, context.training_set
    sample = draw_sample(training, stages, context.scaling)
    vectors = stages.coordinate_coding.augment_vectors(sample.appearance, sample.cues)
    return vectors, list(iterate_lloyd_steps(vectors, context.channel.words, training.seed))


def _estimate_cost(context: LessonContext) -> Cost:
    if context.channel.words > _MAX_WORD_COUNT:
        raise InputError(f"k-means can be watched with at most {_MAX_WORD_COUNT} words.")
    # The iterations repeat the fit of the vocabulary, even if a job has fitted the encoder.
    fit_cost = estimate_encoder_cost(context.training_set, context.recipe, context.channel_index)
    return chain_costs([fit_cost, estimate_traces_cost(context, [context.item])])


def _choose_word_colours(words: Floats) -> Pixels:
    """Return (K, 3) colours, from the categorical palette if it has enough."""
    if len(words) > len(CLASS_COLOURS):
        return compute_word_colours(words)
    return interpolate_colours(CLASS_COLOURS, np.linspace(0, 1, len(CLASS_COLOURS)))[: len(words)]


def _assign_words(vectors: Floats, words: Floats) -> tuple[Ints, float]:
    """Return the (n,) nearest words, and the mean squared distance to them."""
    nearest, squared_distances = find_nearest_words(vectors, words, 1)
    return nearest[:, 0], float(squared_distances.mean(dtype=np.float64))


def _project_to_scene(vectors: Floats, points: Floats) -> Floats:
    """Map (..., D) `points` to (..., 2) scene coordinates, on the principal axes of `vectors`."""
    mean = vectors[:_MAX_PLOTTED_VECTORS].mean(axis=0)
    centred = vectors[:_MAX_PLOTTED_VECTORS] - mean
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    axes = axes[np.arange(2) % len(axes)].T
    projected, size = centred @ axes, np.array([_SCENE_WIDTH, _SCENE_HEIGHT])
    low, high = projected.min(axis=0), projected.max(axis=0)
    scale = ((size - 2 * _PATCH_RADIUS) / np.maximum(high - low, 1e-6)).min()
    return ((points - mean) @ axes - (low + high) / 2) * scale + size / 2


def _create_word_layers(
    context: LessonContext, trajectories: Floats, words: Floats, colours: Pixels
) -> list[Layer]:
    """Draw the (iterations, K, 2) `trajectories`, each ending in its word's nearest patch."""
    trace, (x, y) = context.trace, trajectories[-1].T
    segments = *trajectories[:-1].reshape(-1, 2).T, *trajectories[1:].reshape(-1, 2).T
    layers: list[Layer] = [
        Lines(*segments, colour="ink", halo=False),
        Squares(x, y, _PATCH_RADIUS + 0.9, colour=colours, fill_opacity=1, line_width=0.6),
    ]
    features, indices = trace.features, find_nearest_words(words, trace.vectors, 1)[0][:, 0]
    for i, (left, top) in zip(indices, (trajectories[-1] - _PATCH_RADIUS).tolist(), strict=True):
        patch = crop_patch(trace.pixels, features.x[i], features.y[i], features.radius[i], size=32)
        layers.append(Raster(patch, (left, top, 2 * _PATCH_RADIUS, 2 * _PATCH_RADIUS)))
    return layers


def _create_assignment_scene(context: LessonContext, words: Floats, colours: Pixels) -> Scene:
    trace = context.trace
    features, indices = trace.features, select_finest_features(trace)
    tiles = Squares(
        features.x[indices],
        features.y[indices],
        features.radius[indices] / 4,
        colour=colours[_assign_words(trace.vectors[indices], words)[0]],
        fill_opacity=0.6,
        line_width=0,
        halo=False,
    )
    return Scene.from_image(trace.pixels, tiles, title="Each place, by its nearest word")


def _create_error_chart(errors: Sequence[float], iteration: int) -> Chart:
    return Chart(
        [Series(list(range(iteration + 1)), errors[: iteration + 1])],
        create_linear_scale("round", [0, max(len(errors) - 1, 5)]),
        create_linear_scale("", errors),
        title="Distance to the words",
        description=f"Distance after round {iteration}: {errors[iteration]:.3f}",
    )


def _create_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    vectors, codebooks = _run_kmeans(contexts[0])
    initial_error, final_error = (_assign_words(vectors, codebooks[index])[1] for index in (0, -1))
    lines = [
        r"J = \frac{1}{N} \sum_n \min_k \lVert x_n - m_k \rVert^2",
        rf"J_0 = {initial_error:.4f} \;\to\; J_{{{len(codebooks) - 1}}} = {final_error:.4f}",
    ]
    note = "x is a patch's descriptor, and m a word."
    return [Formula("k-means", lines, iterate_lloyd_steps, note)]


LLOYD_ITERATIONS = EvidenceType(
    create_preview=create_patch_preview,
    compute_result=_compute_lloyd_iterations,
    create_formulas=_create_formulas,
    estimate_cost=_estimate_cost,
    measures={
        "first": Measure("At first", ".3f"),
        "last": Measure("At last", ".3f"),
        "rounds": Measure("Rounds", ".0f"),
        "rises": Measure("Rises", ".0f"),
    },
    page="words",
    frame_label="Round",
)
