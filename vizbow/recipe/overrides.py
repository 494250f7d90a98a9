"""Overrides of a recipe by setting name, as `--set`, sweeps, links and lessons give them."""

import difflib
import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from vizbow.errors import InputError
from vizbow.recipe.schema import Channel, Recipe
from vizbow.recipe.validation import validate_recipe

_RECIPE_SETTINGS = tuple(name for name in Recipe.model_fields if name != "channels")
SETTING_NAMES = (*Channel.model_fields, "levels", *_RECIPE_SETTINGS)


def apply_overrides(recipe: Recipe, overrides: Mapping[str, Any]) -> Recipe:
    """Return `recipe` with the settings in `overrides`.

    Parameters
    ----------
    overrides
        Values may be text, as in {"coded": "x,y", "words": "500"}. A channel setting applies to
        every channel, or only to the second if its key is `2.words`. `levels` applies to every
        pyramid, and `pyramids` has the form `x,y:1,2,3;angle:1,3`.

    Raises
    ------
    InputError
        If a key is unknown, or the resulting recipe is invalid.
    """
    fields = recipe.model_dump(mode="json")
    # Levels are applied last, so that they reach pyramids that the same call sets.
    for key, value in sorted(overrides.items(), key=lambda entry: entry[0].endswith("levels")):
        name, channel_indices = parse_key(key, len(recipe.channels))
        if name in _RECIPE_SETTINGS:
            fields[name] = value
            continue
        for channel in (fields["channels"][index] for index in channel_indices):
            if name == "levels":
                levels = {"levels": _parse_list(value)}
                channel["pyramids"] = [dict(pyramid) | levels for pyramid in channel["pyramids"]]
            elif name == "pyramids" and isinstance(value, str):
                channel[name] = [_parse_pyramid(text) for text in _parse_list(value, ";")]
            else:
                channel[name] = _parse_list(value) if name == "coded" else value
    return validate_recipe(fields)


def normalise_key(key: str) -> str:
    """Return the canonical spelling of a key: `2.tf_idf` for `2.TF-IDF`."""
    return key.strip().lower().replace("-", "_")


def parse_key(key: str, channel_count: int) -> tuple[str, range]:
    """Return the setting name in a key such as `2.tf-idf`, and the indices of its channels."""
    number, _, name = normalise_key(key).rpartition(".")
    if name not in SETTING_NAMES:
        matches = difflib.get_close_matches(name, SETTING_NAMES, n=1)
        hint = f"There are: {', '.join(SETTING_NAMES)}."
        if matches:
            hint = f'Did you mean "{matches[0]}"?'
        raise InputError(f'There is no setting "{name}". {hint}')
    if not number or name in _RECIPE_SETTINGS:
        return name, range(channel_count)
    if not re.fullmatch(r"\d{1,9}", number) or not 1 <= int(number) <= channel_count:
        raise InputError(f'There is no channel "{number[:40]}": the recipe has {channel_count}.')
    return name, range(int(number) - 1, int(number))


def split_assignment(assignment: str) -> tuple[str, str]:
    """Split text such as `words=500` into its key and its value."""
    key, separator, value = assignment.partition("=")
    if not separator:
        raise InputError(f'"{assignment}" is not of the form KEY=VALUE, such as words=500.')
    return key, value.strip()


def parse_overrides(assignments: Iterable[str]) -> dict[str, str]:
    """Convert texts such as `words=500` to a mapping for `apply_overrides`. A later key wins."""
    return dict(map(split_assignment, assignments))


def format_settings(recipe: Recipe) -> dict[str, str]:
    """Return every setting as text. One on which the channels differ has a key per channel."""
    texts = {}
    for name in Channel.model_fields:
        values = [_format_value(channel, name) for channel in recipe.channels]
        if len(set(values)) == 1:
            texts[name] = values[0]
        else:
            texts |= {f"{number}.{name}": value for number, value in enumerate(values, 1)}
    return texts | {name: _format_value(recipe, name) for name in _RECIPE_SETTINGS}


def compute_overrides(base: Recipe, recipe: Recipe) -> dict[str, str]:
    """Return the overrides that turn `base` into `recipe`. Both must have as many channels."""
    base_texts = format_settings(base)
    overrides = {
        key: value
        for key, value in format_settings(recipe).items()
        if value != base_texts.get(key, base_texts.get(key.rpartition(".")[2]))
    }
    cues, _, levels = overrides.get("pyramids", "").partition(":")
    if ";" not in levels and re.fullmatch(f"{cues}:[^;]+", base_texts.get("pyramids", "")):
        del overrides["pyramids"]
        overrides["levels"] = levels
    return overrides


def _parse_list(value: Any, separator_pattern: str = r"[,\s]") -> Any:
    if isinstance(value, Integral):
        return [value]
    if not isinstance(value, str):
        return value
    elements = (part.strip() for part in re.split(separator_pattern, value.strip("[]() ")))
    return [element for element in elements if element not in ("", "none")]


def _parse_pyramid(text: str) -> dict[str, Any]:
    cues, _, levels = text.partition(":")
    return {"cues": _parse_list(cues)} | ({"levels": _parse_list(levels)} if levels else {})


def _format_value(settings: Channel | Recipe, name: str) -> str:
    value = getattr(settings, name)
    if name == "pyramids":
        texts = (f"{','.join(entry.cues)}:{','.join(map(str, entry.levels))}" for entry in value)
        return ";".join(texts) or "none"
    if name == "coded":
        return ",".join(value) or "none"
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")
