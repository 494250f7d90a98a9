"""The collection, image and recipe that the visitor sees. They carry over between pages.

The session holds only short strings, which name objects in caches that all visitors share.
"""

from typing import Any

import streamlit as st

from vizbow.array_types import Pixels
from vizbow.data.class_selection import parse_class_list
from vizbow.data.collection import Collection, Item
from vizbow.data.splits import Split
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import Setup
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.training_set import TrainingSet
from vizbow.pipeline.working_image import WorkingImage
from vizbow.plots.escaping import escape_markdown
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import DEFAULT_PRESET, find_nearest_preset
from vizbow.recipe.schema import Channel, Recipe
from vizbow.ui.state import query_params
from vizbow.ui.state.collections import OpenCollection, open_collection_key
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.state.parameters import (
    CHANNEL,
    CLASSES,
    COLLECTION,
    EDITS,
    IMAGE,
    MAX_SEED,
    PRESENT,
    PRESET,
    RECIPE,
    SEED,
)

_DEFAULT_SAMPLE = "monuments/arcDeTriomphe.webp"
_MAX_DISPLAY_SIDE = 1024


def sync_with_url() -> None:
    """Take the view from the URL if that is new, and otherwise write the view to the URL."""
    if (query := query_params.read_external_query()) is None:
        query_params.write_url()
        return
    query_params.replace_values(query)
    try:
        get_recipe()
        if query.get(SEED.name, "0") != str(get_seed()):
            raise InputError(f"A seed is a whole number from 0 to {MAX_SEED}.")
        if IMAGE.name in query and get_item().name != query[IMAGE.name]:
            raise InputError("Its image is not in the collection.")
        get_collection()
    except InputError as error:
        query_params.replace_values({})
        cause = escape_markdown(str(error))
        st.warning(
            f"This link cannot be followed, so the defaults are shown: {cause}",
            icon=":material/link_off:",
        )


def get_seed() -> int:
    """Return the seed in the URL."""
    return SEED.get()


def is_presenting() -> bool:
    """Return whether presentation mode is on."""
    return PRESENT.get()


def get_collection_key() -> str:
    """Return the collection's name in links. See `open_collection_key`."""
    return COLLECTION.get()


def get_selected_classes() -> tuple[str, ...]:
    """Return the classes to which the collection is narrowed, or none if it is whole."""
    return parse_class_list(CLASSES.get())


def get_collection() -> Collection:
    """Return the selected collection."""
    return _open_current_collection().collection


def get_split() -> Split:
    """Return the split of the selected collection."""
    return _open_current_collection().split


def get_item() -> Item:
    """Return the current image."""
    items = _open_current_collection().items_by_name
    return items.get(IMAGE.get()) or items.get(_DEFAULT_SAMPLE) or get_collection().items[0]


def get_preset_name() -> str:
    """Return the preset that the recipe overrides."""
    return PRESET.get()


def get_recipe() -> Recipe:
    """Return the selected preset with the overrides in the URL."""
    return query_params.parse_recipe_text(get_preset_name(), RECIPE.get())


def set_recipe(recipe: Recipe, preset_name: str | None = None) -> None:
    """Store `recipe` as overrides of the current preset, or switch to `preset_name` first."""
    if preset_name is not None:
        PRESET.set(preset_name)
    RECIPE.set(query_params.format_recipe_text(get_preset_name(), recipe))


def adopt_recipe(recipe: Recipe) -> None:
    """Store a recipe from a file or a run, as overrides of the nearest preset."""
    preset_name = nearest[0] if (nearest := find_nearest_preset(recipe)) else None
    text = query_params.format_recipe_text(preset_name or DEFAULT_PRESET, recipe)
    update_parameters({PRESET: preset_name, RECIPE: text})


def get_channel_index() -> int:
    """Return the index of the selected channel in the recipe."""
    return CHANNEL.get(choices=range(len(get_recipe().channels)))


def get_channel() -> Channel:
    """Return the channel of the recipe that the pages draw."""
    return get_recipe().channels[get_channel_index()]


def update_settings(**settings: Any) -> None:
    """Override settings of the recipe or its current channel. Raise InputError if invalid."""
    channel_number = get_channel_index() + 1
    overrides = {f"{channel_number}.{name}": value for name, value in settings.items()}
    set_recipe(apply_overrides(get_recipe(), overrides))


def get_experiment() -> Experiment:
    """Return the current recipe on the current collection."""
    return _open_current_collection().get_experiment(get_recipe())


def get_setup() -> Setup:
    """Return the setup of the current experiment."""
    return get_experiment().setup


def get_training_set() -> TrainingSet:
    """Return the training set of the current experiment."""
    return get_experiment().training_set


def get_scaling() -> ImageScaling:
    """Return the image scaling of the current recipe and training set."""
    return get_training_set().get_scaling(get_recipe())


def get_working_image(item: Item | None = None) -> WorkingImage:
    """Return `item`, or the current image, at the working size of the current recipe."""
    return WorkingImage(item or get_item(), get_scaling())


def get_display_pixels(item: Item | None = None) -> Pixels:
    """Return the (height, width, 3) working image, reduced if a screen cannot show its size."""
    scaling = ImageScaling(min(get_scaling().max_side, _MAX_DISPLAY_SIDE))
    return WorkingImage(item or get_item(), scaling).pixels


def _open_current_collection() -> OpenCollection:
    key, classes = get_collection_key(), get_selected_classes()
    return open_collection_key(key, get_seed(), classes, edited=EDITS.get())
