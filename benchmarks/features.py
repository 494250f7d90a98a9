"""Feature extraction against the fastest public code, on photographs of about 667 × 500."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb
from threadpoolctl import threadpool_limits

from benchmarks.measure import Row, create_speedup_row, format_duration, measure_best_times
from benchmarks.vlfeat import extract_vlfeat_features
from vizbow.array_types import Pixels
from vizbow.data.image_io import read_image
from vizbow.features.base import Extractor
from vizbow.features.dense_sift import DenseSift
from vizbow.features.keypoints import RADIUS_PER_SIZE
from vizbow.features.regions import SEGMENTATION_SCALES, RegionPairs, downscale_image
from vizbow.features.segmentation import BLUR_SIGMA, segment_image

IMAGE_COUNT = 8


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield a row for each benchmark, on a sample of Flowers-17."""
    cv2.setNumThreads(0)  # Times are for one thread an image.
    paths = sorted((data_directory / "flowers17" / "jpg").glob("*.jpg"))
    images = [read_image(path) for path in paths[:: len(paths) // IMAGE_COUNT]]
    yield _measure_upright_sift(images)
    yield _measure_oriented_sift(images[:3])
    yield from _measure_regions(images)
    yield _measure_thread_speedup("Upright dense SIFT", DenseSift(), images * 40)
    yield _measure_thread_speedup("Region descriptors", RegionPairs(), images * 4)


def _time_per_image(images: list[Pixels], *functions: Callable[[Pixels], object]) -> list[float]:
    """Return each function's mean seconds per image, on one thread."""

    def process_images(function: Callable[[Pixels], object]) -> None:
        for image in images:
            function(image)

    with threadpool_limits(1):
        times = measure_best_times(
            *(partial(process_images, function) for function in functions), rounds=3
        )
    return [seconds / len(images) for seconds in times]


def _convert_to_grey_bytes(image: Pixels) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _measure_upright_sift(images: list[Pixels]) -> Row:
    seconds, baseline_seconds = _time_per_image(
        images,
        DenseSift().extract_features,
        lambda image: extract_vlfeat_features(_convert_to_grey_bytes(image)),
    )
    return create_speedup_row(
        "Upright dense SIFT, paper's grid", seconds, baseline_seconds, "VLFeat", 20
    )


def _measure_oriented_sift(images: list[Pixels]) -> Row:
    """OpenCV receives the positions and angles, whereas our time includes computing the angles."""
    extractor, opencv_sift = DenseSift(rotation_normalised=True), cv2.SIFT.create()
    keypoints = {}
    for image in images:
        features = extractor.extract_features(image)
        assert features.angle is not None
        columns = (
            features.x - 0.5,
            features.y - 0.5,
            features.radius / RADIUS_PER_SIZE,
            np.degrees(features.angle),
        )
        keypoints[id(image)] = [cv2.KeyPoint(*row) for row in np.transpose(columns).tolist()]
    seconds, baseline_seconds = _time_per_image(
        images,
        extractor.extract_features,
        lambda image: opencv_sift.compute(_convert_to_grey_bytes(image), keypoints[id(image)]),
    )
    return create_speedup_row(
        "Rotation-normalised dense SIFT", seconds, baseline_seconds, "OpenCV", 5
    )


def _measure_regions(images: list[Pixels]) -> Iterator[Row]:
    def segment_with_scikit_image(image: Pixels) -> None:
        downscaled = downscale_image(image)
        for scale, min_size in SEGMENTATION_SCALES:
            felzenszwalb(downscaled, scale, BLUR_SIGMA, min_size)

    seconds, *baseline_times = _time_per_image(
        images,
        RegionPairs().extract_features,
        lambda image: segment_image(downscale_image(image), SEGMENTATION_SCALES),
        segment_with_scikit_image,
    )
    baseline_names = "our segmentation", "scikit-image's segmentation"
    for name, baseline_seconds in zip(baseline_names, baseline_times, strict=True):
        ratio, baseline = seconds / baseline_seconds, f"{name} {format_duration(baseline_seconds)}"
        result = f"{ratio:.2f}× its time"
        yield Row(
            "Region descriptors",
            format_duration(seconds),
            baseline,
            result,
            "at most 1.5×",
            ratio <= 1.5,
        )


def _measure_thread_speedup(name: str, extractor: Extractor, images: list[Pixels]) -> Row:
    def count_features(image: Pixels) -> int:
        return len(extractor.extract_features(image))

    with ThreadPoolExecutor(2) as pool:
        times = measure_best_times(
            lambda: sum(pool.map(count_features, images)),
            lambda: sum(map(count_features, images)),
            rounds=3,
        )
    parallel_seconds, serial_seconds = (seconds / len(images) for seconds in times)
    return create_speedup_row(
        f"{name}, two threads", parallel_seconds, serial_seconds, "one thread", 1.8
    )
