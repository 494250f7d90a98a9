"""The latency of the Search page among 1,000 photos, from the release of a drag to the results."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, create_limit_row
from benchmarks.pages import create_timed_session, read_latency
from tests.support.browser import BrowserSession, launch_chromium, run_server
from vizbow.runtime.paths import get_data_directory
from vizbow.storage.workspace import Workspace

_IMAGE_COUNT, _DRAG_COUNT = 1000, 9


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the median latency on the photos of `landmarks`, filled up with those of Flowers-17."""
    collection_key = save_photo_collection(data_directory)
    with run_server(get_data_directory()) as address, launch_chromium() as browser:
        session = create_timed_session(browser, address)
        session.open_page("search", collection=collection_key)
        session.main.get_by_role("button", name="Index 1,000 images").click()
        session.locate_canvas("results").first.wait_for(timeout=600_000)
        seconds = float(np.median(time_drags(session)))
    yield create_limit_row("A box among 1,000 images, input to paint", seconds, 0.3, "s")


def save_photo_collection(data_directory: Path) -> str:
    """Copy the photos to one unlabelled directory, and return its key in links."""
    directory = get_data_directory() / "photos"
    directory.mkdir(parents=True, exist_ok=True)
    names = "landmarks/images", "flowers17/jpg"
    paths = [path for name in names for path in sorted((data_directory / name).glob("*.*"))]
    for number, path in enumerate(paths[:_IMAGE_COUNT]):
        shutil.copy(path, directory / f"{number:04}{path.suffix}")
    return Workspace.for_owner().save_collection("photos", str(directory))


def time_drags(session: BrowserSession) -> list[float]:
    """Draw random boxes of about half the image's width and height, and time each in seconds."""
    session.wait_until_idle()
    mouse, bounds = session.page.mouse, session.locate_canvas("query").bounding_box()
    assert bounds is not None
    origin, size = np.array([[bounds["x"], bounds["y"]], [bounds["width"], bounds["height"]]])
    times = []
    for fractions in np.random.default_rng(0).uniform(0.2, 0.3, (_DRAG_COUNT, 2)):
        mouse.move(*(origin + size * fractions).tolist())
        mouse.down()
        mouse.move(*(origin + size * (fractions + 0.5)).tolist(), steps=2)
        session.page.evaluate("startTimer(waitForCanvas('results'))")
        mouse.up()
        times.append(read_latency(session))
        session.wait_until_idle()
    return times
