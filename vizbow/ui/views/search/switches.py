"""The switches of the search, which are stored in the link."""

from functools import partial

import streamlit as st

from vizbow.inspection.ranking import SWITCH_FIELDS, create_search_options
from vizbow.retrieval.options import SearchOptions
from vizbow.ui.state.parameter import update_parameters
from vizbow.ui.views.search.parameters import LAST_SWITCH, SWITCHES_OFF
from vizbow.ui.widgets.controls import show_controlled

_LABELS_AND_HELP = frozendict(
    {
        "tf-idf": ("tf-idf", "A word counts for more, the fewer images contain it."),
        "stop-list": ("Stop list", "The most frequent words are ignored."),
        "signatures": (
            "Signatures",
            "A shared word counts only if the two residuals, descriptor minus word, point alike.",
        ),
        "verification": (
            "Verification",
            "Images whose matches agree on one transform come first.",
        ),
        "expansion": (
            "Query expansion",
            "The verified results are searched with in turn. It needs verification.",
        ),
    }
)


def show_switches() -> SearchOptions:
    """Show a toggle for each switch, and return the current options."""
    active_names = _get_active_names()
    with st.container(horizontal=True, gap="small", key="switches"):
        for name, (label, help_text) in _LABELS_AND_HELP.items():
            show_controlled(
                st.toggle,
                label,
                f"switch-{name}",
                name in active_names,
                partial(_set_switch, name),
                help=help_text,
                disabled=name == "expansion" and "verification" not in active_names,
            )
    return create_search_options(list(active_names))


def get_previous_options() -> SearchOptions | None:
    """Return the options before the last switch, or None if the query has changed since."""
    name = LAST_SWITCH.get(choices=SWITCH_FIELDS)
    return create_search_options(list(_get_active_names() ^ {name})) if name else None


def format_last_switch() -> str:
    """Return a phrase such as "Verification on"."""
    name = LAST_SWITCH.get(choices=SWITCH_FIELDS)
    return f"{_LABELS_AND_HELP[name][0]} {'on' if name in _get_active_names() else 'off'}"


def _get_active_names() -> set[str]:
    return set(SWITCH_FIELDS) - set(SWITCHES_OFF.get().split(","))


def _set_switch(name: str, is_on: bool) -> None:
    active_names = _get_active_names() - {name} | ({name} if is_on else set())
    text = ",".join(other for other in SWITCH_FIELDS if other not in active_names)
    update_parameters({SWITCHES_OFF: text, LAST_SWITCH: name})
