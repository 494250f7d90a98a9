"""How much a vector tells of its position, and a transformer's position embedding."""

from collections.abc import Sequence
from functools import partial

import numpy as np
lazy from sklearn.linear_model import Ridge

from vizbow.array_types import Floats, Pixels
from vizbow.components import Cost, Formula
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.lessons.context import FeaturelessImageError, LessonContext
from vizbow.lessons.evidence.base import EvidenceResult, EvidenceType, Figure, Measure
from vizbow.lessons.evidence.cost import estimate_traces_cost
from vizbow.lessons.evidence.previews import create_image_preview
from vizbow.metrics.intervals import Interval, compute_mean_interval
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plots.colours import HIGHLIGHT_COLOUR
from vizbow.plots.spec.scene import Raster, Scene, Squares
from vizbow.runtime.parallel import map_parallel
from vizbow.vocabulary.cues import compute_geometric_cues
lazy from vizbow.features.backbones.network import load_network

_PROBE_IMAGE_COUNT, _PROBE_PENALTY = 12, 0.1
_MAP_SIDE = 64
_CORNER_COLOURS = np.array([[[20, 60, 170], [240, 138, 36]], [[90, 210, 240], [255, 245, 150]]])
_LOW_COLOUR, _HIGH_COLOUR = np.array([16, 24, 48]), np.array([150, 210, 255])


def fit_position_probe(vectors: Floats, positions: Floats) -> Ridge:
    """Fit the linear map from (n, D) `vectors` to their (n, 2) `positions`."""
    return Ridge(alpha=_PROBE_PENALTY).fit(vectors.astype(np.float64), positions)


def compute_position_similarities(embedding: Floats) -> Floats:
    """Return the (n, n) cosines between the centred rows of the (n, D) `embedding`."""
    centred = embedding - embedding.mean(axis=0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    return directions @ directions.T


def _select_probe_items(context: LessonContext) -> list[Item]:
    items = context.split.train
    indices = np.random.default_rng(0).permutation(len(items))[:_PROBE_IMAGE_COUNT]
    return [items[index] for index in indices]


def _read_patches(context: LessonContext, item: Item) -> tuple[Floats, Floats]:
    """Return the (n, D) vectors of the smallest patches, and their (n, 2) positions in [0, 1]."""
    stages = context.channel.stages
    if "colour" in stages.coordinate_coding.coded:
        raise InputError("The probe fits no vocabulary, so it cannot code the colour cue.")
    features = WorkingImage(item, context.scaling).extract_features(stages)
    if stages.extractor.is_on_grid:
        features = features.select(features.radius == features.radius.min(initial=np.inf))
    cues = compute_geometric_cues(features)
    vectors = stages.coordinate_coding.augment_vectors(features.descriptors, cues)
    return vectors, np.column_stack([cues["x"], cues["y"]])


def _paint_positions(pixels: Pixels, actual: Floats, shown: Floats, title: str) -> Scene:
    """Give each pixel the colour of the `shown` position of the nearest patch."""
    centres = (np.arange(_MAP_SIDE) + 0.5) / _MAP_SIDE
    x_offsets, y_offsets = centres[:, None] - actual[:, 0], centres[:, None] - actual[:, 1]
    nearest = np.array([(x_offsets**2 + row**2).argmin(axis=1) for row in y_offsets])
    x, y = shown.clip(0, 1).T
    colours = np.einsum("in,jn,ijc->nc", [1 - y, y], [1 - x, x], _CORNER_COLOURS)
    raster = Raster(colours.astype(np.uint8)[nearest], smooth=False)
    return Scene(pixels.shape[1], pixels.shape[0], [raster], title=title)


def _measure_probe(context: LessonContext) -> tuple[Floats, Floats, dict[str, Interval]]:
    """Return the selected image's actual and predicted positions, and the test images' R²."""
    read_image = partial(_read_patches, context)
    vectors, actual = read_image(context.item)
    if not len(vectors):
        raise FeaturelessImageError(context.item)
    training, test = (
        [sample for sample in map_parallel(read_image, items, "Measuring") if len(sample[0]) > 1]
        for items in (_select_probe_items(context), context.test_items)
    )
    if not (training and test):
        raise InputError("The probe needs training and test images with several features each.")
    probe = fit_position_probe(*map(np.vstack, zip(*training, strict=True)))
    explained = compute_mean_interval([probe.score(*sample) for sample in test])
    return actual, probe.predict(vectors), {"explained": explained}


def _compute_probe(contexts: Sequence[LessonContext]) -> EvidenceResult:
    pixels, results = contexts[0].pixels, list(map(_measure_probe, contexts))
    panels = [
        Scene.from_image(pixels, title="The image"),
        _paint_positions(pixels, results[0][0], results[0][0], "True positions"),
    ]
    for context, (actual, predicted, _) in zip(contexts, results, strict=True):
        panels.append(_paint_positions(pixels, actual, predicted, f"Guessed: {context.case_name}"))
    note = f"R² of a linear guess of x and y. {contexts[0].sample_note}"
    return EvidenceResult([Figure(panels)], [result[2] for result in results], note)


def _load_embedding(context: LessonContext) -> Floats:
    if (weights := context.channel.stages.extractor.require_weights()) is None:
        raise InputError("Only a transformer has a position embedding. Use the preset dinov2.")
    return load_network(weights).get_position_embedding(context.channel.backbone_side)


def _shade_similarities(similarities: Floats) -> Pixels:
    shades = similarities.clip(0, 1)[..., None]
    return (_LOW_COLOUR + shades * (_HIGH_COLOUR - _LOW_COLOUR)).astype(np.uint8)


def _compute_embedding(contexts: Sequence[LessonContext]) -> EvidenceResult:
    similarities = compute_position_similarities(_load_embedding(contexts[0]))
    side = round(len(similarities) ** 0.5)
    rows, columns = np.divmod(np.arange(side**2), side)
    distances = np.hypot(rows[:, None] - rows, columns[:, None] - columns)
    measurements = {
        name: compute_mean_interval(similarities.mean(axis=1, where=mask).tolist())
        for name, mask in {"near": distances == 1, "far": distances >= side / 2}.items()
    }
    panels = []
    for title, fraction in {"Top left": 0.2, "Centre": 0.5, "Bottom right": 0.8}.items():
        cell = int(fraction * side)
        shades = _shade_similarities(similarities[cell * side + cell].reshape(side, side))
        outline = Squares(cell + 0.5, cell + 0.5, 0.5, colour=HIGHLIGHT_COLOUR)
        panels.append(Scene(side, side, [Raster(shades, smooth=False), outline], title=title))
    note = f"Cosines between the {side**2} position vectors, 95% intervals."
    return EvidenceResult([Figure(panels)], [measurements], note)


def _create_probe_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    vectors, _ = _read_patches(contexts[-1], contexts[-1].item)
    lines = [
        r"\min_{W, b} \sum_n \lVert W v_n + b - (x_n, y_n) \rVert^2 + \lambda \lVert W \rVert^2",
        rf"D = {vectors.shape[1]}, \quad \lambda = {_PROBE_PENALTY}",
    ]
    return [Formula("The linear probe", lines, fit_position_probe, "v is one patch's vector.")]


def _create_embedding_formulas(contexts: Sequence[LessonContext]) -> list[Formula]:
    patch_count, dimension = _load_embedding(contexts[0]).shape
    lines = [
        r"z_n = E \, \mathrm{patch}_n + p_n, \quad s_{nm} = \cos(p_n - \bar p, \; p_m - \bar p)",
        rf"n = 1, \dots, {patch_count}, \quad p_n \in \mathbb{{R}}^{{{dimension}}}",
    ]
    return [Formula("The position embedding", lines, compute_position_similarities)]


def _estimate_probe_cost(context: LessonContext) -> Cost:
    items = [context.item, *context.test_items, *_select_probe_items(context)]
    return estimate_traces_cost(context, items)


POSITION_PROBE = EvidenceType(
    create_preview=create_image_preview,
    compute_result=_compute_probe,
    create_formulas=_create_probe_formulas,
    estimate_cost=_estimate_probe_cost,
    measures={"explained": Measure("Position explained", ".0%")},
    page="words",
    uses_encoder=False,
    max_case_count=2,
    default_test_count=6,
)
POSITION_EMBEDDING = EvidenceType(
    create_preview=create_image_preview,
    compute_result=_compute_embedding,
    create_formulas=_create_embedding_formulas,
    estimate_cost=lambda context: estimate_traces_cost(context, [context.item]),
    measures={"near": Measure("Next cell"), "far": Measure("Far cells")},
    page="words",
    uses_encoder=False,
)
