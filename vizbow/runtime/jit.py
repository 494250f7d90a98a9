"""How every inner loop is compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba

from vizbow.runtime.kernel_cache import enable_disk_cache

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk.

    Kernels are serial and release the interpreter lock: images, not loops, are spread over
    threads, because Numba's own parallel loops abort when two visitors enter them at once.
    """
    return _compile_lazily(function)


def nonallocating_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Like `kernel`, for a loop that neither makes nor returns an array.

    It counts no references. The coders pass a dozen arrays from function to function for every
    feature, and each count is a locked instruction, which shows when the vocabulary is small.
    """
    return _compile_lazily(function, _nrt=False)


def _compile_lazily[Function: Callable[..., object]](
    function: Function, **options: Any
) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    enable_disk_cache(dispatcher)
    return cast(Function, dispatcher)
