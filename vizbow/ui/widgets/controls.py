"""Streamlit widgets that show and change the view's values."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st

from vizbow.errors import InputError
from vizbow.plots.escaping import escape_markdown
from vizbow.ui.state.parameter import Parameter
from vizbow.ui.state.parameters import PRESENT


@contextmanager
def show_errors_as_toast() -> Iterator[None]:
    """Turn an InputError in a callback into a toast, so that the page still renders."""
    try:
        yield
    except InputError as error:
        st.toast(escape_markdown(str(error)), icon=":material/block:", duration="long")


def show_controlled[Value](
    widget: Callable[..., Any],
    label: str,
    key: str,
    value: Value,
    on_change: Callable[[Value], object],
    **options: Any,
) -> Value:
    """Show a widget that always displays `value`, and passes the user's input to `on_change`."""

    def handle_change() -> None:
        with show_errors_as_toast():
            on_change(st.session_state[key])

    st.session_state[key] = value
    widget(label, key=key, on_change=handle_change, **options)
    return value


def show_bound[Value: (str, int, float, bool)](
    widget: Callable[..., Any],
    label: str,
    parameter: Parameter[Value],
    *,
    default: Value | None = None,
    **options: Any,
) -> Value:
    """Show a widget for `parameter`, with its declared bounds, and return the current value."""
    default = parameter.default if default is None else default
    value = parameter.get(default=default, choices=options.get("options"))
    for option, bound in (("min_value", parameter.minimum), ("max_value", parameter.maximum)):
        if bound is not None:
            options[option] = bound

    def store_value(new_value: Value) -> None:
        parameter.set(None if new_value == default else new_value)

    key = f"selection-{parameter.name}"
    return show_controlled(widget, label, key, value, store_value, **options)


def show_choice(
    label: str, parameter: Parameter[str], labels: Mapping[str, str], **options: Any
) -> str:
    """Show a row of buttons. `labels` maps values to labels, and its first value is the default."""
    return show_bound(
        st.segmented_control,
        label,
        parameter,
        default=next(iter(labels)),
        options=list(labels),
        format_func=labels.get,
        required=True,
        size="large",
        **options,
    )


def paginate[Entry](
    entries: Sequence[Entry], page_size: int, parameter: Parameter[int]
) -> Sequence[Entry]:
    """Show the page buttons, and return the entries of the 1-based page in `parameter`."""
    page_count = max(math.ceil(len(entries) / page_size), 1)
    page_number = parameter.get(default=1, choices=range(1, page_count + 1))
    if page_count > 1:
        show_controlled(
            lambda label, **options: st.pagination(page_count, **options),
            "Page",
            f"pages-{parameter.name}",
            page_number,
            parameter.set,
        )
    return entries[(page_number - 1) * page_size : page_number * page_size]


def create_toolbar() -> st.delta_generator.DeltaGenerator:
    """Return a row for a tall page's controls. In presentation mode it is in the sidebar."""
    parent = st.sidebar if PRESENT.get() else st
    return parent.container(horizontal=True, vertical_alignment="bottom")
