"""From a directory to a confusion matrix on Scene-15: whole processes, with empty caches."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

from benchmarks.measure import Row, create_limit_row, create_speedup_row, format_duration
from benchmarks.processes import ProcessResult, compile_kernels, run_evaluate, run_module

_SCC_OPTIONS = "--preset scc --set words=4000"
_SPM_OPTIONS = "--preset spm --set words=4000"
_FISHER_OPTIONS = "--preset fisher"


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table, measured on Scene-15 in `data_directory`."""
    source = data_directory / "scene15"
    for options in (_SCC_OPTIONS, _SPM_OPTIONS, _FISHER_OPTIONS):
        compile_kernels(options)
    with tempfile.TemporaryDirectory() as home:
        cold_run = run_evaluate(source, _SCC_OPTIONS, Path(home))
        warm_run = run_evaluate(source, f"{_SCC_OPTIONS} --set classifier=svm", Path(home))
    peer_run = run_module("benchmarks.peer", "scc", source)
    yield from _compare_with_peer("`scc`, 4,000 words", cold_run, peer_run)
    yield create_limit_row("`scc`, 4,000 words: memory", cold_run.peak_gigabytes, 2, "GB")
    yield from _measure_core_speedup(source)
    yield _create_rerun_row("`scc` to `classifier=svm`", cold_run, warm_run)

    with tempfile.TemporaryDirectory() as home:
        cold_run = run_evaluate(source, _SPM_OPTIONS, Path(home))
        for override in ("levels=1,2", "levels=1,2,3,4", "regularisation=0.01", "classifier=svm"):
            warm_run = run_evaluate(source, f"{_SPM_OPTIONS} --set {override}", Path(home))
            yield _create_rerun_row(f"`spm` to `{override}`", cold_run, warm_run)

    peer_run = run_module("benchmarks.peer", "fisher", source)
    cold_run = run_evaluate(source, _FISHER_OPTIONS)
    yield from _compare_with_peer("grey Fisher vectors", cold_run, peer_run)


def _measure_core_speedup(source: Path) -> Iterator[Row]:
    """Timings drift, so each is the median of three interleaved rounds."""

    def time_on_cores(cores: slice) -> float:
        return run_evaluate(source, _SCC_OPTIONS, cores=cores).seconds

    rounds = []
    for _ in range(3):
        serial, parallel = time_on_cores(slice(1)), time_on_cores(slice(2))
        with ThreadPoolExecutor() as pool:
            independent = mean(pool.map(time_on_cores, (slice(0, 1), slice(1, 2)))) / 2
        rounds.append((serial, parallel, independent))
    serial, parallel, independent = map(median, zip(*rounds, strict=True))
    yield create_speedup_row("`scc`, 4,000 words: two cores", parallel, serial, "one core", 1.8)
    label = "The machine's own limit: two processes, a core each"
    yield replace(create_speedup_row(label, independent, serial, "one core", 0), target="")


def _compare_with_peer(name: str, run: ProcessResult, peer_run: ProcessResult) -> Iterator[Row]:
    label = f"Folder to matrix, {name}"
    yield create_speedup_row(label, run.seconds, peer_run.seconds, "peer pipeline", 3)
    summary, peer_summary = run.parse_json(), peer_run.parse_json()
    difference = 100 * (summary["accuracy"] - peer_summary["accuracy"])
    format_summary = "{accuracy:.1%}, {features:,.0f} features".format_map
    yield Row(
        "The same: accuracy",
        format_summary(summary),
        format_summary(peer_summary),
        f"{difference:+.1f} points",
        "within 2",
        difference > -2,
    )


def _create_rerun_row(change: str, cold_run: ProcessResult, warm_run: ProcessResult) -> Row:
    """Compare the evaluation times that the runs report, which exclude the process start-up."""
    times = warm_run.parse_json()["seconds"], cold_run.parse_json()["seconds"]
    row = create_speedup_row(f"Again after changing {change}", *times, "first run", 10)
    return replace(row, value=f"{row.value} (process: {format_duration(warm_run.seconds)})")
