"""Class probabilities: the folds on which they are calibrated, and their values for a model."""

import numpy as np
from numpy.typing import NDArray

from vizbow.array_types import Floats, Ints
from vizbow.classifiers.calibration import FOLD_COUNT, compute_log_probabilities
from vizbow.data.duplicates import group_fingerprints
from vizbow.data.splits import create_folds
from vizbow.errors import InputError
from vizbow.pipeline.caches import Caches
from vizbow.pipeline.model import Model, check_can_classify
from vizbow.pipeline.training_set import TrainingSet

_TIE_MARGIN = 1e-7


def assign_calibration_folds(training: TrainingSet, caches: Caches) -> Ints | None:
    """Return each training image's fold, with near-duplicates in the same one.

    None means that there is nothing to calibrate: the images are multi-label, or all one picture.
    """
    if any(item.tags is not None for item in training.items):
        return None
    groups = group_fingerprints(training.items, use_disk=caches.disk_cache is not None)
    if (fold_count := min(FOLD_COUNT, len(set(groups.values())))) < 2:
        return None
    splits = create_folds(training.items, fold_count, training.seed, groups)
    folds = {item.fingerprint: fold for fold, split in enumerate(splits) for item in split.test}
    return np.array([folds[item.fingerprint] for item in training.items])


def check_calibrated(model: Model) -> None:
    """Raise InputError, with the cause, unless `model` has probabilities."""
    check_can_classify(model.classes)
    if model.classifier.temperature:
        return
    if model.scaling.is_legacy:
        raise InputError(
            "This model has format version 1, which stores no calibration of probabilities. "
            "Train it again, or use its scores."
        )
    raise InputError(
        "This model has no calibrated probabilities. Train it on images with one label each, and "
        "at least two distinct images of each class, or use its scores."
    )


def compute_probabilities(model: Model, scores: Floats) -> NDArray[np.float64]:
    """Convert (images, classes) `scores` to probabilities, whose argmax is the predicted class."""
    check_calibrated(model)
    predicted = model.select_classes(scores, np.ones(len(scores), int))
    logits = scores.astype(np.float64)
    # `select_classes` breaks a tie by class size, and argmax by index.
    ties = np.flatnonzero(logits.argmax(axis=1) != predicted)
    logits[ties, predicted[ties]] = logits[ties].max(axis=1) + _TIE_MARGIN
    return np.exp(compute_log_probabilities(logits, model.classifier.temperature), dtype=np.float64)
