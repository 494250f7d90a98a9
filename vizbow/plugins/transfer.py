"""Carries the registered functions to the processes that unpickle an estimator."""

import pickle
from collections.abc import Sequence
from contextlib import suppress

from vizbow.plugins.function import PluginFunction
from vizbow.plugins.registration import add_plugin, list_plugins


def serialize_plugins() -> list[bytes]:
    """Pickle each registered function. One that cannot be pickled is missing in the receiver."""
    contents = []
    for plugin in list_plugins():
        with suppress(Exception):
            contents.append(pickle.dumps(plugin))
    return contents


def restore_plugins(contents: Sequence[bytes]) -> None:
    """Register the result of `serialize_plugins`, except names that this process has defined.

    A reused worker process thereby replaces an earlier version, and a notebook keeps its own.
    """
    local_keys = {(each.setting, each.name) for each in list_plugins() if not each.is_unpickled}
    for content in contents:
        with suppress(Exception):  # It may need a library that this process lacks.
            plugin: PluginFunction = pickle.loads(content)
            if (plugin.setting, plugin.name) not in local_keys:
                add_plugin(plugin)
