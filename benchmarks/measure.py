"""The timer and the result rows that all benchmarks share."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One row of the table that `make bench` prints."""

    label: str
    value: str
    baseline: str
    result: str
    target: str = ""
    meets_target: bool = True


def measure_best_times(*functions: Callable[[], object], rounds: int = 5) -> list[float]:
    """Return each function's minimum time in seconds, over interleaved rounds after a warm-up."""
    all_times: list[list[float]] = [[] for _ in functions]
    for _ in range(rounds + 1):
        for function, times in zip(functions, all_times, strict=True):
            start = time.perf_counter()
            function()
            times.append(time.perf_counter() - start)
    return [min(times[1:]) for times in all_times]


def format_duration(seconds: float) -> str:
    """Format `seconds` to three digits, in milliseconds if it is below 1."""
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def create_duration_row(label: str, seconds: float) -> Row:
    """Return the row of a time that has no target."""
    return Row(label, format_duration(seconds), "", format_duration(seconds))


def create_speedup_row(
    label: str, seconds: float, baseline_seconds: float, baseline_name: str, min_speedup: float
) -> Row:
    """Return the row of a time and its baseline, measured under the same conditions."""
    speedup = baseline_seconds / seconds
    return Row(
        label,
        format_duration(seconds),
        f"{baseline_name} {format_duration(baseline_seconds)}",
        f"{speedup:.3g}×",
        f"{min_speedup:g}×",
        speedup >= min_speedup,
    )


def create_limit_row(label: str, value: float, limit: float, unit: str) -> Row:
    """Return the row of a `value` that must not exceed `limit`."""
    text = f"{value:.3g} {unit}"
    return Row(label, text, "", text, f"under {limit:g} {unit}", value <= limit)
