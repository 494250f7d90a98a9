"""Notes on what a model could not learn or classify."""

from collections.abc import Sequence

from vizbow.data.collection import Item
from vizbow.pipeline.model import Model

_MAX_LISTED_NAMES = 3


def list_model_notes(model: Model, training_items: Sequence[Item]) -> list[str]:
    """Return notes on missing words, unstable classes and featureless `training_items`."""
    notes = []
    for number, encoder in enumerate(model.encoders, 1):
        if encoder.word_count < encoder.channel.words:
            location = f" in channel {number}" if len(model.encoders) > 1 else ""
            notes.append(
                f"Fewer words were learned than requested{location}: {encoder.word_count:,} of "
                f"{encoder.channel.words:,}. The images have too few distinct features for more."
            )
    notes += list_stability_notes(model)
    if names := [training_items[index].name for index in model.featureless_indices]:
        notes.append(f"Left out of training, with no features: {summarize_images(names)}.")
    return notes


def list_stability_notes(model: Model) -> list[str]:
    """Return a note that names the classes without a stable arrangement, if there are any."""
    models = [encoder.objects.model for encoder in model.encoders if encoder.objects is not None]
    names = [
        f"{name} ({max(object_model.stabilities[index] for object_model in models):.0%})"
        for index, name in enumerate(model.classes)
        if models and not any(object_model.is_stable[index] for object_model in models)
    ]
    if not names:
        return []
    return [
        f"No stable arrangement, so never detected as an object: {', '.join(names)}. The "
        "percentage is that of the class's distinct training images in which cross-validation "
        "finds one."
    ]


def summarize_images(names: Sequence[str]) -> str:
    """Return a count with the first few `names`, such as "2 images (a.png, b.png)"."""
    listed = ", ".join(names[:_MAX_LISTED_NAMES])
    if len(names) > _MAX_LISTED_NAMES:
        listed += f" and {len(names) - _MAX_LISTED_NAMES:,} more"
    return f"{len(names):,} image{'s' * (len(names) > 1)} ({listed})"
