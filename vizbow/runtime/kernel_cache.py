"""The disk cache of compiled kernels, and the only use of Numba's private caching API.

Numba's own cache checks only the file that defines a kernel, so it runs stale callees after an
upgrade, and it raises if no directory is writable. Here each compiled signature is one checksummed
file, named by a digest of everything that determines its machine code.
"""

import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize

from vizbow.runtime.code_digest import compute_code_digest, record_sources
from vizbow.runtime.filesystem import evict_oldest, read_cache_file, write_cache_file
from vizbow.runtime.paths import get_cache_directory, get_user_cache_directory

# Several complete sets of kernels, so that checkouts of different versions can share the directory.
_MAX_BYTES = 256 << 20
_numba_config: Any = numba.config


def enable_disk_cache(dispatcher: Any) -> None:
    """Make a Numba dispatcher load and store its machine code in this cache."""
    if hasattr(dispatcher, "py_func"):  # NUMBA_DISABLE_JIT leaves a plain function.
        record_sources(dispatcher.py_func.__module__)
        dispatcher._cache = _KernelCache(dispatcher)


def list_cache_directories() -> list[Path]:
    """Return the directories for machine code, in order of preference."""
    if _numba_config.CACHE_DIR:
        return [Path(_numba_config.CACHE_DIR, "vizbow")]
    # VIZBOW_HOME matters only if the home directory is unwritable, as in a container.
    return [get_user_cache_directory() / "kernels", get_cache_directory() / "kernels"]


class _KernelCache(caching.NullCache):
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        target_context.refresh()
        file_name = self._compute_file_name(signature)
        for directory in list_cache_directories():
            if content := read_cache_file(directory / file_name):
                with suppress(OSError):
                    os.utime(directory / file_name)
                result_class: Any = compiler.CompileResult
                # The entry may name a module that has since moved. It is then compiled again.
                with suppress(ImportError, AttributeError):
                    return result_class._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # The code holds addresses of this process.
            return
        serializer: Any = serialize
        file_name, content = self._compute_file_name(signature), serializer.dumps(result._reduce())
        for directory in list_cache_directories():
            if write_cache_file(directory / file_name, content):
                _evict_once(directory)
                return

    def _compute_file_name(self, signature: Any) -> str:
        digest = compute_code_digest(
            self._dispatcher.py_func,
            self._dispatcher.targetoptions,
            [_describe_type(argument) for argument in getattr(signature, "args", signature)],
            self._dispatcher.targetctx.codegen().magic_tuple(),
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (_numba_config.BOUNDSCHECK, int(_numba_config.OPT)),
        )
        return f"{digest[:32]}.bin"


def _describe_type(numba_type: Any) -> object:
    """A Numba type's name omits a named tuple's fields and the code of a function argument."""
    if isinstance(numba_type, numba.types.Dispatcher):
        return numba_type.dispatcher
    if isinstance(numba_type, numba.types.BaseTuple):
        elements: Any = numba_type
        return getattr(numba_type, "instance_class", None), list(map(_describe_type, elements))
    return str(numba_type)


@cache
def _evict_once(directory: Path) -> None:
    evict_oldest(directory, _MAX_BYTES)
