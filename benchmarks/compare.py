"""The sweep under the α slider, and each click from a matrix cell down to a word's patches."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Locator

from benchmarks.measure import Row, create_duration_row, create_limit_row
from benchmarks.processes import run_module
from tests.support.browser import BrowserSession, launch_chromium, run_server
from vizbow.storage.workspace import Workspace

_REPEAT_COUNT = 4
# Sets `latency` to the milliseconds from the next key press to the paint of the canvas `key`.
_TIMER_SCRIPT = """(key) => {
    let start;
    window.latency = null;
    addEventListener("keydown", (event) => (start ??= event.timeStamp), true);
    addEventListener("vizbow-painted", function stopTimer({ detail }) {
        if (!start || !detail.getRootNode().host.closest(`.st-key-${key}`)) return;
        removeEventListener("vizbow-painted", stopTimer);
        requestAnimationFrame(() => setTimeout(() => (window.latency = performance.now() - start)));
    });
}"""


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table, measured on Flowers 17 in `data_directory`."""
    with TemporaryDirectory() as directory:
        home, flowers = Path(directory), str(data_directory.resolve() / "flowers17")
        alphas = ",".join(f"{step / 10:g}" for step in range(11))
        label = "Sweeping 11 values of α on the samples, whole process"
        yield create_limit_row(label, _time_sweep(home, "samples", alphas), 5, "s")
        label = "Each value of α on Flowers-17, which scores 1,020 images"
        yield create_duration_row(label, _time_sweep(home, flowers, "0.3,0.6") / 2)

        run_keys = {run.setup.source: f"run:{run.id}" for run in Workspace(home).list_runs()}
        with run_server(home) as address, launch_chromium() as browser:
            for source, name in (("samples", "the samples"), (flowers, "Flowers-17")):
                session = BrowserSession(browser.new_page(), address)
                session.open_page("compare", a=run_keys[source], b=run_keys[source])
                yield from _measure_drill_down(session, f"Drill-down on {name}")
                session.page.close()


def _time_sweep(home: Path, source: str, alphas: str) -> float:
    """Evaluate `source`, which stores a run and fills the cache, and then time a sweep of α."""
    run_module("vizbow", "evaluate", source, home=home)
    return run_module("vizbow", "sweep", source, "--vary", f"alpha={alphas}", home=home).seconds


def _measure_drill_down(session: BrowserSession, label: str) -> Iterator[Row]:
    """Time each step on cells, images and words that are not cached yet."""
    cell_times, image_times, word_times = [], [], []
    matrix = session.locate_canvas("matrices").first
    image, word = session.locate_canvas("cases").first, session.locate_canvas("reasons").nth(1)
    for repeat_index in range(_REPEAT_COUNT):
        matrix.focus()
        # The first arrow key only shows the cursor, on the selected cell or the first one.
        for key in ["ArrowDown"] + ["ArrowDown", "ArrowRight"] * (repeat_index > 0):
            matrix.press(key)
        cell_times.append(_time_selection(session, matrix, "cases"))
        image_times.append(_time_selection(session, image, "training-patches"))
        word_times.append(_time_selection(session, word, "training-patches"))
    first_label = f"{label}: the first image, which may wait for the model"
    yield create_duration_row(first_label, image_times[0])
    times_by_step = {
        "a cell's images": cell_times,
        "an image's evidence and words": image_times[1:],
        "a word's patches": word_times,
    }
    for step, times in times_by_step.items():
        yield create_limit_row(f"{label}: {step}", median(times), 0.5, "s")


def _time_selection(session: BrowserSession, panel: Locator, last_canvas_key: str) -> float:
    session.page.evaluate(_TIMER_SCRIPT, last_canvas_key)
    panel.press("Enter")
    seconds = session.page.wait_for_function("latency", polling=20).json_value() / 1000
    session.wait_until_idle()
    return seconds
