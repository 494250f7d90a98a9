"""Small fitted encoders, models and catalogues for tests of inspection and of its plots."""

from tests.support.training import create_small_recipe, load_small_split
from vizbow.inspection.constellations import ConstellationCatalogue
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.fitting import fit_model
from vizbow.pipeline.trace import trace_image
from vizbow.pipeline.training_set import TrainingSet


def get_training_set():
    return load_small_split(train_per_class=2)[0]


def get_test_item():
    return load_small_split(train_per_class=2)[1][0]


def fit_small_model(preset_name, **overrides):
    return fit_model(get_training_set(), create_small_recipe(preset_name, **overrides))


def trace_training_image(preset_name="bow", **overrides):
    """Return the trace of the first training image."""
    training = get_training_set()
    encoder = fit_encoder(training, create_small_recipe(preset_name, **overrides))
    return trace_image(encoder, training.items[0], memoise=True)


def create_catalogue(preset_name="constellations", classes=("fish", "monuments"), **overrides):
    items = [item for item in load_small_split(train_per_class=8)[0].items if item.label in classes]
    training = TrainingSet(items, classes)
    overrides = {"words": 24, "max_side": 160, "constellations": 20} | overrides
    encoder = fit_encoder(training, create_small_recipe(preset_name, **overrides))
    return ConstellationCatalogue(encoder, training)
