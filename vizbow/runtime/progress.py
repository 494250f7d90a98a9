"""Progress reporting through a context variable, so that no stage takes a callback parameter."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

type Reporter = Callable[[str, int, int], None]
"""Receives a step name, the completed units and the total units. It cancels the work by raising."""

_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)
_SUBRANGE_RESOLUTION = 1_000_000


@contextmanager
def use_reporter(reporter: Reporter | None) -> Iterator[None]:
    """Send all progress inside the block to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def report_progress(step: str, completed: int = 0, total: int = 1) -> None:
    """Report that `completed` of the `total` units of `step` are done."""
    if reporter := _reporter.get():
        reporter(step, completed, total)


@contextmanager
def map_progress(start: float, end: float, total: float = 1) -> Iterator[None]:
    """Map the progress inside the block onto the interval [`start`, `end`] of `total`."""
    outer_reporter = _reporter.get()

    def report_subrange(step: str, completed: int, step_total: int) -> None:
        if outer_reporter:
            position = start + (end - start) * completed / max(step_total, 1)
            units = round(_SUBRANGE_RESOLUTION * position / total)
            outer_reporter(step, units, _SUBRANGE_RESOLUTION)

    with use_reporter(report_subrange):
        yield


def iterate_with_progress[Element](
    elements: Sequence[Element],
) -> Iterator[tuple[Element, AbstractContextManager[None]]]:
    """Yield each element with a context that maps its progress onto an equal subrange."""
    for index, element in enumerate(elements):
        yield element, map_progress(index, index + 1, len(elements))
