"""`vizbow cache`."""

import click

from vizbow.runtime.paths import get_cache_directory
from vizbow.storage.cache_usage import clear_caches, format_cache_usage


def print_cache_usage(clear: bool) -> None:
    """Print the size and the location of the cache, after emptying it if `clear` is set."""
    if clear:
        clear_caches()
    click.echo(f"{format_cache_usage()}\nThe cache is in {get_cache_directory()}")
