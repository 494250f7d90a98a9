import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from vizbow.runtime.batching import Batcher


def test_waiting_inputs_form_bounded_batches_and_get_their_own_outputs():
    batch_sizes = []

    def process_batch(values):
        for _ in range(3000):
            if batch_sizes or len(values) + len(batcher._pending) == 12:
                break
            threading.Event().wait(0.01)
        batch_sizes.append(len(values))
        return [value**2 for value in values]

    batcher = Batcher(process_batch, 4)
    with ThreadPoolExecutor(12) as pool:
        outputs = list(pool.map(batcher.process_input, range(12), timeout=60))
    assert outputs == [value**2 for value in range(12)]
    assert sum(batch_sizes) == 12 and max(batch_sizes) == 4


def test_failed_batch_raises_and_the_next_one_runs():
    batcher = Batcher(lambda values: [1 / value for value in values], 4)
    with pytest.raises(ZeroDivisionError):
        batcher.process_input(0)
    assert batcher.process_input(4) == 0.25
