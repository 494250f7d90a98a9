import numpy as np

from tests.support.inspection import fit_small_model, get_test_item
from vizbow.evaluation.experiment import prepare_experiment
from vizbow.evaluation.run import Setup
from vizbow.inspection.attribution import attribute_scores
from vizbow.inspection.constellations import ConstellationCatalogue
from vizbow.inspection.contributions import crop_training_patches
from vizbow.inspection.neighbours import rank_classes
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset


def attribute_top_classes(model, item):
    return attribute_scores(
        model, item, rank_classes(model.score_traces(model.trace_image(item)))[:2]
    )


def test_contributions_are_the_extremes_of_the_margin():
    attribution = attribute_top_classes(fit_small_model("spm", words=24), get_test_item())
    margins = attribution.words[0][0] - attribution.words[0][1]
    order = np.argsort(margins).tolist()
    expected = [word for word in order[:-5:-1] if margins[word] > 0]
    expected += [word for word in order[:4] if margins[word] < 0]
    assert [contribution.index for contribution in attribution.contributions] == expected
    assert attribution.contributions[0].amount == margins.max() > 0


def test_constellation_contribution_leads_to_instances_of_its_class():
    recipe = apply_overrides(get_preset("constellations"), {"words": 150})
    experiment = prepare_experiment(Setup(source="arrangement", recipe=recipe, train_per_class=12))
    model, training, item = experiment.fit(), experiment.training_set, experiment.split.test[0]
    contributions = attribute_top_classes(model, item).contributions
    contribution = next(c for c in contributions if c.kind == "constellation" and c.amount > 0)
    catalogue = ConstellationCatalogue(model.encoders[0], training)
    constellations, index = catalogue.constellations, contribution.index
    assert contribution.poses.shape[1:] == (constellations.count_parts(index), 4)
    items = [instance.item for instance in catalogue.find_instances(index)]
    assert (
        {item.label for item in items}
        == {model.classes[constellations.classes[index]]}
        == {item.label}
    )
    assert [item for item, _ in crop_training_patches(model, training, contribution, 3)] == items[
        :3
    ]
