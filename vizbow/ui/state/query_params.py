"""The view as named strings, which are stored in the session and mirrored in the URL."""

import json
from functools import lru_cache

import streamlit as st

from vizbow.errors import InputError
from vizbow.recipe.overrides import apply_overrides, compute_overrides, parse_overrides
from vizbow.recipe.presets import get_preset
from vizbow.recipe.schema import Recipe
from vizbow.recipe.validation import validate_recipe

DEFAULT_COLLECTION = "samples"
_VALUES_KEY, _WRITTEN_KEY, _DIRTY_KEY = "query-values", "query-written", "query-dirty"


def get_values() -> dict[str, str]:
    """Return the session's text for each parameter that is set."""
    return st.session_state.setdefault(_VALUES_KEY, {})


def replace_values(values: dict[str, str]) -> None:
    """Store `values` in the session and in the URL."""
    st.session_state[_VALUES_KEY] = values
    st.session_state[_DIRTY_KEY] = True
    write_url()


def write_url() -> None:
    """Copy the session's values to the URL."""
    # The query is never empty, because an empty one indicates a page switch.
    query = {"collection": DEFAULT_COLLECTION} | get_values()
    st.session_state[_WRITTEN_KEY] = query
    if st.query_params.to_dict() != query:
        st.query_params.from_dict(query)


def read_external_query() -> dict[str, str] | None:
    """Return the URL's query if the app did not write it: after a link, or the Back button."""
    query = st.query_params.to_dict()
    # After two quick clicks, the browser may still report the URL from before the first.
    is_stale = st.session_state.get(_DIRTY_KEY, False)
    return query if query and query != st.session_state.get(_WRITTEN_KEY) and not is_stale else None


def clear_dirty_flag() -> None:
    """Record that a script run has ended, so the browser's URL is current again."""
    st.session_state[_DIRTY_KEY] = False


def format_recipe_text(preset_name: str, recipe: Recipe) -> str:
    """Return the overrides of the preset in `--set` syntax, or JSON if that cannot express them."""
    base = get_preset(preset_name)
    if len(base.channels) == len(recipe.channels):
        assignments = [f"{key}={value}" for key, value in compute_overrides(base, recipe).items()]
        if (text := " ".join(assignments)).split() == assignments:
            return text
    return recipe.model_dump_json(exclude_defaults=True)


@lru_cache(256)
def parse_recipe_text(preset_name: str, text: str) -> Recipe:
    """Invert `format_recipe_text`. Raise InputError if the text is invalid."""
    base = get_preset(preset_name)
    if not text.startswith("{"):
        return apply_overrides(base, parse_overrides(text.split()))
    try:
        fields = json.loads(text)
    except ValueError, RecursionError:  # ValueError includes an integer with too many digits.
        raise InputError("Its recipe is cut short or garbled.") from None
    return validate_recipe(fields)
