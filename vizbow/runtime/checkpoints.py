"""Small JSON results from which an interrupted reproduction resumes. They are never evicted."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vizbow.runtime.filesystem import read_cache_file, write_cache_file
from vizbow.runtime.paths import get_cache_directory


def load_or_compute_checkpoint(key: str, compute: Callable[[], Any]) -> Any:
    """Return the JSON value stored under `key`, or store and return that of `compute()`."""
    path = _get_checkpoint_directory() / key
    if (content := read_cache_file(path)) is None:
        content = json.dumps(compute()).encode()
        write_cache_file(path, content)
    return json.loads(content)


def clear_checkpoints() -> None:
    """Delete every checkpoint."""
    shutil.rmtree(_get_checkpoint_directory(), ignore_errors=True)


def _get_checkpoint_directory() -> Path:
    return get_cache_directory() / "reproduced"
