"""The duration of the short commands, and of cancelling a job."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.jobs import submit_evaluation, wait_for_status
from benchmarks.measure import Row, create_limit_row
from benchmarks.processes import run_module
from vizbow.jobs.queue import cancel_job


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table, measured on the sets in `data_directory`."""
    yield create_limit_row("`vizbow --help`", _time_command("--help"), 0.3, "s")
    with tempfile.TemporaryDirectory() as directory:
        photo_path, model_path = Path(directory, "phone.jpg"), Path(directory, "model")
        with Image.open(data_directory / "flowers17" / "jpg" / "image_0001.jpg") as image:
            image.resize((4032, 3024)).save(photo_path, quality=92)
        for name in ("scc", "constellations", "best"):
            run_module("vizbow", "train", "samples", "--preset", name, "--out", model_path)
            label = f"`vizbow predict`, one 12-megapixel photo, `{name}`"
            yield create_limit_row(label, _time_command("predict", model_path, photo_path), 2, "s")

    job = submit_evaluation(str(data_directory / "caltech5"), "sparse-spm")
    wait_for_status(job, lambda status: status.fraction >= 0.2)
    start = time.perf_counter()
    cancel_job(job)
    yield create_limit_row("Cancelling a job", time.perf_counter() - start, 1, "s")


def _time_command(*arguments: object) -> float:
    """Return the minimum duration in seconds of three runs of `vizbow ARGUMENTS`."""
    return min(run_module("vizbow", *arguments).seconds for _ in range(3))
