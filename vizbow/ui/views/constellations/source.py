"""The images and the recipes behind the page. They never replace those of the other pages."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import cachetools
import streamlit as st

from vizbow.data.collection import Collection, Item, assign_single_class
from vizbow.data.downloads import DOWNLOADS, find_download
from vizbow.data.splits import split_collection
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import Setup
from vizbow.inspection.objects import ObjectCatalogue
from vizbow.inspection.posed_images import select_class_items
from vizbow.pipeline.encoder import Encoder
from vizbow.recipe.presets import get_preset
from vizbow.recipe.schema import Recipe
from vizbow.storage.builtin_models import load_builtin_model
from vizbow.ui.server.identity import get_workspace
from vizbow.ui.state import view
from vizbow.ui.state.collections import open_collection_key
from vizbow.ui.state.parameter import Assignments, update_parameters
from vizbow.ui.state.parameters import CLASS
from vizbow.ui.views.constellations.parameters import (
    CONSTELLATION,
    OBJECT,
    OVERLAY,
    SECTION,
    SOURCE,
)
from vizbow.ui.widgets.fitting import get_available_encoder, require_encoder

TEACHING_SET, COLLECTION_SOURCE = "objects", "collection"
SHIPPED_MODEL, CALTECH = "caltech", "caltech101"
_MODEL_NAMES = frozendict({TEACHING_SET: "drawings", SHIPPED_MODEL: "caltech"})
"""The sources whose objects come with the package. Their seed is 0."""
_CALTECH_CLASSES = "Faces_easy", "Motorbikes", "car_side", "grand_piano"
_CALTECH_TRAIN_PER_CLASS = 30
_PREFERRED_CLASSES = "face", "Faces_easy"
_load_shipped_model = cache(load_builtin_model)


@dataclass(frozen=True)
class ConstellationSource:
    """A collection to learn from, or a model that comes without its images."""

    name: str
    collection: Collection | None
    uses_samples: bool = False
    """Whether the samples stand in for a collection without the classes that pairs need."""

    @property
    def classes(self) -> tuple[str, ...]:
        return (self.collection or _load_shipped_model(self.name)).classes

    def get_label(self) -> str:
        """Return the selected class."""
        item_label = view.get_item().label if self.name == COLLECTION_SOURCE else None
        candidates = CLASS.get(), item_label, *_PREFERRED_CLASSES, self.classes[0]
        default = next(label for label in candidates if label in self.classes)
        return OBJECT.get(default=default, choices=self.classes)

    def get_unseen_items(self, label: str, max_count: int) -> list[Item]:
        """Return test images of the class `label`."""
        if self.collection is None:
            return []
        return select_class_items(self.get_experiment("objects").split.test, label, max_count)

    def get_recipe(self, setting: str) -> Recipe:
        """Return a recipe of one channel with `setting`, which is "objects" or "constellations".

        On the visitor's collection it is their own such channel, if they have one. Otherwise it
        is the preset of the same name.
        """
        visitor_recipe = _find_visitor_recipe(setting) if self.name == COLLECTION_SOURCE else None
        return visitor_recipe or get_preset(setting)

    def get_experiment(self, recipe: Recipe | str) -> Experiment:
        """Return the experiment of a recipe, or of `get_recipe` for a setting's name."""
        assert self.collection is not None
        setup = Setup(
            source=self.collection.source,
            recipe=self.get_recipe(recipe) if isinstance(recipe, str) else recipe,
            seed=_get_seed(self.name),
            train_per_class=_CALTECH_TRAIN_PER_CLASS if self.name == CALTECH else None,
        )
        return _create_experiment(setup, self.collection)

    def require_objects(self, items: Sequence[Item] = ()) -> ObjectCatalogue | None:
        """Return the learned objects, or show their job and return None."""
        # The owner's choice of this source is already the request to learn it.
        autostart = True if self.name == CALTECH and not get_workspace().is_visitor else None
        label = "Learn the objects"
        return self._load_objects(
            partial(require_encoder, slot="objects", items=items, label=label, autostart=autostart)
        )

    def get_available_objects(self) -> ObjectCatalogue | None:
        """Like `require_objects`, but show and start no job."""
        return self._load_objects(get_available_encoder)

    def _load_objects(
        self, get_encoder: Callable[[Experiment], Encoder | None]
    ) -> ObjectCatalogue | None:
        items = self.get_experiment("objects").split.train if self.collection else ()
        if self.name in _MODEL_NAMES:
            model = _load_shipped_model(_MODEL_NAMES[self.name])
            return ObjectCatalogue(model.encoders[0], model.classes, items)
        encoder = get_encoder(self.get_experiment("objects"))
        return ObjectCatalogue(encoder, self.classes, items) if encoder else None


def list_sources() -> dict[str, str]:
    """Map the values of `SOURCE` to their titles."""
    titles = {TEACHING_SET: "Drawings", SHIPPED_MODEL: "Ready-made"}
    if find_download(CALTECH):
        titles[CALTECH] = DOWNLOADS[CALTECH].title
    return titles | {COLLECTION_SOURCE: "Your collection"}


def resolve_source() -> ConstellationSource:
    """Open the selected source: by default the teaching set, unless the view asks for more."""
    uses_collection = _requests_pairs() or _find_visitor_recipe("objects")
    default = COLLECTION_SOURCE if uses_collection else TEACHING_SET
    name = SOURCE.get(default=default, choices=list_sources())
    if name == SHIPPED_MODEL:
        return ConstellationSource(name, None)
    if name == COLLECTION_SOURCE:
        if get_section() == "pair" and not view.get_collection().classes:
            samples = open_collection_key("samples", view.get_seed()).collection
            return ConstellationSource(name, samples, uses_samples=True)
        return ConstellationSource(name, assign_single_class(view.get_collection()))
    classes = _CALTECH_CLASSES if name == CALTECH else ()
    return ConstellationSource(name, open_collection_key(name, _get_seed(name), classes).collection)


def get_section() -> str:
    """Return the selected section, by default the pairs if the view requests them."""
    return SECTION.get(default="pair" if _requests_pairs() else "found")


def update_page(assignments: Assignments) -> None:
    """Assign parameters of the page, and keep the source and the section that are on view."""
    source, section = resolve_source().name, get_section()
    if not SOURCE.is_set:
        # Recording the default is no change of source, so its dependents keep their values.
        current_values = {
            parameter: parameter.get() for parameter in (OBJECT, CONSTELLATION) if parameter.is_set
        }
        update_parameters({SOURCE: source, **current_values})
    update_parameters({SECTION: section, **assignments})


def show_missing_images(subject: str) -> None:
    """Say that `subject` needs the photos of the shipped model."""
    title = DOWNLOADS[CALTECH].title
    action = (
        f"Choose {title} above"
        if find_download(CALTECH)
        else f"Download {title} on the Images page"
    )
    st.info(f"The ready-made models come without their photos, which {subject} needs. {action}.")


def _get_seed(name: str) -> int:
    return 0 if name in _MODEL_NAMES else view.get_seed()


def _requests_pairs() -> bool:
    """A link that names a pair, or a recipe that has pairs, is about the visitor's collection."""
    return bool(CONSTELLATION.is_set or OVERLAY.is_set or _find_visitor_recipe("constellations"))


def _find_visitor_recipe(setting: str) -> Recipe | None:
    recipe = view.get_recipe()
    channels = view.get_channel(), *recipe.channels
    channel = next((channel for channel in channels if getattr(channel, setting)), None)
    return recipe.model_copy(update={"channels": (channel,)}) if channel else None


@cachetools.cached(
    cachetools.LRUCache(16),
    key=lambda setup, collection: (setup, collection.digest),
    condition=threading.Condition(),
)
def _create_experiment(setup: Setup, collection: Collection) -> Experiment:
    split = split_collection(collection, setup.seed, setup.train_per_class)
    return Experiment(setup, collection, split)
