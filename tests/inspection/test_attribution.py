import numpy as np
import pytest

from tests.support.inspection import fit_small_model, get_test_item
from vizbow.classifiers.registry import CLASSIFIERS
from vizbow.data.collection import Item
from vizbow.data.synthetic.datasets import get_discriminative_discs
from vizbow.encoding.registry import CODERS
from vizbow.evaluation.experiment import prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.features.base import Features
from vizbow.inspection.attribution import attribute_scores, rasterise_attributions
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset


def assert_additive(model):
    item = get_test_item()
    scores = model.score_traces(model.trace_image(item))
    attribution = attribute_scores(model, item, [0, 1, 2])
    expected = pytest.approx(scores[:3] - scores.mean(), abs=2e-3)
    assert attribution.scores == pytest.approx(scores[:3])
    assert sum(amounts.sum(axis=1) for amounts in attribution.features) == expected
    assert sum(amounts.sum(axis=1) for amounts in attribution.words) == expected
    assert attribution.maps.sum(axis=(1, 2)) == expected


@pytest.mark.parametrize("coding", CODERS)
def test_attributions_sum_to_the_score_for_every_coder(coding):
    assert_additive(fit_small_model("spm", coding=coding, words=8))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_attributions_sum_to_the_score_for_every_classifier(classifier):
    assert_additive(fit_small_model("constellations", classifier=classifier, constellations=20))


def test_attributions_sum_to_the_score_over_several_channels():
    assert_additive(fit_small_model("best", words=4))


def test_featureless_image_has_no_contributions():
    item = Item.from_pixels(np.zeros((1, 1), np.uint8))
    for model in (fit_small_model("scc"), fit_small_model("constellations", constellations=20)):
        attribution = attribute_scores(model, item, [0, 1])
        assert (attribution.contributions, attribution.maps.any()) == ((), False)


def test_rasterising_keeps_the_sum_and_the_positions():
    x, y, radius = np.array([[300, 1], [50, 199], [10, 60]], np.float32)
    features = Features(np.zeros((2, 0), np.float32), x, y, radius, 400, 200)
    values = rasterise_attributions(features, np.array([2, -1], np.float32))
    assert values.sum() == pytest.approx(1, abs=1e-4)
    assert np.unravel_index(values.argmax(), values.shape) == (16, 96)
    assert np.unravel_index(values.argmin(), values.shape) == (63, 0)


def test_mirror_image_attributions_return_to_their_own_side():
    model = fit_small_model("bow", max_side=128, mirror=True, classifier="ridge", coding="hard")
    pixels = get_test_item().read(128)[:, :48]
    item = Item.from_pixels(np.hstack([pixels, np.full((len(pixels), 64, 3), 128, np.uint8)]))
    features, amounts = (
        model.trace_image(item)[0].features,
        attribute_scores(model, item, [0]).features[0][0],
    )
    is_flat = ~features.descriptors.any(axis=1) & (features.radius == 16)
    # Flat patches have equal codes, so unequal amounts could only come from the other side.
    assert is_flat.sum() > 5
    assert np.ptp(amounts[is_flat]) < 1e-6 < np.ptp(amounts)


# With position coded, a blank patch means "no object here", which is evidence too.
@pytest.mark.parametrize(
    ("source", "preset_name", "min_ratio"),
    [("position", "scc", 1.7), ("arrangement", "constellations", 3)],
)
def test_margin_lies_on_the_deciding_objects(source, preset_name, min_ratio):
    recipe = apply_overrides(get_preset(preset_name), {"words": 200})
    experiment = prepare_experiment(Setup(source=source, recipe=recipe, train_per_class=20))
    model, inside, outside = experiment.fit(), [], []
    for item in experiment.split.test[:6]:
        true_class = model.classes.index(item.label)
        maps = attribute_scores(
            model, item, [true_class, (true_class + 1) % len(model.classes)]
        ).maps
        y, x = (np.indices(maps[0].shape) + 0.5) * max(item.size) / max(maps[0].shape)
        # The smallest patches cover an object from 16 pixels away.
        discs = get_discriminative_discs(item)
        mask = np.any([np.hypot(x - disc.x, y - disc.y) < disc.radius + 16 for disc in discs], 0)
        inside.append((maps[0] - maps[1])[mask].mean())
        outside.append(np.abs(maps[0] - maps[1])[~mask].mean())
    assert np.mean(inside) > min_ratio * np.mean(outside)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize(
    ("source", "preset_name"), [("position", "scc"), ("arrangement", "constellations")]
)
def test_bins_lie_on_the_deciding_objects(source, preset_name, classifier):
    recipe = apply_overrides(get_preset(preset_name), {"words": 200, "classifier": classifier})
    experiment = prepare_experiment(Setup(source=source, recipe=recipe, train_per_class=20))
    model, inside, outside = experiment.fit(), [], []
    for item in experiment.split.test[:12]:
        class_indices = np.roll(range(len(model.classes)), -model.classes.index(item.label))
        traces = model.trace_image(item)
        features, kernels = traces[0].features, model.create_kernels(traces)
        attribution = attribute_scores(model, item, class_indices)
        baselines = [[model.classifier.attribute_score(kernels, c).baseline] for c in class_indices]
        amounts = attribution.features[0] - np.array(baselines) / len(features)
        margins = amounts[0] - amounts[1:].mean(axis=0)
        mask = np.zeros(len(features), bool)
        for x, y, radius in get_discriminative_discs(item):
            mask |= np.hypot(features.x - x, features.y - y) < radius + features.radius / 2
        inside += margins[mask].tolist()
        outside += margins[~mask].tolist()
    assert sum(inside) > abs(sum(outside))
    assert np.mean(inside) > 3 * abs(sum(outside)) / max(len(outside), 1)
