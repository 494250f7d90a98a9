"""Overrides that change no result, which commands warn about and exported commands omit."""

from collections.abc import Mapping, Sequence
from typing import Any

from vizbow.errors import InputError
from vizbow.recipe.inactive_settings import list_ineffective_overrides
from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.schema import Recipe


def describe_ineffective_key(recipes: Sequence[Recipe], key: str) -> str | None:
    """Return a message that names what would activate `key`, unless it affects one of `recipes`."""
    messages: list[str] = []
    for recipe in recipes:
        if not (messages := list_ineffective_overrides(recipe, [key])):
            break
    return messages[0] if messages else None


def find_ineffective_overrides(
    base: Recipe, overrides: Mapping[str, Any], variations: Sequence[Mapping[str, Any]] = ({},)
) -> dict[str, str]:
    """Map each key that can be removed from `overrides`, with no effect, to a message.

    Parameters
    ----------
    base
        The recipe to which `overrides` apply.
    variations
        Further overrides, such as the points of a sweep. A key is kept if it affects any of them.
    """

    def create_recipes(selected: Mapping[str, Any]) -> list[Recipe]:
        recipe = apply_overrides(base, selected)
        return [apply_overrides(recipe, variation) for variation in variations]

    messages: dict[str, str] = {}
    recipes = create_recipes(overrides) if overrides else []
    for key in overrides:
        if not (message := describe_ineffective_key(recipes, key)):
            continue
        removed_keys = {key, *messages}
        try:
            reduced_recipes = create_recipes(
                {name: value for name, value in overrides.items() if name not in removed_keys}
            )
        except InputError:
            continue  # The recipe needs it, as `features=sift` needs `constellations=0`.
        if describe_ineffective_key(reduced_recipes, key):
            messages[key] = message
    return messages
