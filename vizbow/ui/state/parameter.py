"""Typed declarations of the query parameters in which pages keep their state."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import streamlit as st

from vizbow.ui.state import query_params

type Assignments = Mapping[Parameter[Any], str | float | None]

# For each parameter's name, the names of the parameters that its change removes.
_dependent_names: dict[str, set[str]] = {}


@dataclass(frozen=True, eq=False)
class Parameter[Value: (str, int, float, bool)]:
    """One key of the URL's query. Its values have the type of `default`."""

    name: str
    default: Value
    _: KW_ONLY
    choices: Container[Value] | None = None
    minimum: float | None = None
    maximum: float | None = None
    reset_by: tuple[Parameter[Any], ...] = ()
    """A change of any of these restores the default. The relation is not transitive."""
    always_resets: bool = False
    """Whether assigning the current value also counts as a change."""

    def __post_init__(self) -> None:
        for parameter in self.reset_by:
            _dependent_names.setdefault(parameter.name, set()).add(self.name)

    @property
    def is_set(self) -> bool:
        return self.name in query_params.get_values()

    def get(
        self, *, default: Value | None = None, choices: Container[Value] | None = None
    ) -> Value:
        """Return the current value, or the default if it is unset, malformed or out of range.

        Parameters
        ----------
        default, choices
            Replace the declared default, and narrow the declared range, where the data decide.
        """
        default = self.default if default is None else default
        if (text := query_params.get_values().get(self.name)) is None:
            return default
        try:
            value = self._parse_value(text)
        except ValueError:
            st.toast(f"The link's value for “{self.name}” is damaged, so the default is shown.")
            self.set(None)
            return default
        is_valid = self._is_in_range(value) and (choices is None or value in choices)
        return value if is_valid else default

    def set(self, value: Value | None) -> None:
        """Assign `value`, or the default for None. Call it in a callback, or before `st.rerun`."""
        update_parameters({self: value})

    def _parse_value(self, text: str) -> Value:
        value: Any = bool(int(text)) if isinstance(self.default, bool) else type(self.default)(text)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"{self.name} is {text}, which is not finite.")
        return value

    def _is_in_range(self, value: Any) -> bool:
        return (
            (self.choices is None or value in self.choices)
            and (self.minimum is None or value >= self.minimum)
            and (self.maximum is None or value <= self.maximum)
        )


def update_parameters(assignments: Assignments) -> None:
    """Assign several parameters, and reset their dependents that are not themselves assigned."""
    current_texts, texts = query_params.get_values(), _format_assignments(assignments)
    reset_names = {
        name
        for parameter in assignments
        if parameter.always_resets or texts[parameter.name] != current_texts.get(parameter.name, "")
        for name in _dependent_names.get(parameter.name, ())
    }
    retained_texts = {name: text for name, text in current_texts.items() if name not in reset_names}
    _store_texts(retained_texts | texts)


def replace_parameters(assignments: Assignments, keep: Iterable[Parameter[Any]] = ()) -> None:
    """Assign parameters, and restore the default of every other one that is not in `keep`."""
    current_texts = query_params.get_values()
    retained_texts = {parameter.name: current_texts.get(parameter.name, "") for parameter in keep}
    _store_texts(retained_texts | _format_assignments(assignments))


def _format_assignments(assignments: Assignments) -> dict[str, str]:
    return {
        parameter.name: "" if value is None else str(+value if isinstance(value, bool) else value)
        for parameter, value in assignments.items()
    }


def _store_texts(texts: dict[str, str]) -> None:
    query_params.replace_values({name: text for name, text in texts.items() if text})
