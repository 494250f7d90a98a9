"""The thread-pool map that every stage uses."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

lazy from threadpoolctl import ThreadpoolController

from vizbow.runtime.progress import report_progress

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_thread_state = threading.local()
# Results stay in memory until they are consumed, so the number of pending tasks is bounded.
_PENDING_TASKS_PER_THREAD = 16


@contextmanager
def limit_threads(thread_count: int | None) -> Iterator[None]:
    """Make `map_parallel` use `thread_count` threads inside the block, or every core if None."""
    token = _thread_limit.set(thread_count)
    try:
        yield
    finally:
        _thread_limit.reset(token)


def map_parallel[Element, Result](
    function: Callable[[Element], Result], elements: Sequence[Element], step: str
) -> Iterator[Result]:
    """Yield `function(element)` for each element, in order, computed in a thread pool.

    Parameters
    ----------
    function
        Runs with BLAS limited to one thread. A nested `map_parallel` runs serially.
    elements
        The arguments, one per call.
    step
        The name under which progress is reported.
    """
    if getattr(_thread_state, "is_worker", False):
        yield from map(function, elements)
        return
    if len(elements) < 2:
        # BLAS rounding depends on its thread count, and one image must give its result in a batch.
        with single_threaded_blas:
            yield from map(function, elements)
        return

    thread_count = _thread_limit.get() or os.process_cpu_count() or 1
    report_progress(step, 0, len(elements))
    with single_threaded_blas, ThreadPoolExecutor(thread_count, initializer=_mark_worker) as pool:
        results = pool.map(function, elements, buffersize=_PENDING_TASKS_PER_THREAD * thread_count)
        try:
            for completed, result in enumerate(results, 1):
                report_progress(step, completed, len(elements))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)


def _mark_worker() -> None:
    _thread_state.is_worker = True


@lru_cache(maxsize=1)
def _find_blas_libraries(module_count: int) -> ThreadpoolController:
    """The search takes milliseconds, and only an import can load another library."""
    return ThreadpoolController()


class _BlasThreadLimit:
    """Limits BLAS to one thread. The limit is process-wide, so its users are reference-counted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._user_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._user_count == 0:
                libraries = _find_blas_libraries(len(sys.modules))
                self._limit = libraries.limit(limits=1, user_api="blas")
            self._user_count += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._user_count -= 1
            if self._user_count == 0:
                self._limit.restore_original_limits()


single_threaded_blas = _BlasThreadLimit()
