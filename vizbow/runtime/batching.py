"""Merging concurrent calls on single inputs into calls on batches."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Lock


class Batcher[Input, Output]:
    """Inputs that arrive while one batch runs form the next, so no call waits for a full batch."""

    def __init__(
        self, process_batch: Callable[[Sequence[Input]], Sequence[Output]], max_batch_size: int
    ) -> None:
        self._process_batch, self._max_batch_size = process_batch, max_batch_size
        self._pending: deque[tuple[Input, Future[Output]]] = deque()
        self._lock = Lock()

    def process_input(self, value: Input) -> Output:
        """Return the output for `value`, or raise the exception of its batch."""
        future = Future[Output]()
        self._pending.append((value, future))
        while not future.done():
            with self._lock:
                if not future.done():
                    self._run_batch()
        return future.result()

    def _run_batch(self) -> None:
        batch_size = min(len(self._pending), self._max_batch_size)
        values, futures = zip(*(self._pending.popleft() for _ in range(batch_size)), strict=True)
        try:
            outputs = self._process_batch(values)
        except BaseException as error:
            for future in futures:
                future.set_exception(error)
        else:
            for future, output in zip(futures, outputs, strict=True):
                future.set_result(output)
