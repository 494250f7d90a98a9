"""The decorators that turn one function into a stage."""

import re
from collections.abc import Callable
from typing import Any

from vizbow.components import Registry
from vizbow.encoding.registry import CODERS
from vizbow.errors import InputError
from vizbow.features.registry import EXTRACTORS
from vizbow.plugins.coder import FunctionCoder
from vizbow.plugins.component import PluginComponent
from vizbow.plugins.extractor import FunctionExtractor
from vizbow.plugins.function import PluginFunction

_NAME_PATTERN = re.compile(r"[^\W\d_][\w-]{0,39}")
_KINDS: frozendict[str, tuple[Registry[Any], type[PluginComponent]]] = frozendict(
    features=(EXTRACTORS, FunctionExtractor), coding=(CODERS, FunctionCoder)
)


def register_extractor[Function: Callable[..., Any]](
    name: str, *, covariant: bool = False, thread_safe: bool = False
) -> Callable[[Function], Function]:
    """Return a decorator that makes a function the extractor `features=name`.

    The function takes a (height, width, 3) uint8 RGB image. It returns (n, 4) keypoints of x, y
    and radius in pixels and the angle in clockwise degrees, and (n, d) descriptors.

    Parameters
    ----------
    name
        Registering it again replaces the function. A built-in name is refused.
    covariant
        Whether the keypoints move, scale and rotate with the image, as constellations need.
    thread_safe
        Whether the function may run on several images at once.
    """
    return _create_decorator("features", name, covariant=covariant, thread_safe=thread_safe)


def register_coder[Function: Callable[..., Any]](
    name: str, *, signed: bool | None = None, thread_safe: bool = False
) -> Callable[[Function], Function]:
    """Return a decorator that makes a function the coder `coding=name`.

    The function takes (n, d) vectors and (k, d) words, both float32. It returns (n, k) codes,
    dense or SciPy sparse, which are averaged over each cell.

    Parameters
    ----------
    name, thread_safe
        As for `register_extractor`.
    signed
        Whether weights can be negative. Histograms are then compared by Euclidean distance
        instead of χ². None finds out by calling the function on vectors between the words.
    """
    return _create_decorator("coding", name, signed=signed, thread_safe=thread_safe)


def list_plugins() -> list[PluginFunction]:
    """Return the registered functions."""
    return [
        component_class.plugin
        for registry, _ in _KINDS.values()
        for component_class in registry.values()
        if issubclass(component_class, PluginComponent)
    ]


def add_plugin(plugin: PluginFunction) -> None:
    registry, base = _KINDS[plugin.setting]
    registry.add_plugin(plugin.name, base.create_class(plugin))


def remove_plugin(plugin: PluginFunction) -> None:
    _KINDS[plugin.setting][0].remove_plugin(plugin.name)


def _create_decorator[Function: Callable[..., Any]](
    setting: str, name: str, **options: Any
) -> Callable[[Function], Function]:
    if not isinstance(name, str):
        raise InputError('The decorator needs a name, as in @vizbow.register_coder("my-coder").')
    if not _NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"The plugin name is {name!r}, but must be a letter followed by at most 39 letters, "
            "digits, hyphens or underscores."
        )
    if name in _KINDS[setting][0].builtin_names:
        raise InputError(f"{setting}={name} is built in and cannot be replaced. Use another name.")

    def register_function(function: Function) -> Function:
        if not callable(function):
            raise InputError(f"{setting}={name} must be a function, not {type(function).__name__}.")
        add_plugin(PluginFunction(setting, name, function, options))
        return function

    return register_function
