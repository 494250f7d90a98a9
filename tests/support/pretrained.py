"""The presets and extractors that need no weights. tests/pretrained covers the others."""

from vizbow.features.registry import EXTRACTORS
from vizbow.recipe.presets import load_presets

OFFLINE_EXTRACTORS = [name for name, kind in EXTRACTORS.items() if "backbone" not in kind.settings]


def needs_weights(recipe):
    return any(channel.features not in OFFLINE_EXTRACTORS for channel in recipe.channels)


OFFLINE_PRESETS = [
    name for name, preset in load_presets().items() if not needs_weights(preset.recipe)
]
