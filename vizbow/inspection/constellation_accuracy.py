"""The cached accuracy curve of an experiment's constellations."""

from functools import partial

from vizbow.evaluation.constellation_curve import AccuracyCurve, compute_accuracy_curve
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.sweep import create_validation_splits
from vizbow.pipeline.caches import DEFAULT_CACHES, Caches
from vizbow.pipeline.keys import compute_images_key, get_method_version
from vizbow.runtime.cache import compute_cache_key


def load_accuracy_curve(experiment: Experiment, caches: Caches = DEFAULT_CACHES) -> AccuracyCurve:
    """Return `compute_accuracy_curve` on the validation splits, from `caches` if possible."""
    setup, validation = experiment.setup, experiment.split.val

    def compute_curve() -> AccuracyCurve:
        splits, classes = create_validation_splits(experiment), experiment.collection.classes
        return compute_accuracy_curve(splits, classes, setup.recipe, setup.seed)

    validation_key = compute_images_key(validation), [item.label for item in validation]
    key = compute_cache_key("accuracy curve", experiment.key, validation_key, get_method_version())
    return caches.model_cache.get_or_compute(
        key, partial(caches.load_or_compute, key, compute_curve)
    )
