"""Formulas with the current numbers in them, beside the source code that computes them."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import streamlit as st

from vizbow.components import Formula


def show_formulas(build: Callable[[], Iterable[Formula]], key: str = "formulas") -> None:
    """Show an expander with the formulas from `build`, which is called only while it is open."""
    expander = st.expander(
        "Formulas and code", key=key, icon=":material/function:", on_change="rerun"
    )
    if not expander.open:
        return
    for formula in build():
        math_column, code_column = expander.columns([3, 5], gap="medium")
        math_column.markdown(f"**{formula.title}**")
        for line in formula.lines:
            math_column.latex(line)
        math_column.caption(formula.note)
        code_column.code(_get_source(formula.function), wrap_lines=True)


def _get_source(function: Callable[..., Any]) -> str:
    function = inspect.unwrap(function)
    try:
        path, source = Path(inspect.getfile(function)), inspect.getsource(function)
    except OSError, TypeError:  # A plugin can be any callable.
        return "# The source code is not available."
    is_builtin = function.__module__.startswith("vizbow.")
    file_name = f"{function.__module__.replace('.', '/')}.py" if is_builtin else path.name
    return f"# {file_name}\n{source}"
