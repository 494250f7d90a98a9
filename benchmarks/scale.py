"""`scc` on 1,000 and on 10,000 images, which are different crops of the Scene-15 photos."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.measure import Row, create_limit_row, format_duration
from benchmarks.processes import compile_kernels, run_evaluate


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table, measured on Scene-15 in `data_directory`."""
    compile_kernels("")
    runs = []
    for image_count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as crop_directory:
            _write_crops(data_directory, Path(crop_directory), image_count)
            runs.append(run_evaluate(crop_directory, ""))
    small_run, large_run = runs
    yield create_limit_row("`scc` on 10,000 images: memory", large_run.peak_gigabytes, 4, "GB")
    ratio = large_run.seconds / small_run.seconds
    yield Row(
        "The same: time",
        format_duration(large_run.seconds),
        f"1,000 images {format_duration(small_run.seconds)}",
        f"{ratio:.1f}×",
        "10×",
        ratio <= 10,
    )


def _write_crops(data_directory: Path, output_directory: Path, image_count: int) -> None:
    photo_paths = sorted((data_directory / "scene15").glob("*/*/*.jpg"), key=lambda path: path.name)
    for index in range(image_count):
        margin, photo_index = divmod(index, len(photo_paths))
        output_path = output_directory / photo_paths[photo_index].parent.name / f"{index}.jpg"
        output_path.parent.mkdir(exist_ok=True)
        with Image.open(photo_paths[photo_index]) as photo:
            photo.crop((margin, margin, *photo.size)).save(output_path)
