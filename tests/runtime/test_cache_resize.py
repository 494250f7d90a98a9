from vizbow.runtime.cache import MemoryCache


def test_resize_evicts_the_least_recently_used_results():
    cache = MemoryCache(4)
    for key in "abca":
        cache.get_or_compute(key, lambda: bytes(1_000_000))
    cache.resize(2)
    assert [key in cache for key in "abc"] == [True, False, True]
