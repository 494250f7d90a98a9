"""The length of a code, its stability under a shift, and its reconstruction error."""

from collections.abc import Sequence
from functools import partial

import numpy as np
lazy from scipy.sparse import csr_array

from vizbow.array_types import Bools, Floats, Pixels
from vizbow.components import Cost, Formula
from vizbow.data.collection import Item
from vizbow.encoding.hard import HardCoder
from vizbow.encoding.soft import SoftCoder
from vizbow.encoding.sparse import SparseCoder
from vizbow.errors import InputError
from vizbow.features.patches import crop_patch
from vizbow.features.sift_layout import SIFT_DIMENSION
from vizbow.inspection.codes import ReferenceCoders, compare_codes, create_reference_coders
from vizbow.inspection.encoding_formulas import create_word_formulas
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import (
    ATTENTION_COLOUR,
    EvidenceResult,
    EvidenceType,
    Figure,
    Measure,
)
from vizbow.lessons.evidence.cost import estimate_test_cost
from vizbow.lessons.evidence.previews import create_patch_preview
from vizbow.lessons.evidence.words import (
    MAX_SAMPLED_VECTORS,
    load_occurrences,
    sample_vectors,
    select_example_feature,
)
from vizbow.pipeline.cost import chain_costs
from vizbow.pipeline.trace import trace_image
from vizbow.plots.codes import create_code_scenes
from vizbow.plots.keypoints import create_descriptor_scene
from vizbow.plots.spec.scene import Circles, Scene
from vizbow.vocabulary.codes import Codes

_MIN_COUNTED_WEIGHT = 0.01
_MIN_CHANGED_FRACTION = 0.5


def _compute_code_lengths(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Show one patch's three codes, and count the words to which each coder gives over 1%."""
    (context,) = contexts
    trace, channel = context.trace, context.channel
    coders = create_reference_coders(trace, channel.sigma_scale, channel.beta)

    def measure_image(item: Item) -> dict[str, float]:
        if not len(vectors := sample_vectors(context, item)):
            return {}
        lengths: dict[str, float] = {}
        for name, coder in coders._asdict().items():
            weights = np.abs(coder.encode_vectors(vectors).weights)
            lengths[name] = np.count_nonzero(weights > _MIN_COUNTED_WEIGHT) / len(vectors)
        return lengths

    index, occurrences = select_example_feature(context), load_occurrences(context)
    comparison = compare_codes(trace, index, channel.sigma_scale, channel.beta, occurrences)
    patch = Scene.from_image(_crop_example_patch(context), title="A patch")
    figure = Figure([patch, *create_code_scenes(comparison)], [1.6, 3, 3, 3])
    measurements = [context.compute_test_means(measure_image)]
    return EvidenceResult([figure], measurements, f"Words a patch. {context.sample_note}")


def _estimate_code_lengths_cost(context: LessonContext) -> Cost:
    stages = context.channel.stages
    costs = [estimate_test_cost(context)]
    for coder_class in (HardCoder, SoftCoder, SparseCoder):
        coder = coder_class.from_settings(dict(context.channel))
        cost = coder.estimate_encoding_cost(MAX_SAMPLED_VECTORS, stages.appearance_dimension)
        costs += [cost] * len(context.test_items)
    return chain_costs(costs)


def _compute_shift_stability(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Mark the patches whose code mostly changes when the image is shifted by one pixel."""
    if not all(context.channel.stages.extractor.is_on_grid for context in contexts):
        raise InputError("To follow a patch through a nudge, the features must lie on a grid.")

    def measure_image(context: LessonContext, item: Item) -> dict[str, float]:
        is_changed = _find_changed_codes(context, item)[2]
        return {"jumps": is_changed.mean()} if is_changed.size else {}

    panels = []
    for context in contexts:
        x, y, is_changed = _find_changed_codes(context, context.item)
        markers = Circles(
            x[is_changed],
            y[is_changed],
            max(context.pixels.shape) / 90,
            colour=ATTENTION_COLOUR,
            fill_opacity=1,
            line_width=0.3,
        )
        title = f"{context.case_name}: {is_changed.sum():,} of {len(is_changed):,} votes jump"
        panels.append(Scene.from_image(context.pixels, markers, dim=0.3, title=title))
    measurements = [
        context.compute_test_means(partial(measure_image, context)) for context in contexts
    ]
    return EvidenceResult([Figure(panels)], measurements, contexts[0].sample_note)


def _find_changed_codes(context: LessonContext, item: Item) -> tuple[Floats, Floats, Bools]:
    """Return the (n,) x and y of the non-flat patches, and whether over half of each code moves."""
    encoder = context.encoder
    original = trace_image(encoder, item)
    features, pixels = original.features, original.pixels
    shifted = trace_image(encoder, Item.from_pixels(np.hstack([pixels[:, :1], pixels[:, :-1]])))
    if not len(features) or len(shifted.features) != len(features):
        return features.x[:0], features.y[:0], np.zeros(0, bool)
    before, after = (
        _convert_to_sparse(trace.codes, encoder.word_count) for trace in (original, shifted)
    )
    total_weights = abs(after).sum(axis=1) + abs(before).sum(axis=1)
    is_changed = abs(after - before).sum(axis=1) > _MIN_CHANGED_FRACTION * total_weights
    is_textured = features.descriptors.any(axis=1)
    return features.x[is_textured], features.y[is_textured], is_changed[is_textured]


def _convert_to_sparse(codes: Codes, word_count: int) -> csr_array:
    shape = len(codes.starts) - 1, word_count
    return csr_array((codes.weights, codes.words, codes.starts), shape, copy=True)


def _compute_reconstruction_error(contexts: Sequence[LessonContext]) -> EvidenceResult:
    """Show a descriptor beside the weighted sum of words that each case's code represents."""
    for context in contexts:
        extractor = context.channel.stages.extractor
        if extractor.sift_channel_count != 1 or not extractor.is_on_grid or context.channel.pca:
            raise InputError("Only grey SIFT without PCA can be drawn as it is rebuilt.")

    def measure_image(context: LessonContext, item: Item) -> dict[str, float]:
        if not len(vectors := sample_vectors(context, item)):
            return {}
        residuals = vectors - _reconstruct_vectors(context, vectors)
        return {"error": np.linalg.norm(residuals, axis=1).mean()}

    patch = _crop_example_patch(contexts[0])
    descriptor = contexts[0].trace.vectors[select_example_feature(contexts[0]), :SIFT_DIMENSION]
    panels = [create_descriptor_scene(patch, descriptor, "The descriptor")]
    for context in contexts:
        vector = context.trace.vectors[[select_example_feature(context)]]
        reconstruction = _reconstruct_vectors(context, vector)
        title = f"{context.case_name}: off by {np.linalg.norm(reconstruction - vector):.2f}"
        descriptor = reconstruction[0, :SIFT_DIMENSION].clip(0)
        panels.append(create_descriptor_scene(patch, descriptor, title))
    measurements = [
        context.compute_test_means(partial(measure_image, context)) for context in contexts
    ]
    return EvidenceResult([Figure(panels)], measurements, contexts[0].sample_note)


def _reconstruct_vectors(context: LessonContext, vectors: Floats) -> Floats:
    coder = context.encoder.coder
    return _convert_to_sparse(coder.encode_vectors(vectors), coder.word_count) @ coder.word_vectors


def _crop_example_patch(context: LessonContext) -> Pixels:
    features, index = context.trace.features, select_example_feature(context)
    return crop_patch(context.pixels, features.x[index], features.y[index], features.radius[index])


def _create_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    return create_word_formulas(contexts[-1].trace, select_example_feature(contexts[-1]))


CODE_LENGTHS = EvidenceType(
    create_preview=create_patch_preview,
    compute_result=_compute_code_lengths,
    create_formulas=_create_formulas,
    estimate_cost=_estimate_code_lengths_cost,
    measures={name: Measure(name.capitalize(), ".1f") for name in ReferenceCoders._fields},
    page="words",
)
SHIFT_STABILITY = EvidenceType(
    create_preview=create_patch_preview,
    compute_result=_compute_shift_stability,
    create_formulas=_create_formulas,
    # Two traces, and as much again for their sparse copies and their difference.
    estimate_cost=partial(estimate_test_cost, repeat_count=4),
    measures={"jumps": Measure("Votes that jump", ".1%")},
    page="words",
    max_case_count=3,
)
RECONSTRUCTION_ERROR = EvidenceType(
    create_preview=create_patch_preview,
    compute_result=_compute_reconstruction_error,
    create_formulas=_create_formulas,
    estimate_cost=estimate_test_cost,
    measures={"error": Measure("Error of the rebuilt descriptor")},
    page="words",
    max_case_count=3,
)
