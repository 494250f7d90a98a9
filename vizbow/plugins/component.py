"""What the components that wrap a user-defined function share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from vizbow.array_types import Floats
from vizbow.components import Component
from vizbow.plugins.function import PluginFunction

_MAX_REPEATED_SECONDS = 2


@dataclass(frozen=True)
class PluginComponent(Component, ABC):
    """Each registered function gets a subclass of its own, from `create_class`."""

    plugin: ClassVar[PluginFunction]

    @classmethod
    def create_class(cls, plugin: PluginFunction, **attributes: Any) -> type[Any]:
        """Return the subclass that calls `plugin`, with further class `attributes`."""
        attributes |= {"plugin": plugin, "title": plugin.name, "__module__": cls.__module__}
        return type(cls.__name__, (cls,), attributes)

    @classmethod
    def get_plugin_digest(cls) -> str:
        return cls.plugin.digest

    @abstractmethod
    def compute_fingerprint(self) -> Floats:
        """Return a few values that summarise the function's result on a fixed input."""

    def __reduce__(self) -> tuple[Any, ...]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return _restore_component, (type(self).__base__, self.plugin, values)


def _restore_component(
    base: type[PluginComponent], plugin: PluginFunction, values: dict[str, Any]
) -> Any:
    return base.create_class(plugin)(**values)


def measure_call[Result](call: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result of `call` and its seconds. A first call may import or compile."""
    for _ in range(2):
        start_time = time.perf_counter()
        result = call()
        if (seconds := time.perf_counter() - start_time) > _MAX_REPEATED_SECONDS:
            break
    return result, seconds
