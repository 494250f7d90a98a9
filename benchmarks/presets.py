"""Every preset on small and on large photos, through the command line, a job and the Python API."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.jobs import submit_evaluation, wait_for_status
from benchmarks.measure import Row, format_duration
from benchmarks.processes import compile_kernels, run_evaluate
from vizbow import ImageClassifier
from vizbow.data.loader import open_collection
from vizbow.data.splits import split_collection
from vizbow.errors import InputError
from vizbow.recipe.presets import load_presets
from vizbow.storage.cache_usage import clear_caches

_PHOTO_COUNT = 24


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table, with photos from Flowers 17 in `data_directory`."""
    with tempfile.TemporaryDirectory() as photo_directory:
        _write_large_photos(data_directory, Path(photo_directory))
        for name, preset in load_presets().items():
            try:
                preset.recipe.check_weights()
            except InputError:
                continue
            options = f"--preset {name}"
            compile_kernels(options)
            times = run_evaluate("samples", options).seconds, _time_job(name), _time_api(name)
            yield Row(
                f"`{name}`: samples by command, page's job and API; {_PHOTO_COUNT} phone photos",
                ", ".join(map(format_duration, times)),
                "",
                format_duration(run_evaluate(photo_directory, options).seconds),
            )


def _write_large_photos(data_directory: Path, output_directory: Path) -> None:
    """Write 12-megapixel photos of two classes. Flowers 17 changes class at every 80th image."""
    paths = sorted((data_directory / "flowers17" / "jpg").glob("*.jpg"))
    for index, path in enumerate(paths[80 - _PHOTO_COUNT // 2 : 80 + _PHOTO_COUNT // 2]):
        output_path = output_directory / str(2 * index // _PHOTO_COUNT) / path.name
        output_path.parent.mkdir(exist_ok=True)
        with Image.open(path) as image:
            image.resize((4032, 3024)).save(output_path, quality=92)


def _time_job(preset_name: str) -> float:
    clear_caches()
    start = time.perf_counter()
    job = submit_evaluation("samples", preset_name)
    wait_for_status(job, lambda status: status.state == "done")
    job.load_result()
    return time.perf_counter() - start


def _time_api(preset_name: str) -> float:
    split = split_collection(open_collection("samples"))
    paths = [str(item.path) for item in split.train]
    labels = [str(item.label) for item in split.train]
    clear_caches()
    start = time.perf_counter()
    ImageClassifier(preset_name).fit(paths, labels).predict([str(item.path) for item in split.test])
    return time.perf_counter() - start
