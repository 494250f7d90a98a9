"""What extractors, coders and classifiers share: declared settings, costs, formulas, registries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from vizbow.errors import InputError

PLUGIN_HINT = "If it is a plugin, load it with --plugin FILE.py, or import its file in Python"


class Cost(NamedTuple):
    """An estimate of CPU time on one core, and of peak memory."""

    seconds: float = 0
    memory_bytes: float = 0


class Formula(NamedTuple):
    """An equation as the pages show it."""

    title: str
    lines: Sequence[str]
    """TeX: the general form, then the same with the current numbers. Never user-supplied text."""
    function: Callable[..., Any]
    """The function that computes the equation. Its source is shown beside it."""
    note: str = ""


@dataclass(frozen=True)
class Component:
    """A pipeline stage: a frozen dataclass of plain parameters and, once fitted, learned arrays.

    Cache keys, visible controls and the check for settings without effect derive from `settings`
    and `find_inactive_settings`.
    """

    title: ClassVar[str]
    """A short label for menus."""
    settings: ClassVar[tuple[str, ...]] = ()
    """The recipe settings that the component reads. Each is a field of the same name."""

    @classmethod
    def from_settings(cls, values: Mapping[str, Any]) -> Self:
        """Create the component from the entries of `values` that it declares in `settings`."""
        return cls(**{name: values[name] for name in cls.settings})

    @classmethod
    def get_plugin_digest(cls) -> str:
        """Return a digest of the user-defined code that the component runs, or "" if built in."""
        return ""

    def get_weights_digest(self) -> str:
        """Return a digest of the pretrained weights that the component reads, or "" if none."""
        return ""

    def find_inactive_settings(self) -> dict[str, str]:
        """Map each declared setting that has no effect to an assignment that would activate it."""
        return {}


class Registry[Kind: Component](Mapping[str, type[Kind]]):
    """The component classes that the recipe setting `setting` can name."""

    def __init__(
        self, setting: str, classes: Mapping[str, type[Kind]], *, accepts_plugins: bool = True
    ) -> None:
        self.setting, self.accepts_plugins = setting, accepts_plugins
        self.builtin_names = frozenset(classes)
        self._classes = dict(classes)

    def __getitem__(self, name: str) -> type[Kind]:
        return self._classes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def add_plugin(self, name: str, component_class: type[Kind]) -> None:
        """Add or replace `name`. The dictionary is copied, as other threads may be iterating."""
        self._classes = self._classes | {name: component_class}

    def remove_plugin(self, name: str) -> None:
        self._classes = {key: value for key, value in self._classes.items() if key != name}

    def format_requirement(self) -> str:
        """Return the clause that tells what to do about a name that is not registered."""
        requirement = f"it should be one of {', '.join(self)}"
        return f"{requirement}. {PLUGIN_HINT}" if self.accepts_plugins else requirement

    def create_component(self, values: Mapping[str, Any]) -> Kind:
        """Create the component that `values[self.setting]` names, configured from `values`."""
        if (name := values[self.setting]) not in self._classes:
            raise InputError(f"{self.setting} is {name!r}, but {self.format_requirement()}.")
        return self._classes[name].from_settings(values)
