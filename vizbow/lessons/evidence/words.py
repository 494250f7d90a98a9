"""The patches of a word, the quantisation error, and the positions at which words occur."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from vizbow.array_types import Floats, Pixels
from vizbow.components import Formula
from vizbow.data.collection import Item
from vizbow.inspection.encoding_formulas import create_histogram_formulas
from vizbow.inspection.features import select_prominent_feature
from vizbow.inspection.occurrences import Occurrences, find_occurrences
from vizbow.inspection.words import (
    compute_word_colours,
    find_strongest_words,
    render_word_map,
    select_finest_features,
)
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import EvidenceResult, EvidenceType, Figure, Measure
from vizbow.lessons.evidence.cost import estimate_test_cost
from vizbow.lessons.evidence.previews import create_patch_preview, sample_patches
from vizbow.pipeline.trace import trace_image
from vizbow.plots.colours import HIGHLIGHT_COLOUR
from vizbow.plots.montage import TILE_PITCH, layout_tiles
from vizbow.plots.spec.scene import Boxes, Circles, Labels, Layer, Raster, Scene, Squares
lazy from vizbow.vocabulary.neighbours import find_nearest_words

MAX_SAMPLED_VECTORS = 400
_ROW_COUNT, _COLUMN_COUNT, _LABEL_WIDTH = 5, 10, 40


def sample_vectors(context: LessonContext, item: Item) -> Floats:
    """Return (n, D) random vectors of `item`. Flat patches, all identical, would bias measures."""
    trace = trace_image(context.encoder, item)
    indices = np.flatnonzero(trace.features.descriptors.any(axis=1))
    return trace.vectors[np.random.default_rng(0).permutation(indices)[:MAX_SAMPLED_VECTORS]]


def select_example_feature(context: LessonContext) -> int:
    """Return the index of the most prominent small feature of the selected image."""
    trace = context.trace
    return select_prominent_feature(trace.pixels, trace.features, select_finest_features(trace))


def load_occurrences(context: LessonContext) -> Occurrences:
    """Return the occurrences of the words in the training images."""
    return find_occurrences(context.encoder, context.training_set)


def _compute_word_clusters(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Show patches of five words, and compare the distances within and between words."""
    (context,) = contexts
    trace, words = context.trace, context.encoder.coder.word_vectors

    def measure_image(item: Item) -> dict[str, float]:
        vectors = sample_vectors(context, item)
        if len(vectors) < 2:
            return {}
        nearest = find_nearest_words(vectors, words, 1)[0]
        norms = np.vecdot(vectors, vectors)
        distances = np.sqrt(np.maximum(norms[:, None] + norms - 2 * vectors @ vectors.T, 0))
        is_same_word, is_below_diagonal = nearest == nearest.T, np.tri(len(vectors), k=-1) > 0
        within, between = distances[is_below_diagonal & is_same_word], distances[~is_same_word]
        if not (within.size and between.size):
            return {}
        return {"within": within.mean(), "between": between.mean()}

    displayed_words, occurrences = _select_peaked_words(context), load_occurrences(context)
    tops, colours = TILE_PITCH * np.arange(len(displayed_words)), compute_word_colours(words)
    bottoms = tops + TILE_PITCH - 1
    layers: list[Layer] = [
        Boxes(0, tops, 6, bottoms, colour=colours[displayed_words], fill_opacity=1, line_width=0)
    ]
    for word, top in zip(displayed_words, tops.tolist(), strict=True):
        patches = [patch for _, patch in occurrences.crop_patches(word, _COLUMN_COUNT)]
        layers += layout_tiles(list(map(_normalise_contrast, patches)), _COLUMN_COUNT, 8, top)
    montage = Scene(
        8 + TILE_PITCH * _COLUMN_COUNT,
        TILE_PITCH * _ROW_COUNT,
        layers,
        title="Its clearest words, one a row, in the training images",
    )
    word_map = Scene.from_image(
        trace.pixels, Raster(render_word_map(trace)), title="The image, painted by word"
    )
    measurements = [context.compute_test_means(measure_image)]
    return EvidenceResult([Figure([word_map, montage])], measurements, context.sample_note)


def _select_peaked_words(context: LessonContext) -> list[int]:
    """Return the image's words with the largest L2 / L1 ratio, which are edges and not textures."""
    words = context.encoder.coder.word_vectors
    indices = np.unique(find_nearest_words(sample_vectors(context, context.item), words, 1)[0])
    ratios = np.linalg.norm(words[indices], axis=1) / np.abs(words[indices]).sum(axis=1).clip(1e-6)
    return indices[np.argsort(-ratios)][:_ROW_COUNT].tolist()


def _normalise_contrast(patch: Pixels) -> Pixels:
    """Convert to grey at a fixed mean and deviation, since SIFT ignores colour and contrast."""
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    normalised = 128 + 55 * (grey - grey.mean()) / max(grey.std(), 1)
    return np.dstack([normalised.clip(0, 255).astype(np.uint8)] * 3)


def _compute_quantisation_error(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Show patches above their words, and measure the distance between the two."""

    def measure_image(context: LessonContext, item: Item) -> dict[str, float]:
        if not len(vectors := sample_vectors(context, item)):
            return {}
        squared_distances = find_nearest_words(vectors, context.encoder.coder.word_vectors, 1)[1]
        return {"error": np.sqrt(squared_distances.clip(0)).mean()}

    rows = [list(sample_patches(contexts[0], _COLUMN_COUNT).values())]
    for context in contexts:
        words = find_strongest_words(context.trace)[list(sample_patches(context, _COLUMN_COUNT))]
        occurrences = load_occurrences(context)
        rows.append([occurrences.crop_typical_patch(word, 48) for word in words.tolist()])
    labels = ["Patches", *(context.case_name for context in contexts)]
    centres = TILE_PITCH * (np.arange(len(rows)) + 0.5)
    layers: list[Layer] = [
        Labels(_LABEL_WIDTH - 4, centres, labels, "ink", font_size=14, align="right")
    ]
    for row_index, row in enumerate(rows):
        patches = list(map(_normalise_contrast, row))
        layers += layout_tiles(patches, _COLUMN_COUNT, _LABEL_WIDTH, TILE_PITCH * row_index)
    montage = Scene(
        _LABEL_WIDTH + TILE_PITCH * _COLUMN_COUNT,
        TILE_PITCH * len(rows),
        layers,
        description="Patches of the image, and under each the word that stands in for it",
    )
    measurements = [
        context.compute_test_means(partial(measure_image, context)) for context in contexts
    ]
    return EvidenceResult([Figure([montage])], measurements, contexts[0].sample_note)


def _compute_word_positions(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Show where one patch's word occurs in training images, and measure the spread of words."""
    trace, index = contexts[0].trace, select_example_feature(contexts[0])
    features = trace.features
    outline = Squares(
        features.x[index], features.y[index], features.radius[index], colour=HIGHLIGHT_COLOUR
    )
    panels, measurements = [Scene.from_image(trace.pixels, outline, title="One patch")], []
    for context in contexts:
        occurrences = load_occurrences(context)
        word = int(find_strongest_words(context.trace)[select_example_feature(context)])
        x, y = (1 + 100 * values for values in occurrences.get_positions(word)[:2])
        layers: list[Layer] = [
            Boxes(1, 1, 101, 101, colour="faint", fill_opacity=0.25, line_width=1, halo=False),
            Circles(x, y, 0.9, colour="accent", fill_opacity=0.9, line_width=0, halo=False),
        ]
        description = f"{context.case_name}: the places of the patch's word"
        panels.append(Scene(102, 102, layers, title=context.case_name, description=description))
        measure_image = partial(_measure_spread, context, occurrences)
        measurements.append(context.compute_test_means(measure_image))
    note = "From a word's places to their centre, as a share of the frame."
    return EvidenceResult([Figure(panels)], measurements, f"{note} {contexts[0].sample_note}")


def _measure_spread(
    context: LessonContext, occurrences: Occurrences, item: Item
) -> dict[str, float]:
    """Average, over the words of `item`, the RMS distance of their positions from the centroid."""
    words = context.encoder.coder.word_vectors
    nearest = find_nearest_words(sample_vectors(context, item), words, 1)[0]
    positions = map(occurrences.get_positions, np.unique(nearest).tolist())
    spreads = [np.hypot(x.std(), y.std()) for x, y, _ in positions if len(x)]
    return {"spread": float(np.mean(spreads))} if spreads else {}


def _create_nearest_word_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    context = contexts[-1]
    vector = context.trace.vectors[[select_example_feature(context)]]
    word, squared_distance = find_nearest_words(vector, context.encoder.coder.word_vectors, 1)
    lines = [
        r"k = \arg\min_j \lVert x - m_j \rVert",
        rf"\lVert x - m_{{{word.item()}}} \rVert = {max(squared_distance.item(), 0) ** 0.5:.3f}",
    ]
    return [Formula("The nearest word", lines, find_nearest_words, "x is one patch of this image.")]


def _create_coordinate_coding_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    return create_histogram_formulas([contexts[-1].trace] * 3, 0)[:1]


WORD_CLUSTERS = EvidenceType(
    create_preview=create_patch_preview,
    compute_result=_compute_word_clusters,
    create_formulas=_create_nearest_word_formulas,
    estimate_cost=estimate_test_cost,
    measures={"within": Measure("Apart, same word"), "between": Measure("Apart, other words")},
    page="words",
)
QUANTISATION_ERROR = EvidenceType(
    create_preview=create_patch_preview,
    compute_result=_compute_quantisation_error,
    create_formulas=_create_nearest_word_formulas,
    estimate_cost=estimate_test_cost,
    measures={"error": Measure("From patch to word")},
    page="words",
    max_case_count=3,
)
WORD_POSITIONS = EvidenceType(
    create_preview=create_patch_preview,
    compute_result=_compute_word_positions,
    create_formulas=_create_coordinate_coding_formulas,
    estimate_cost=estimate_test_cost,
    measures={"spread": Measure("A word's spread")},
    page="words",
    max_case_count=3,
)
