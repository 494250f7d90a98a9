"""Every claim of the built-in lessons is computed, and each one also on a teaching set."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.lessons import ALL_STEPS, STEPS, compute_step_result, list_failures, load_context
from vizbow.data.collection import Item
from vizbow.errors import InputError
from vizbow.inspection.words import find_strongest_words
from vizbow.lessons.evidence.kernels import compute_bin_contributions
from vizbow.lessons.evidence.registry import EVIDENCE_TYPES
from vizbow.lessons.tables import tabulate_measurements
from vizbow.metrics.chi2 import compute_chi2_distances
from vizbow.metrics.pairwise import compute_cosine_similarities
from vizbow.recipe.overrides import apply_overrides
from vizbow.ui.canvas.payload import pack_panels

pytestmark = pytest.mark.xdist_group("lessons")

PHOTO_STEP_NAMES = [name for name, step in STEPS.items() if step.collection == "samples"]
FIRST_STEPS = {step.evidence: step for step in reversed(STEPS.values())}
CODER_EVIDENCE_NAMES = [
    name for name in FIRST_STEPS if EVIDENCE_TYPES[name].page not in ("constellations", "search")
]


def test_lessons_are_in_numeric_order_and_use_every_evidence_type():
    assert list(dict.fromkeys(int(name.split("-")[0]) for name in STEPS)) == list(range(1, 14))
    assert {step.evidence for step in ALL_STEPS.values()} == set(EVIDENCE_TYPES)


@pytest.mark.parametrize("name", STEPS)
def test_step_runs_inline_satisfies_its_checks_and_has_figures_and_formulas(name):
    step = STEPS[name]
    assert list_failures(step) == []
    contexts, result = step.create_case_contexts(load_context(step)), compute_step_result(step)
    for figure in (step.evidence_type.create_preview(contexts[0]), result.figures[-1]):
        assert figure.panels
        assert b"NaN" not in pack_panels(figure.panels, {}).partition(b"}]}")[0]
    formulas = list(step.evidence_type.create_formulas(contexts))
    assert formulas
    assert all(formula.lines for formula in formulas)


@pytest.mark.parametrize("name", PHOTO_STEP_NAMES)
def test_claim_about_photos_also_holds_on_a_teaching_set(name):
    # A bag of words separates the classes of `angle`. On `colour`, its accuracy is pure noise.
    collection = "colour" if name.startswith("9") else "angle"
    step = STEPS[name].model_copy(update={"collection": collection, "image": ""})
    assert list_failures(step) == []


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("2-bag.1", {"pyramids": "x,y:1,2"}),
        ("2-bag.2", {"coded": "x,y"}),
        ("4-pyramid.1", {"levels": "1,2"}),
        ("5-coordinates.1", {"alpha": 0}),
        ("6-orientation.1", {"rotation_normalised": False}),
        ("7-colour.1", {"features": "opponent-sift"}),
    ],
)
def test_claim_fails_without_its_cause(name, overrides):
    context = load_context(STEPS[name])
    recipe = apply_overrides(context.recipe, overrides)
    assert list_failures(STEPS[name], replace(context, recipe=recipe))


def test_last_kmeans_frame_shows_the_encoders_words():
    step = STEPS["1-words.1"]
    result = compute_step_result(step)
    assert len(result.figures) == result.measurements[0]["rounds"] + 1
    colours = list(map(bytes, result.figures[-1].panels[1].layers[1].colour))
    words = find_strongest_words(load_context(step).trace)[: len(colours)].tolist()
    assert len(set(zip(words, colours, strict=True))) == len(set(words)) == len(set(colours)) > 2


def test_bin_contributions_match_the_classifiers_distances():
    a, b = np.random.default_rng(0).random((2, 1, 30), np.float32)
    contributions = compute_bin_contributions(a[0], b[0])
    partial_chi2 = compute_chi2_distances(a[:, :9].copy(), b[:, :9].copy())
    expected = partial_chi2 / compute_chi2_distances(a, b)
    assert contributions["chi"][:9].sum() == pytest.approx(expected.item(), rel=1e-3)
    partial_linear = ((a / np.linalg.norm(a) - b / np.linalg.norm(b))[0, :9] ** 2).sum()
    expected = partial_linear / (2 - 2 * compute_cosine_similarities(a, b))
    assert contributions["linear"][:9].sum() == pytest.approx(expected.item(), rel=1e-3)


def test_table_has_a_row_per_case_and_only_the_first_and_the_checked_measures():
    step = STEPS["4-pyramid.3"]
    table = tabulate_measurements(step, compute_step_result(step))
    assert list(table.columns) == ["Case", "Accuracy", "Gain over A", "Bins"]
    assert [row[0] for row in table.rows] == ["A · Bag", "B · Two levels", "C · Four levels"]
    assert [str(row[3]) for row in table.rows] == ["150", "750", "4,500"]
    assert table.rows[0][2] is None


@pytest.mark.parametrize("coding", ["vlad", "llc"])
@pytest.mark.parametrize("evidence", CODER_EVIDENCE_NAMES)
def test_evidence_supports_other_coders(evidence, coding):
    step = FIRST_STEPS[evidence]
    settings = f"words=8 max_side=96 coding={coding}"
    case = step.cases[0].model_copy(update={"settings": ""})
    step = step.model_copy(
        update={"collection": "samples", "settings": settings, "cases": (case,), "tested": 2}
    )
    if (evidence, coding) == ("kernels", "vlad"):
        with pytest.raises(InputError, match=f"non-negative bins, and coding={coding}"):
            compute_step_result(step)
        return
    assert pack_panels(compute_step_result(step).figures[-1].panels, {})
    assert list(step.evidence_type.create_formulas(step.create_case_contexts(load_context(step))))


@pytest.mark.parametrize("size", [(1, 1), (39, 3620), (120, 120)])
@pytest.mark.parametrize("evidence", FIRST_STEPS)
def test_blank_image_gives_a_figure_or_an_input_error(evidence, size):
    step = FIRST_STEPS[evidence].model_copy(update={"tested": 2})
    context, evidence_type = load_context(step), step.evidence_type
    blank_item = Item.from_pixels(np.zeros(size, np.uint8), "blank", context.item.label)
    contexts = step.create_case_contexts(replace(context, item=blank_item))
    for create_figure in (
        lambda: evidence_type.create_preview(contexts[0]),
        lambda: evidence_type.compute_result(contexts).figures[0],
    ):
        try:
            assert pack_panels(create_figure().panels, {})
        except InputError as error:
            assert str(error).startswith("blank is too small or too plain")
