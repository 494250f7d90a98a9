"""Memoisation of functions that open a task's collection, which is too slow for every rerun."""

import threading
from collections.abc import Callable

import cachetools

from vizbow.jobs.task_plugins import list_task_digests
from vizbow.jobs.tasks import Task
from vizbow.runtime.cache import compute_cache_key
from vizbow.storage.workspace import Workspace


class TaskCache[Result]:
    """Caches `function(workspace, task)` for as long as the collection's digest is unchanged."""

    def __init__(self, function: Callable[[Workspace, Task], Result]) -> None:
        self._function, self._lock = function, threading.Lock()
        self._results: cachetools.LRUCache[tuple[Workspace, str], tuple[str, Result]] = (
            cachetools.LRUCache(2048)
        )

    def __call__(self, workspace: Workspace, task: Task, collection_digest: str) -> Result:
        key = _compute_key(workspace, task)
        with self._lock:
            entry = self._results.get(key)
        if entry is None or entry[0] != collection_digest:
            entry = collection_digest, self._function(workspace, task)
            with self._lock:
                self._results[key] = entry
        return entry[1]

    def invalidate(self, workspace: Workspace, task: Task) -> None:
        """Remove the cached result for `task`."""
        with self._lock:
            self._results.pop(_compute_key(workspace, task), None)


def _compute_key(workspace: Workspace, task: Task) -> tuple[Workspace, str]:
    return workspace, compute_cache_key(task.model_dump_json(), list_task_digests(task))
