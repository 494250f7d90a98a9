"""The plugins that a task needs. A job records their versions, and never where their code is."""

from collections.abc import Mapping

from vizbow.components import PLUGIN_HINT
from vizbow.errors import InputError
from vizbow.jobs.tasks import Task
from vizbow.plugins.function import PluginFunction
from vizbow.plugins.registration import list_plugins


def list_task_plugins(task: Task) -> list[PluginFunction]:
    """Return the plugins whose name is a value anywhere in `task`, as in a recipe or an axis."""
    text = task.model_dump_json() if (plugins := list_plugins()) else ""
    return [plugin for plugin in plugins if f'{plugin.name}"' in text]


def list_task_digests(task: Task) -> list[str]:
    """Return the part of a task's cache key that changes when its plugins do."""
    return [plugin.digest for plugin in list_task_plugins(task)]


def get_source_digests(task: Task | None = None) -> dict[str, str]:
    """Map the plugins of `task`, or all plugins, to the digests of their source files."""
    plugins = list_plugins() if task is None else list_task_plugins(task)
    return {f"{plugin.setting}={plugin.name}": plugin.source_digest for plugin in plugins}


def check_source_digests(expected: Mapping[str, str]) -> None:
    """Raise InputError unless this process has the `expected` version of each plugin."""
    actual = get_source_digests()
    for name, digest in expected.items():
        if name not in actual:
            raise InputError(f"The job needs {name}, which is not loaded. {PLUGIN_HINT}.")
        if actual[name] != digest:
            raise InputError(f"The plugin {name} was edited while the job waited. Run it again.")
