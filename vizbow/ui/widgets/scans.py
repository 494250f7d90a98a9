"""Passes over training images, within the memory budget that all visitors share."""

from vizbow.array_types import Pixels
from vizbow.components import Cost
from vizbow.data.collection import Item
from vizbow.inspection.contributions import (
    WordContribution,
    crop_training_patches,
    estimate_patch_bytes,
)
from vizbow.inspection.occurrences import Occurrences, estimate_occurrence_bytes, find_occurrences
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.model import Model
from vizbow.pipeline.training_set import TrainingSet
from vizbow.ui.widgets.fitting import reserve_if_large


def scan_occurrences(encoder: Encoder, training: TrainingSet) -> Occurrences:
    """Run `find_occurrences` once its memory is reserved."""
    with reserve_if_large(Cost(0, estimate_occurrence_bytes(encoder, training)), can_grow=True):
        return find_occurrences(encoder, training)


def scan_training_patches(
    model: Model, training: TrainingSet, contribution: WordContribution, count: int
) -> list[tuple[Item, Pixels]]:
    """Run `crop_training_patches` once its memory is reserved."""
    with reserve_if_large(
        Cost(0, estimate_patch_bytes(model, training, contribution)), can_grow=True
    ):
        return crop_training_patches(model, training, contribution, count)
