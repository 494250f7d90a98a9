"""A bounded in-memory cache, and keys that hash content and source code."""

import hashlib
import json
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import cachetools
import numpy as np

_MISSING: Any = object()
_BYTES_PER_ENTRY = 1000


def compute_cache_key(*values: object) -> str:
    """Return a 32-digit hash of JSON-serialisable `values`. Stored run identifiers depend on it."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@cache
def compute_source_digest(*module_names: str) -> str:
    """Return a hash of the source of modules or packages, so that new code gets new keys.

    Raises
    ------
    ModuleNotFoundError
        If a name has no source file. A stale name would otherwise stop invalidating silently.
    """
    digest = hashlib.sha256()
    for name in module_names:
        spec = getattr(sys.modules.get(name), "__spec__", None) or find_spec(name)
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"{name} has no source file to hash.", name=name)
        origin = Path(spec.origin)
        is_package = spec.submodule_search_locations is not None
        for path in sorted(origin.parent.rglob("*.py")) if is_package else [origin]:
            digest.update(path.read_bytes())
    return digest.hexdigest()


class MemoryCache:
    """A thread-safe LRU cache, bounded in bytes. Concurrent calls compute a key only once."""

    def __init__(self, megabytes: int) -> None:
        self._results = _create_lru_cache(megabytes)
        self._lock, self._thread_state = threading.Lock(), threading.local()
        self._key_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def __contains__(self, key: str) -> bool:
        with self._lock:
            return key in self._results

    @property
    def byte_count(self) -> int:
        """The size of the cached results."""
        return int(self._results.currsize)

    def resize(self, megabytes: int) -> None:
        """Change the capacity, and evict the least recently used results that exceed it."""
        with self._lock:
            previous_results, self._results = self._results, _create_lru_cache(megabytes)
            while previous_results:
                key, result = previous_results.popitem()
                with suppress(ValueError):
                    self._results[key] = result

    def get_or_compute[Result](self, key: str, compute: Callable[[], Result]) -> Result:
        """Return the cached result for `key`, or store and return `compute()`.

        A result that is larger than the whole cache is not stored.
        """
        with self._lock:
            key_lock = self._key_locks.setdefault(key, threading.Lock())
        with key_lock:
            with self._lock:
                result = self._results.get(key, _MISSING)
            if result is _MISSING:
                result = compute()
                if not getattr(self._thread_state, "is_read_only", False):
                    with self._lock, suppress(ValueError):
                        self._results[key] = result
        return result

    @contextmanager
    def suspend_writes(self) -> Iterator[None]:
        """Store nothing that the current thread computes inside the block."""
        self._thread_state.is_read_only = True
        try:
            yield
        finally:
            self._thread_state.is_read_only = False

    def clear(self) -> None:
        """Remove every cached result."""
        with self._lock:
            self._results.clear()


def _create_lru_cache(megabytes: int) -> cachetools.LRUCache[str, Any]:
    return cachetools.LRUCache(
        megabytes << 20, getsizeof=lambda result: _BYTES_PER_ENTRY + count_array_bytes(result)
    )


def count_array_bytes(value: object) -> int:
    """Return the size of the arrays and bytes in nested dataclasses, mappings and sequences."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, bytes):
        return len(value)
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Mapping):
        value = tuple(value.values())
    return sum(map(count_array_bytes, value)) if isinstance(value, tuple | list) else 0
