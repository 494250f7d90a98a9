"""The collections that a link can name: built-in, downloaded, uploaded or saved, never a path."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cachetools

from vizbow.data.class_selection import join_source
from vizbow.data.collection import Collection, Item, assign_single_class
from vizbow.data.downloads import DOWNLOADS, find_download
from vizbow.data.loader import BUILT_IN_DESCRIPTIONS, open_collection
from vizbow.data.splits import Split, split_collection
from vizbow.errors import InputError
from vizbow.evaluation.experiment import Experiment
from vizbow.evaluation.run import Setup
from vizbow.recipe.schema import Recipe
from vizbow.storage.collection_names import SAVED_PREFIX
from vizbow.storage.uploads import UPLOAD_PREFIX
from vizbow.storage.workspace import Workspace
from vizbow.ui.server.identity import get_workspace

# The owner's files may change on disk, so a collection expires: the smaller it is, the sooner.
_FILES_PER_LIFETIME_SECOND = 300
_MAX_LIFETIME_SECONDS = 30
_MAX_CACHED_EXPERIMENTS = 16


@dataclass(frozen=True)
class OpenCollection:
    """A collection, with the derived data that every script run would otherwise recompute."""

    collection: Collection
    seed: int

    @cached_property
    def split(self) -> Split:
        return split_collection(self.collection, self.seed)

    @cached_property
    def items_by_name(self) -> dict[str, Item]:
        return {item.name: item for item in self.collection.items}

    @cached_property
    def get_experiment(self) -> Callable[[Recipe], Experiment]:
        """Maps a recipe to its experiment on this collection, and caches recent ones."""
        collection, split, seed = self.collection, self.split, self.seed

        @lru_cache(_MAX_CACHED_EXPERIMENTS)
        def create_experiment(recipe: Recipe) -> Experiment:
            setup = Setup(source=collection.source, recipe=recipe, seed=seed, fold=0)
            if recipe.has_objects and not collection.classes:
                labelled = assign_single_class(collection)
                return Experiment(setup, labelled, split_collection(labelled, seed))
            return Experiment(setup, collection, split)

        return create_experiment


def list_collection_titles() -> dict[str, str]:
    """Map the key of each collection that this visitor can open to a unique title."""
    workspace = get_workspace()
    saved_sources = workspace.get_saved_sources()
    unsaved_uploads = [key for key in workspace.list_uploads() if key not in saved_sources.values()]
    titles = (
        {name: name for name in BUILT_IN_DESCRIPTIONS}
        | {name: DOWNLOADS[name].title for name in DOWNLOADS if find_download(name)}
        | {SAVED_PREFIX + name: name for name in saved_sources}
        | {key: workspace.get_upload_name(key) for key in unsaved_uploads}
    )
    # A menu identifies its options by title, and a user's directory may be named "samples".
    keys_by_title: dict[str, str] = {}
    for key, title in titles.items():
        while keys_by_title.setdefault(title, key) != key:
            title += " (yours)"
    return {key: title for title, key in keys_by_title.items()}


def resolve_collection_key(key: str) -> str:
    """Return the current key of the collection that an older link calls `key`."""
    if key.startswith(SAVED_PREFIX):
        return SAVED_PREFIX + get_workspace().names.resolve_alias(key.removeprefix(SAVED_PREFIX))
    if key.startswith(UPLOAD_PREFIX) and (name := get_workspace().names.find_name(key)):
        return SAVED_PREFIX + name
    return key


def open_collection_key(
    key: str, seed: int, classes: Sequence[str] = (), *, edited: bool = True
) -> OpenCollection:
    """Open the collection that a link names. Raise InputError for a path or an unknown key.

    With `edited`, the visitor's edits apply. Only unedited public sets are shared by visitors.
    """
    source, workspace = _resolve_key(key)
    if edited and (edited_source := get_workspace().resolve_edits(source)) != source:
        source, workspace = edited_source, get_workspace()
    return _open_source(workspace, join_source(source, classes), seed)


def has_edits(key: str) -> bool:
    """Return whether the visitor has edited the collection that a link names."""
    source = _resolve_key(key)[0]
    return get_workspace().resolve_edits(source) != source


def _resolve_key(key: str) -> tuple[str, Workspace | None]:
    """Return the source of `key`, and the workspace that holds it, or None for a public set."""
    if key in BUILT_IN_DESCRIPTIONS:
        return f"built-in:{key}", None
    if key in DOWNLOADS:
        if directory := find_download(key):
            return str(directory), None
        raise InputError(f"{DOWNLOADS[key].title} is not here yet. Download it on the Images page.")
    if key.startswith((SAVED_PREFIX, UPLOAD_PREFIX)):
        return key, get_workspace()
    raise InputError(f'There is no collection "{key}". A link cannot open a directory by its path.')


def invalidate_collections() -> None:
    """Clear the cache, after a collection or its files were deleted or renamed."""
    _open_source.cache_clear()


def _compute_expiry(
    key: tuple[Workspace | None, str, int], entry: OpenCollection, now: float
) -> float:
    workspace = key[0]
    if workspace is None or workspace.is_visitor:
        return now + _MAX_LIFETIME_SECONDS
    lifetime = 1 + len(entry.collection.items) / _FILES_PER_LIFETIME_SECOND
    return now + min(lifetime, _MAX_LIFETIME_SECONDS)


@cachetools.cached(cachetools.TLRUCache(48, _compute_expiry), condition=threading.Condition())
def _open_source(workspace: Workspace | None, source: str, seed: int) -> OpenCollection:
    opener = workspace.open_collection if workspace else open_collection
    return OpenCollection(opener(source, seed), seed)
