"""The caches that are injected into the pipeline and into inspection."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vizbow.runtime.cache import MemoryCache
from vizbow.runtime.disk_cache import DiskCache

MODEL_CACHE_MEGABYTES = 500
_IMAGE_CACHE = MemoryCache(megabytes=250)
_MODEL_CACHE = MemoryCache(MODEL_CACHE_MEGABYTES)
_MAP_CACHE = MemoryCache(megabytes=150)


@dataclass(frozen=True)
class Caches:
    """Where intermediate results are kept. By default, the process shares the memory caches."""

    disk_cache: DiskCache | None = None
    image_cache: MemoryCache = _IMAGE_CACHE
    """Pixels, features, traces and other results per image."""
    model_cache: MemoryCache = _MODEL_CACHE
    """Samples and fitted stages, which results per image must not evict."""
    map_cache: MemoryCache = _MAP_CACHE
    """Results of a few kilobytes, which fit for every image of a large collection."""

    def load_or_compute[Result](self, key: str, compute: Callable[[], Result]) -> Result:
        """Return the result for `key` from the disk cache, if there is one, or from `compute`."""
        return self.disk_cache.load_or_compute(key, compute) if self.disk_cache else compute()

    def clear_memory(self) -> None:
        """Empty the memory caches, and leave the disk cache unchanged."""
        for memory_cache in (self.image_cache, self.model_cache, self.map_cache):
            memory_cache.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        """An unpickled estimator uses the memory caches of its new process."""
        return Caches, (self.disk_cache,)


DEFAULT_CACHES = Caches(DiskCache())
"""The caches of the app and the command line."""
NO_CACHES = Caches(None, MemoryCache(0), MemoryCache(0), MemoryCache(0))


def create_caches(directory: Path | None) -> Caches:
    """Return the shared memory caches, with a disk cache under `directory` unless it is None."""
    # A damaged cache is deleted whole, so it gets a subdirectory of its own.
    return Caches(DiskCache(directory / "vizbow-results") if directory else None)
