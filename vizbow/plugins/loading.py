"""The only two ways in which VizBoW imports a user's code: `--plugin` and entry points.

Both are the owner's choice. No recipe, model, run, job or link reaches this module.
"""

import hashlib
import linecache
import sys
import threading
import types
import warnings
from collections.abc import Iterable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from importlib.util import cache_from_source
from pathlib import Path

from vizbow.errors import InputError
lazy from vizbow.plugins.digest import is_user_module
lazy from vizbow.plugins.function import PluginFunction, format_exception
lazy from vizbow.plugins.registration import list_plugins, remove_plugin
lazy from vizbow.runtime.atomic import read_file
lazy from vizbow.runtime.cache import compute_cache_key, compute_source_digest

ENTRY_POINT_GROUP = "vizbow.plugins"
# A dataclass evaluates its annotations, but not an alias: `vizbow --help` must not import NumPy.
type _Plugins = list[PluginFunction]


@dataclass
class _PluginFiles:
    """The files of `--plugin`, and what their last execution read and defined."""

    paths: list[Path] = field(default_factory=list)
    source_digests: dict[Path, str] = field(default_factory=dict)
    """Of `paths` and of the user modules that they import. Empty after a failure."""
    module_names: set[str] = field(default_factory=set)
    plugins: _Plugins = field(default_factory=list)


_files, _lock = _PluginFiles(), threading.RLock()


def get_plugin_paths() -> list[Path]:
    """Return the absolute paths that were given to `load_plugin_files`."""
    return list(_files.paths)


def load_plugin_files(paths: Iterable[Path]) -> None:
    """Add `paths` to the plugin files and execute all of them.

    Raises
    ------
    InputError
        If a file is unreadable, raises an exception or registers no function.
    """
    with _lock:
        _files.paths = list(dict.fromkeys([*_files.paths, *(path.resolve() for path in paths)]))
        _execute_files()


def unload_plugin_files() -> None:
    """Remove the plugin files and their functions."""
    with _lock:
        if _files.paths:
            _files.paths = []
            _execute_files()


def refresh_plugins() -> None:
    """Load the entry points once, and execute the plugin files again if one was edited."""
    with _lock:
        _load_entry_points()
        digests = _files.source_digests
        is_current = digests and all(_hash_file(path) == digests[path] for path in digests)
        if _files.paths and not is_current:
            _execute_files()


@cache
def _load_entry_points() -> None:
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        previous_plugins = list_plugins()
        try:
            with redirect_stdout(sys.stderr):
                entry_point.load()
        except (Exception, SystemExit) as error:
            message = f"The installed plugin {entry_point.name} failed: {format_exception(error)}"
            warnings.warn(message, stacklevel=1)
            continue
        source_digest = compute_source_digest(entry_point.module.partition(".")[0])
        for plugin in set(list_plugins()).difference(previous_plugins):
            plugin.freeze_digest(source_digest)


def _execute_files() -> None:
    for name in _files.module_names:
        module_path = getattr(sys.modules.pop(name, None), "__file__", None)
        # Bytecode is validated by size and whole seconds, which a quick edit can leave equal.
        with suppress(OSError, TypeError):
            Path(cache_from_source(module_path)).unlink()  # type: ignore[arg-type]
    linecache.clearcache()
    _files.source_digests, source_digests = {}, {}
    previous_plugins, previous_modules = set(list_plugins()), set(sys.modules)
    try:
        for index, path in enumerate(_files.paths):
            source_digests[path] = _execute_file(path, f"vizbow_plugin_{index}")
    finally:
        _files.module_names = set(filter(is_user_module, set(sys.modules) - previous_modules))
    for name in sorted(_files.module_names):
        if module_path := getattr(sys.modules[name], "__file__", None):
            source_digests.setdefault(Path(module_path), _hash_file(Path(module_path)))
    for plugin in set(_files.plugins).intersection(list_plugins()):
        remove_plugin(plugin)
    _files.plugins = [plugin for plugin in list_plugins() if plugin not in previous_plugins]
    for plugin in _files.plugins:
        plugin.freeze_digest(compute_cache_key(list(source_digests.values())))
    _files.source_digests = source_digests


def _execute_file(path: Path, module_name: str) -> str:
    """Execute the file as a module that can import its neighbours. Return its source's digest."""
    try:
        source = read_file(path)
    except OSError as error:
        raise InputError(f"The plugin {path.name} cannot be read: {error.strerror}.") from None
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[module_name] = types.ModuleType(module_name)
    module.__file__ = str(path)
    previous_plugins = list_plugins()
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, InputError) else format_exception(error)
        raise InputError(f"The plugin {path.name} cannot be loaded: {reason}") from None
    if list_plugins() == previous_plugins:
        raise InputError(
            f"The plugin {path.name} registers no stage. Decorate a function with "
            '@vizbow.register_extractor("name") or @vizbow.register_coder("name").'
        )
    return hashlib.sha256(source).hexdigest()


def _hash_file(path: Path) -> str:
    with suppress(OSError):
        return hashlib.sha256(read_file(path)).hexdigest()
    return ""
