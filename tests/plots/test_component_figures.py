"""Every figure of the method, for every registered coder and extractor."""

import pytest

from tests.support.inspection import fit_small_model, get_test_item, get_training_set
from tests.support.pretrained import OFFLINE_EXTRACTORS
from vizbow.encoding.registry import CODERS
from vizbow.inspection import words
from vizbow.inspection.alpha_preview import AlphaPreview
from vizbow.inspection.attribution import attribute_scores
from vizbow.inspection.codes import compare_codes
from vizbow.inspection.contributions import crop_training_patches
from vizbow.inspection.encoding_formulas import create_histogram_formulas, create_word_formulas
from vizbow.inspection.features import FeatureView, count_angles
from vizbow.inspection.histograms import compare_histograms, get_bin_word, preview_histograms
from vizbow.inspection.neighbours import find_nearest_images, rank_classes
from vizbow.inspection.occurrences import find_occurrences
from vizbow.inspection.thumbnails import load_thumbnails
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plots import evidence, feature_view, keypoints, overview
from vizbow.plots.cells import create_level_scenes
from vizbow.plots.codes import create_code_scenes
from vizbow.plots.formulas import encoding as formulas
from vizbow.plots.histograms import create_comparison_panels
from vizbow.plots.words import create_occurrence_panels, create_word_scene
from vizbow.recipe.schema import Channel
from vizbow.ui.canvas.payload import pack_panels


@pytest.fixture(params=CODERS)
def model(request):
    return fit_small_model("spm", coding=request.param, words=8)


def test_word_figures_use_the_current_coder(model):
    (trace,), coder = model.trace_image(get_test_item()), model.encoders[0].coder
    occurrences = find_occurrences(trace.encoder, get_training_set())
    index, word = words.select_typical_feature(trace), words.find_dominant_word(trace)
    comparison = compare_codes(trace, index, 1, 0.3, occurrences)
    overlays = None, words.render_word_map(trace), words.render_word_mosaic(trace, occurrences)
    panels = [create_word_scene(trace, overlay, word, index) for overlay in overlays]
    panels += create_code_scenes(comparison) + create_occurrence_panels(
        occurrences, word, model.classes
    )
    assert pack_panels(panels, {})
    assert words.find_strongest_words(trace)[index] == word
    assert comparison.hard.weights.tolist() == [1, 0, 0, 0, 0, 0, 0]
    word_formulas = create_word_formulas(trace, index)
    assert word_formulas[0] == coder.create_coding_formula(trace.vectors[index])
    assert len({formula.title for formula in word_formulas}) == len(word_formulas) >= 2


def test_histogram_figures_use_the_current_pooling(model):
    (encoder,), training = model.encoders, get_training_set()
    items = dict(zip("abc", training.items, strict=False))
    traces = {role: model.trace_image(item)[0] for role, item in items.items()}
    word = words.find_dominant_word(traces["a"])
    preview = AlphaPreview(encoder, training, model.recipe, 0, lambda _: True).create_encoder(0.7)
    for rows in (compare_histograms(traces, word), preview_histograms(items, word, preview)):
        panels = create_comparison_panels(rows, model.classes, word)
        assert pack_panels(panels + create_level_scenes(rows[0].trace), {})
        assert rows[0].distance == pytest.approx(0, abs=1e-4)
        assert 1e-3 < rows[1].distance <= 2
        assert sum(section.bar_count for section in panels[1].sections) == len(panels[1].values)
        assert get_bin_word(rows[0].trace.encoder, panels[1].selected_index) == word
    expected = encoder.coder.create_formulas(traces["a"].vectors, 0, word)[-1]
    assert expected in create_histogram_formulas(list(traces.values()), word)


def test_prediction_figures_show_the_attribution(model):
    item, training, classes = get_test_item(), get_training_set(), model.classes
    (trace,) = traces = model.trace_image(item)
    scores = model.score_traces(traces)
    order, nearest = rank_classes(scores), find_nearest_images(model, training, item, 3)
    attribution = attribute_scores(model, item, order[:2])
    contribution, names = attribution.contributions[0], [classes[index] for index in order[:2]]
    neighbours = [neighbour for neighbour, _ in nearest]
    thumbnails = load_thumbnails(neighbours)
    panels = [
        *evidence.create_attribution_scenes(trace.pixels, attribution, names, classes),
        evidence.create_contribution_scene(trace.pixels, contribution, "Word"),
        evidence.create_score_chart(scores, classes, order),
        *evidence.create_neighbour_scenes(nearest, thumbnails),
        overview.create_histogram_sketch(trace.histogram, "accent"),
        overview.create_neighbours_sketch(neighbours, thumbnails, classes),
        overview.create_scores_sketch(scores, classes),
    ]
    assert pack_panels(panels, {})
    assert panels[0].title == f"For {evidence.create_score_table(scores, classes).rows[0][0]}"
    assert len(contribution.poses) > 0
    assert len(crop_training_patches(model, training, contribution, 4)) == 4


@pytest.mark.parametrize("extractor_name", OFFLINE_EXTRACTORS)
@pytest.mark.parametrize("angle", [0, 1])
def test_feature_figures_cover_every_extractor(extractor_name, angle):
    image = WorkingImage(get_test_item(), ImageScaling(128))
    view = FeatureView(image, Channel(features=extractor_name).stages)
    scale, rotated = view.select_legible_scale(), view.rotate(angle)
    indices = view.get_indices(scale)
    index = int(indices[0])
    description = rotated.describe_patch(index)
    scene = feature_view.create_feature_scene(rotated, scale, index)
    bars = feature_view.create_descriptor_bars(view, index)
    panels = [
        keypoints.create_rose_scene(count_angles(view.features, indices)),
        keypoints.create_orientation_bars(description),
        *keypoints.create_patch_panels(description, view.rotate(0).describe_patch(index)),
        *feature_view.create_opponent_panels(view.describe_opponent_channels(index)),
    ]
    assert pack_panels([scene, bars, *panels], {})
    assert len(scene.targets.x) == len(indices)
    assert sum(section.bar_count for section in bars.sections) == len(bars.values)
    assert len(formulas.create_keypoint_formulas(description)) == 2
