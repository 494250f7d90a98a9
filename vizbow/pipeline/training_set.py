"""The data from which a recipe is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from vizbow.array_types import Ints
from vizbow.constellations.objects.learner import OBJECT_MAX_SIDE
from vizbow.data.collection import Item, create_label_matrix
from vizbow.errors import InputError
from vizbow.pipeline.keys import compute_images_key
from vizbow.pipeline.scaling import ImageScaling, learn_max_side
from vizbow.recipe.schema import Recipe
from vizbow.runtime.cache import compute_cache_key


@dataclass(frozen=True)
class TrainingSet:
    """Training images with their classes, and the seed of every random choice in a fit."""

    items: Sequence[Item] = field(repr=False)
    classes: tuple[str, ...] = ()
    seed: int = 0
    vocabulary_items: Sequence[Item] = field(default=(), repr=False)
    """If not empty, the words are learned from these images instead."""
    legacy_max_side: int | None = None
    """The `max_side` of a version 1 run whose fit is repeated. See `ImageScaling.is_legacy`."""

    def __post_init__(self) -> None:
        if not self.items:
            raise InputError("There are no training images.")

    @cached_property
    def labels(self) -> Ints:
        """(images, classes) of 1, −1, and 0 for "ignore"."""
        return create_label_matrix(self.items, self.classes)

    @cached_property
    def images_key(self) -> str:
        return compute_images_key(self.items)

    @cached_property
    def key(self) -> str:
        """A hash of everything here that a fit depends on."""
        return compute_cache_key(
            self.images_key,
            compute_images_key(self.vocabulary_items),
            self.labels.tobytes().hex(),
            self.classes,
            self.seed,
            self.legacy_max_side,
        )

    def get_scaling(self, recipe: Recipe) -> ImageScaling:
        """Return the scaling to the recipe's `max_side`, or to one learned from the images."""
        if self.legacy_max_side:
            return ImageScaling(self.legacy_max_side, is_legacy=True)
        if recipe.has_objects:
            return ImageScaling(recipe.max_side or OBJECT_MAX_SIDE)
        return ImageScaling(recipe.max_side or self._learned_max_side)

    @cached_property
    def _learned_max_side(self) -> int:
        return learn_max_side([item.size for item in self.items])
