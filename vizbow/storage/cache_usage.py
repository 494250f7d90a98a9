"""The size of all caches, and clearing them."""

from vizbow.pipeline.caches import DEFAULT_CACHES
from vizbow.runtime.checkpoints import clear_checkpoints
from vizbow.runtime.directory_cache import clear_cached_directories, count_cached_bytes
from vizbow.runtime.disk_cache import DiskCache, get_size_limit
from vizbow.runtime.filesystem import count_bytes


def format_cache_usage() -> str:
    """Describe the disk usage of the caches."""
    result_bytes, limit = count_bytes(DiskCache().directory), get_size_limit()
    return (
        f"Cached results take {result_bytes / 1e9:.2f} GB of at most {limit / 1e9:g} GB."
        f" Unpacked archives and teaching sets take {count_cached_bytes() / 1e9:.2f} GB; clearing"
        " keeps those used in the last hour."
    )


def clear_caches() -> None:
    """Delete every computed result, and the cached collections that are not in use."""
    DEFAULT_CACHES.clear_memory()
    DiskCache().clear()
    clear_checkpoints()
    clear_cached_directories()
