"""The locations of the bundled files, the user's data and the caches."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent.parent
TOP_LEVEL = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
"""The directory with `app.py`, `pages/` and `sample_data/`, in a checkout or an installed copy."""
SAMPLE_DIRECTORY = TOP_LEVEL / "sample_data"
LOOPBACK = ("127.0.0.1", "::1", "localhost")
"""The host names that only this machine can connect to."""


def get_data_directory() -> Path:
    """Return the directory of uploads, saved collections and runs."""
    home = os.environ.get("VIZBOW_HOME")
    return Path(home).resolve() if home else _find_user_directory(platformdirs.user_data_path)


def get_cache_directory() -> Path:
    """Return the directory of results that can be recomputed."""
    if os.environ.get("VIZBOW_HOME"):
        return get_data_directory() / "cache"
    return get_user_cache_directory()


def get_user_cache_directory() -> Path:
    """Return the platform's cache directory for VizBoW, regardless of VIZBOW_HOME."""
    return _find_user_directory(platformdirs.user_cache_path)


def _find_user_directory(locate: Callable[..., Path]) -> Path:
    """Without a home directory, return an unwritable path, which callers already handle."""
    with suppress(RuntimeError):
        if (directory := locate("vizbow", appauthor=False)).is_absolute():
            return directory
    return Path(os.devnull, "vizbow")
