"""A learned object: how it grows from a pair, how it is found, and when nothing is reported."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from vizbow.array_types import Pixels
from vizbow.components import Formula
from vizbow.data.collection import Item, get_classes
from vizbow.errors import InputError
from vizbow.inspection.object_growth import align_images, collect_votes, list_part_counts
from vizbow.inspection.objects import ObjectCatalogue
from vizbow.inspection.posed_images import (
    Perturbation,
    render_subject,
    select_class_items,
    select_other_items,
)
from vizbow.lessons.context import LessonContext
from vizbow.lessons.evidence.base import EvidenceResult, EvidenceType, Figure, Measure
from vizbow.lessons.evidence.cost import estimate_test_cost
from vizbow.plots.constellation_objects import (
    create_alignment_scene,
    create_chart_scene,
    create_sighting_scene,
    create_votes_scene,
)
from vizbow.plots.formulas.constellations import create_object_formulas
from vizbow.plots.spec.scene import Scene
from vizbow.runtime.parallel import map_parallel

_SHOWN_COUNT = 3
_ALIGNED_COUNT = 12
_MANY_PARTS = 50
_MAX_VIEWPORT_SIDE = 640
"""The viewport is square, so its area would grow with the square of a narrow image's length."""
_MEASURED_PERTURBATION = Perturbation(135, 0.8, 1 / 3)
_FRAME_PERTURBATIONS = (
    Perturbation(),
    Perturbation(60, 1.3),
    Perturbation(135, 0.8),
    _MEASURED_PERTURBATION,
    Perturbation(135, 0.8, 0.5),
)


def _create_preview(context: LessonContext) -> Figure:
    label = context.item.label or ""
    items = select_class_items(context.split.train, label, _SHOWN_COUNT) or [context.item]
    return Figure([Scene.from_image(context.read_pixels(item), title=label) for item in items])


def _select_constellation(context: LessonContext) -> tuple[ObjectCatalogue, str, int]:
    """Return the catalogue, the class of the selected image, and the index of its main view."""
    label, training = context.item.label, context.training_set
    if context.encoder.objects is None or label is None:
        raise InputError("This step needs a recipe with objects, and an image with a class.")
    catalogue = ObjectCatalogue(context.encoder, training.classes, training.items)
    if not (views := catalogue.get_stable_views(label)):
        raise InputError(f"The class {label} has no stable arrangement, so there is none to show.")
    return catalogue, label, views[0]


def _compute_growth(contexts: Sequence[LessonContext]) -> EvidenceResult:
    (context,) = contexts
    catalogue, label, index = _select_constellation(context)
    items = select_class_items(context.split.test + context.split.train, label, _ALIGNED_COUNT)
    chart = catalogue.create_chart(index)

    def measure_image(item: Item) -> dict[str, float]:
        if item.label is None or not (views := catalogue.get_stable_views(item.label)):
            return {}
        return {
            name: float(align_images(catalogue, views[0], [item], part_count).is_aligned[0])
            for name, part_count in (("two", 2), ("many", _MANY_PARTS))
        }

    figures = []
    for part_count in list_part_counts(catalogue, index):
        alignment = create_alignment_scene(align_images(catalogue, index, items, part_count), chart)
        votes = create_votes_scene(collect_votes(catalogue, index, context.item, part_count))
        alignment = replace(alignment, title=f"The mean, aligned by {part_count} parts", caption="")
        figures.append(Figure([alignment, replace(votes, caption="")]))
    note = "The share of objects that get the pose that all parts give."
    measurements = [context.compute_test_means(measure_image)]
    return EvidenceResult(figures, measurements, f"{note} {context.sample_note}")


def _compute_robustness(contexts: Sequence[LessonContext]) -> EvidenceResult:
    (context,) = contexts
    catalogue, label, index = _select_constellation(context)

    def render_item(item: Item, name: str, perturbation: Perturbation) -> Pixels:
        (subject,) = catalogue.create_subjects([item], name)
        return render_subject(subject, perturbation, _MAX_VIEWPORT_SIDE)

    def measure_image(item: Item) -> dict[str, float]:
        if item.label is None:
            return {}
        is_found = bool(catalogue.find_objects(item, item.label))
        pixels = render_item(item, item.label, _MEASURED_PERTURBATION)
        views = catalogue.get_stable_views(item.label)
        is_still_found = bool(views and catalogue.match_pixels(pixels, views[0]).sightings)
        return {"whole": float(is_found), "covered": float(is_still_found)}

    def create_frame_scene(perturbation: Perturbation) -> Scene:
        result = catalogue.match_pixels(render_item(context.item, label, perturbation), index)
        degrees, scale, cover = perturbation
        title = f"Turned {degrees}°, at {scale:.0%}, {cover:.0%} covered"
        return replace(create_sighting_scene(result, label), title=title, caption="")

    scenes = list(map_parallel(create_frame_scene, _FRAME_PERTURBATIONS, "Turning the image"))
    chart = replace(create_chart_scene(catalogue.create_chart(index), "The model"), targets=None)
    note = (
        "The share of objects that are reported. The second is turned, shrunk and a third hidden."
    )
    measurements = [context.compute_test_means(measure_image)]
    figures = [Figure([chart, scene]) for scene in scenes]
    return EvidenceResult(figures, measurements, f"{note} {context.sample_note}")


def _compute_rejection(contexts: Sequence[LessonContext]) -> EvidenceResult:
    (context,) = contexts
    catalogue, label, index = _select_constellation(context)

    def measure_image(item: Item) -> dict[str, float]:
        detections = catalogue.trace_item(item).detections
        reported = {catalogue.classes[each.class_index] for each in detections if each.present}
        classes = set(get_classes(item))
        return {
            "found": float(bool(reported & classes)),
            "mistaken": float(bool(reported - classes)),
        }

    scenes = []
    for item in [context.item, *select_other_items(context.test_items, label, _SHOWN_COUNT)]:
        result = catalogue.match_pixels(catalogue.trace_item(item).pixels, index)
        scene = create_sighting_scene(result, label)
        scenes.append(replace(scene, title=scene.caption, caption=""))
    note = "The share of images in which their own class is reported, and any other class."
    measurements = [context.compute_test_means(measure_image)]
    return EvidenceResult([Figure(scenes)], measurements, f"{note} {context.sample_note}")


def _create_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    catalogue, _, index = _select_constellation(contexts[0])
    return create_object_formulas(catalogue, index, contexts[0].item)


_create_evidence_type = partial(
    EvidenceType,
    create_preview=_create_preview,
    create_formulas=_create_formulas,
    estimate_cost=estimate_test_cost,
    page="constellations",
    default_test_count=20,
)
GROWTH = _create_evidence_type(
    compute_result=_compute_growth,
    default_test_count=32,
    measures={"two": Measure("2 parts", ".0%"), "many": Measure(f"{_MANY_PARTS} parts", ".0%")},
    frame_label="Parts",
)
ROBUSTNESS = _create_evidence_type(
    compute_result=_compute_robustness,
    estimate_cost=partial(estimate_test_cost, repeat_count=2),
    measures={"whole": Measure("As they are", ".0%"), "covered": Measure("Covered", ".0%")},
    frame_label="Pose",
)
REJECTION = _create_evidence_type(
    compute_result=_compute_rejection,
    measures={"found": Measure("Own class", ".0%"), "mistaken": Measure("Another class", ".0%")},
)
