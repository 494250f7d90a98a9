import pytest

from vizbow.pipeline.caches import DEFAULT_CACHES


@pytest.fixture
def clear_results():
    """Empty the result caches, and return a function that does so again."""

    def clear_caches():
        DEFAULT_CACHES.clear_memory()
        DEFAULT_CACHES.disk_cache.clear()

    clear_caches()
    return clear_caches
