"""The one gate for cost: whether work runs in the server, runs as a job, or is refused.

The server stays below 2 GB: about 400 MB of code, 400 MB of results per image, 800 MB of fitted
stages and `MAX_INLINE_BYTES` of work in progress.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import psutil

from vizbow.components import Cost
from vizbow.data.image_io import Size
from vizbow.errors import InputError
from vizbow.pipeline.cost import (
    estimate_encoder_cost,
    estimate_model_bytes,
    estimate_model_cost,
    estimate_trace_cost,
)
from vizbow.pipeline.fitting import check_trainable
from vizbow.pipeline.training_set import TrainingSet
from vizbow.recipe.schema import Channel, Recipe
from vizbow.recipe.stages import ChannelStages

MAX_INLINE_SECONDS = 10
"""Estimates assume empty caches, and are about 1.5 times the measured CPU time."""
MAX_IMAGE_SECONDS = 5
MAX_INLINE_BYTES = 400 << 20
"""For one computation, and for all that run in the server at the same time."""
MAX_INLINE_MODEL_BYTES = 50 << 20
"""An inline fit must stay in the model cache, even while a job's model reduces its capacity."""
MAX_SERVER_MODEL_BYTES = 700 << 20
MAX_AUTOMATIC_SECONDS = 30
MAX_AUTOMATIC_BYTES = 1 << 30

_MAX_CONCURRENT_COMPUTATIONS = 4
_RESERVATION_TIMEOUT_SECONDS = 120
_WORKER_BASE_BYTES = 300 << 20
_WORKER_STARTUP_SECONDS = 2
_MAX_PARALLEL_SPEEDUP = 4


class Decision(NamedTuple):
    """How work of a given cost may run."""

    mode: Literal["inline", "automatic", "manual", "refused"]
    """An automatic job may start without a request. A manual job needs a click."""
    cost: Cost
    message: str = ""
    """The reason for a refusal."""

    @property
    def is_inline(self) -> bool:
        return self.mode == "inline"

    @property
    def is_refused(self) -> bool:
        return self.mode == "refused"

    @property
    def starts_automatically(self) -> bool:
        return self.mode in ("inline", "automatic")

    @property
    def wall_seconds(self) -> float:
        """The estimated duration as a job on this machine."""
        speedup = min(os.process_cpu_count() or 1, _MAX_PARALLEL_SPEEDUP)
        return _WORKER_STARTUP_SECONDS + self.cost.seconds / speedup


def decide_execution(cost: Cost) -> Decision:
    """Return how work of `cost` may run."""
    if cost.seconds <= MAX_INLINE_SECONDS and cost.memory_bytes <= MAX_INLINE_BYTES:
        return Decision("inline", cost)
    try:
        check_memory(cost)
    except InputError as error:
        return Decision("refused", cost, str(error))
    is_small = cost.seconds <= MAX_AUTOMATIC_SECONDS and cost.memory_bytes <= MAX_AUTOMATIC_BYTES
    return Decision("automatic" if is_small else "manual", cost)


def decide_encoder_fit(training: TrainingSet, recipe: Recipe, channel_index: int = 0) -> Decision:
    """Return how the server may obtain one fitted channel, with which it then traces images."""
    cost = estimate_encoder_cost(training, recipe, channel_index)
    try:
        _check_largest_trace(training, recipe, [recipe.channels[channel_index]])
    except InputError as error:
        return Decision("refused", cost, str(error))
    return decide_execution(cost)


def decide_model_fit(training: TrainingSet, recipe: Recipe) -> Decision:
    """Return how the server may obtain a fitted model, with which it then scores images."""
    cost = estimate_model_cost(training, recipe)
    model_bytes = estimate_model_bytes(training, recipe)
    try:
        check_trainable(training, recipe)
        _check_largest_trace(training, recipe, recipe.channels)
        check_model_bytes(model_bytes)
    except InputError as error:
        return Decision("refused", cost, str(error))
    decision = decide_execution(cost)
    if decision.is_inline and model_bytes > MAX_INLINE_MODEL_BYTES:
        return Decision("automatic", cost)
    return decision


def check_memory(cost: Cost) -> None:
    """Raise InputError if work of `cost` cannot fit in the machine's available memory."""
    required_bytes = cost.memory_bytes + _WORKER_BASE_BYTES
    if required_bytes > (available_bytes := get_available_bytes()):
        raise InputError(
            f"This needs about {_format_bytes(required_bytes)} of memory, and "
            f"{_format_bytes(available_bytes)} is available. "
            "Use fewer words, levels or images, or a smaller max_side."
        )


def get_available_bytes() -> int:
    """Return the memory that a process can allocate without swapping."""
    return int(psutil.virtual_memory().available)


def check_model_bytes(model_bytes: float) -> None:
    """Raise InputError if the server may not hold a fitted model of `model_bytes`."""
    if model_bytes > MAX_SERVER_MODEL_BYTES:
        raise InputError(
            f"This model takes about {_format_bytes(model_bytes)}, and the app's limit is "
            f"{_format_bytes(MAX_SERVER_MODEL_BYTES)}. Use fewer words, levels or images, "
            "or the commands vizbow train and vizbow predict."
        )


def check_trace_cost(stages: ChannelStages, working_size: Size, class_count: int) -> None:
    """Raise InputError if the server may not trace one image of (width, height) `working_size`."""
    check_server_cost(estimate_trace_cost(stages, working_size, class_count))


def check_server_cost(cost: Cost) -> None:
    """Raise InputError if the server may not do work of `cost` on one image."""
    if cost.seconds > MAX_IMAGE_SECONDS or cost.memory_bytes > MAX_INLINE_BYTES:
        raise InputError(
            f"One image takes about {cost.seconds:.1f} s and {_format_bytes(cost.memory_bytes)} "
            f"with these settings, and the app's limits are {MAX_IMAGE_SECONDS} s and "
            f"{_format_bytes(MAX_INLINE_BYTES)}. Use a smaller max_side, fewer words or fewer "
            "neighbours, or use the command line."
        )


class _InlineBudget:
    """A semaphore on both the number and the estimated memory of concurrent computations."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._bytes_by_thread: dict[int, float] = {}

    @contextmanager
    def reserve(self, cost: Cost, *, can_grow: bool = False) -> Iterator[None]:
        """Wait until `cost` fits beside the other computations.

        Parameters
        ----------
        can_grow
            Whether a nested call may wait to enlarge the thread's reservation. By default it does
            not wait, because the caller may hold a lock that another computation needs.

        Raises
        ------
        InputError
            If the budget stays exhausted for two minutes.
        """
        thread_id, reservations = threading.get_ident(), self._bytes_by_thread
        byte_count = min(cost.memory_bytes, MAX_INLINE_BYTES)
        outer_bytes = reservations.get(thread_id)
        if outer_bytes is not None and (not can_grow or byte_count <= outer_bytes):
            yield
            return

        def has_capacity() -> bool:
            has_memory = sum(reservations.values()) + byte_count <= MAX_INLINE_BYTES
            return has_memory and len(reservations) < _MAX_CONCURRENT_COMPUTATIONS

        try:
            with self._condition:
                # Two threads that kept their reservations while waiting would block each other.
                if reservations.pop(thread_id, None) is not None:
                    self._condition.notify_all()
                if not self._condition.wait_for(has_capacity, _RESERVATION_TIMEOUT_SECONDS):
                    raise InputError("The server is busy. Try again in a minute.")
                reservations[thread_id] = byte_count
            yield
        finally:
            with self._condition:
                reservations.pop(thread_id, None)
                if outer_bytes is not None:
                    reservations[thread_id] = outer_bytes
                self._condition.notify_all()


reserve_inline = _InlineBudget().reserve


def _check_largest_trace(
    training: TrainingSet, recipe: Recipe, channels: Sequence[Channel]
) -> None:
    sizes = map(training.get_scaling(recipe).compute_size, {item.size for item in training.items})
    largest_size = max(sizes, key=lambda size: size[0] * size[1])
    for channel in channels:
        check_trace_cost(channel.stages, largest_size, len(training.classes))


def _format_bytes(byte_count: float) -> str:
    if byte_count < 1 << 30:
        return f"{byte_count / 2**20:.0f} MB"
    return f"{byte_count / 2**30:.1f} GB"
