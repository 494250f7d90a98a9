"""Named recipes. Each is a table in one of the TOML files of this directory."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vizbow.errors import InputError
from vizbow.recipe.overrides import compute_overrides
from vizbow.recipe.schema import Recipe

DEFAULT_PRESET = "scc"
FEATURED_PRESETS = ("bow", "scc", "spm", "constellations", "objects", "best")
"""The presets that menus list first."""
_MAX_OVERRIDES_IN_NAME = 3


class Preset(NamedTuple):
    """A named recipe and its description."""

    summary: str
    recipe: Recipe


@cache
def load_presets() -> frozendict[str, Preset]:
    """Return every preset by name, with the featured ones first."""
    presets = {
        name: Preset(table.pop("summary"), Recipe.model_validate(table))
        for path in sorted(Path(__file__).parent.glob("*.toml"))
        for name, table in tomllib.loads(path.read_text("utf-8")).items()
    }
    return frozendict({name: presets[name] for name in FEATURED_PRESETS} | presets)


def get_preset(name: str) -> Recipe:
    """Return the recipe of the preset `name`. Raise InputError if there is none."""
    if name not in (presets := load_presets()):
        raise InputError(f'There is no preset "{name}". The presets are: {", ".join(presets)}.')
    return presets[name].recipe


def find_nearest_preset(recipe: Recipe) -> tuple[str, dict[str, str]] | None:
    """Return the preset that needs the fewest overrides to equal `recipe`, and those overrides.

    The result is None if no preset has as many channels.
    """
    candidates = [
        (name, compute_overrides(preset.recipe, recipe))
        for name, preset in load_presets().items()
        if len(preset.recipe.channels) == len(recipe.channels)
    ]
    # In a tie, a pyramid with other levels still belongs to that pyramid's preset.
    return min(candidates, key=lambda pair: (len(pair[1]), "pyramids" in pair[1]), default=None)


def format_recipe_name(recipe: Recipe) -> str:
    """Return a short name, such as `scc words=500`."""
    nearest = find_nearest_preset(recipe)
    if nearest is None or len(nearest[1]) > _MAX_OVERRIDES_IN_NAME:
        return "custom recipe"
    name, overrides = nearest
    return " ".join([name, *(f"{key}={value}" for key, value in overrides.items())])
