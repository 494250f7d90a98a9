"""Settings that have no effect under a recipe, derived from what its components declare."""

from collections.abc import Iterable

from vizbow.classifiers.registry import CLASSIFIERS
from vizbow.components import Component, Registry
from vizbow.encoding.base import Coder
from vizbow.encoding.registry import CODERS
from vizbow.encoding.saliency import Saliency
from vizbow.encoding.weighting import Weighting
from vizbow.features.registry import EXTRACTORS
from vizbow.recipe.overrides import parse_key
from vizbow.recipe.schema import (
    Channel,
    Recipe,
    format_choices,
    list_constellation_components,
)

_BIN_MODIFIERS = ("constellation_weight", "constellation_contrast")


def find_inactive_settings(recipe: Recipe, channel_index: int = 0) -> dict[str, str]:
    """Map each setting that has no effect on a channel to the change that would activate it."""
    channel = recipe.channels[channel_index]
    stages, classifier = channel.stages, recipe.create_classifier()
    remedies = {
        **_find_unread_settings(EXTRACTORS, stages.extractor),
        **_find_unread_settings(CODERS, stages.coder),
        **_find_unread_settings(CLASSIFIERS, classifier),
        **stages.coordinate_coding.find_inactive_settings(),
        **_find_inactive_constellation_settings(channel),
        **_find_inactive_object_settings(channel),
    }
    if stages.extractor.is_global:
        remedies["words"] = "backbone_output=patches"
    if not stages.pyramids:
        remedies["levels"] = "pyramids=x,y"
    if len(recipe.channels) == 1:
        remedies |= dict.fromkeys(("weight", "learn_weights"), "a second channel")
        # With one channel no weights are learned, whatever `learn_weights` is.
        unweighted = recipe.model_copy(update={"learn_weights": False}).create_classifier()
        for name in unweighted.find_inactive_settings():
            remedies[name] = "another classifier"
    return remedies


def list_ineffective_overrides(recipe: Recipe, keys: Iterable[str]) -> list[str]:
    """Return a message for each override key that affects none of its channels.

    `recipe` is the result of the overrides.
    """
    messages = []
    for key in keys:
        name, channel_indices = parse_key(key, len(recipe.channels))
        remedies = [find_inactive_settings(recipe, index).get(name) for index in channel_indices]
        if all(remedies):
            messages.append(f"{name} has no effect in this recipe. It applies with {remedies[0]}.")
    return messages


def _find_unread_settings[Kind: Component](
    registry: Registry[Kind], component: Kind
) -> dict[str, str]:
    """Find the settings that only other entries of `registry` read, and the inactive own ones."""
    readers: dict[str, list[str]] = {}
    for name, component_class in registry.items():
        for setting in _list_read_settings(component_class()):
            readers.setdefault(setting, []).append(name)
    read_settings = _list_read_settings(component)
    return {
        setting: format_choices(registry.setting, names)
        for setting, names in readers.items()
        if setting not in read_settings
    } | component.find_inactive_settings()


def _list_read_settings(component: Component) -> set[str]:
    """A coder's pooling also decides whether saliency and weighting apply."""
    settings = set(component.settings)
    if isinstance(component, Coder):
        settings.update(Saliency.settings if component.pooling.accepts_saliency else ())
        settings.update(() if component.pooling.is_normalised else Weighting.settings)
    return settings


def _find_inactive_constellation_settings(channel: Channel) -> dict[str, str]:
    if channel.constellations:
        return {}
    requirements = [
        format_choices(setting, names)
        for setting, names in list_constellation_components().items()
        if getattr(channel, setting) not in names
    ]
    dependents = [*channel.stages.constellation_learner.settings[1:], "geometry"]
    if channel.objects:
        requirements.append("objects=0")
    else:
        dependents += _BIN_MODIFIERS
    remedies = dict.fromkeys(dependents, ", and ".join([*requirements, "constellations=100"]))
    if requirements:
        remedies["constellations"] = ", and ".join(requirements)
    return remedies


def _find_inactive_object_settings(channel: Channel) -> dict[str, str]:
    if channel.objects:
        return {}
    requirements = channel.list_object_requirements()
    dependents = channel.stages.object_learner.settings[1:]
    remedies = dict.fromkeys(dependents, ", and ".join([*requirements, "objects=2"]))
    if requirements:
        remedies["objects"] = ", and ".join(requirements)
    return remedies
