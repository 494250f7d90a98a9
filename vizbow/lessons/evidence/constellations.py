"""The matches of one learned constellation while the image is rotated and scaled."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from vizbow.array_types import Pixels
from vizbow.components import Formula
from vizbow.data.collection import Item
from vizbow.data.transforms import warp_and_occlude
from vizbow.errors import InputError
from vizbow.inspection.constellation_crops import create_prototype
from vizbow.inspection.constellations import ConstellationCatalogue
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import EvidenceResult, EvidenceType, Figure, Measure
from vizbow.lessons.evidence.cost import estimate_test_cost
from vizbow.plots.constellation_diagram import create_diagram_scene
from vizbow.plots.constellation_marks import create_match_scene
from vizbow.plots.formulas.constellations import create_constellation_formulas
from vizbow.plots.keypoints import create_angle_layers
from vizbow.plots.spec.scene import Scene
from vizbow.runtime.parallel import map_parallel

type _Transform = tuple[int, float]
"""A rotation in degrees, and a scale."""

_FRAME_TRANSFORMS = (
    (0, 1.0),
    (45, 0.8),
    (90, 0.7),
    (135, 0.8),
    (180, 1.0),
    (225, 0.8),
    (270, 1.15),
)
_MEASURED_TRANSFORM = 135, 0.8
_MEASURED_COUNT_PER_CLASS = 10


def _apply_transform(pixels: Pixels, transform: _Transform) -> Pixels:
    return warp_and_occlude(pixels, math.radians(transform[0]), transform[1]).image


def _create_preview(context: LessonContext) -> Figure:
    features, pixels = context.extract_features(angles=True), context.pixels
    extractor = context.channel.stages.extractor
    layers = create_angle_layers(features, features.radius.argsort(), extractor)
    original = Scene.from_image(pixels, *layers, title=f"{len(features):,} keypoints")
    warped_pixels = _apply_transform(pixels, _MEASURED_TRANSFORM)
    return Figure([original, Scene.from_image(warped_pixels, title="Turned and shrunk")])


def _select_constellation(context: LessonContext) -> tuple[ConstellationCatalogue, int]:
    """Return the catalogue, and the index of the first constellation of the image's class."""
    if context.encoder.constellations is None or context.item.label is None:
        raise InputError("This step needs a recipe with constellations, and an image with a class.")
    catalogue = ConstellationCatalogue(context.encoder, context.training_set)
    if not len(indices := catalogue.get_class_indices(context.item.label)):
        raise InputError(f"No constellation was found for {context.item.label}.")
    return catalogue, int(indices[0])


def _compute_pose_invariance(contexts: Sequence[LessonContext]) -> EvidenceResult:
    (context,) = contexts
    catalogue, index = _select_constellation(context)
    constellations, pixels = catalogue.constellations, context.pixels
    top_indices = (constellations.ranks < _MEASURED_COUNT_PER_CLASS).nonzero()[0]
    displayed_indices = catalogue.get_class_indices(str(context.item.label))[:1]

    def compute_precision(image: Pixels, class_index: int) -> float:
        """Return the fraction of the match weight that belongs to the class `class_index`."""
        matches = catalogue.match_pixels(image, top_indices).matches
        is_correct = constellations.classes[top_indices[matches.constellations]] == class_index
        return float(matches.weights[is_correct].sum() / max(matches.weights.sum(), 1e-12))

    def measure_image(item: Item) -> dict[str, float]:
        image, class_index = catalogue.read_pixels(item), catalogue.classes.index(item.label)
        return {
            "upright": compute_precision(image, class_index),
            "turned": compute_precision(_apply_transform(image, _MEASURED_TRANSFORM), class_index),
        }

    def create_frame_scene(transform: _Transform) -> Scene:
        matches = catalogue.match_pixels(_apply_transform(pixels, transform), displayed_indices)
        scene = create_match_scene(matches, 1, [1.15 * max(pixels.shape)] * 2)
        return replace(scene, title=f"Turned {transform[0]}°, at {transform[1]:.0%}", caption="")

    scenes = list(map_parallel(create_frame_scene, _FRAME_TRANSFORMS, "Turning the image"))
    diagram = create_diagram_scene(create_prototype(catalogue, index))
    diagram = replace(diagram, title="A learned pair, by class", caption="")
    upright_scene = replace(scenes[0], title="Found in a test image")
    figures = [Figure([diagram, upright_scene, scene]) for scene in scenes]
    note = "The share of matches, of ten pairs a class, that name the right class."
    measurements = [context.compute_test_means(measure_image)]
    return EvidenceResult(figures, measurements, f"{note} {context.sample_note}")


def _create_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    catalogue, index = _select_constellation(contexts[0])
    statistics, instances = catalogue.compute_statistics(index), catalogue.find_instances(index)
    return create_constellation_formulas(statistics, instances)


POSE_INVARIANCE = EvidenceType(
    create_preview=_create_preview,
    compute_result=_compute_pose_invariance,
    create_formulas=_create_formulas,
    estimate_cost=partial(estimate_test_cost, repeat_count=3),
    measures={"upright": Measure("As they are", ".0%"), "turned": Measure("Turned, shrunk", ".0%")},
    page="constellations",
    default_test_count=9,
    frame_label="Pose",
)
