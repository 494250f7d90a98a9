"""The latency of the pages, timed in Chromium from an input to the frame that shows its result."""

import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser

from benchmarks.measure import Row, create_limit_row, create_speedup_row, format_duration
from tests.support.browser import BrowserSession, launch_chromium, run_server

_KEY_PRESS_COUNT = 40
_DRAG_SECONDS = 3
_LAST_CANVAS_KEYS = frozendict(
    Start="step-predict",
    Images="current",
    Keypoints="numbers",
    Words="codes",
    Histograms="histograms",
)
"""For each page's title, the canvas that it draws last."""

_TIMER_SCRIPT = """() => {
    const runAfterFrame = (callback) => requestAnimationFrame(() => setTimeout(callback));
    window.waitForCanvas = (key) => new Promise((resolve) => {
        addEventListener("vizbow-painted", ({ detail }) => {
            if (detail.getRootNode().host.closest(`.st-key-${key}`)) runAfterFrame(resolve);
        });
    });
    window.waitForPlotly = () => new Promise((resolve) => {
        const getTitle = () => document.querySelector(".gtitle")?.textContent;
        const previousTitle = getTitle();
        const pollTitle = () => getTitle() && getTitle() !== previousTitle
            ? setTimeout(resolve)
            : requestAnimationFrame(pollTitle);
        pollTitle();
    });
    for (const name of ["keydown", "click", "pointerup"]) {
        addEventListener(name, (event) => (window.inputTime = event.timeStamp), true);
    }
    window.startTimer = (promise) => {
        window.latency = null;
        promise.then(() => (window.latency = performance.now() - inputTime));
    };
}"""

_DRAG_SCRIPT = """async (slider, seconds) => {
    let [paintCount, isDragging] = [0, true];
    addEventListener("vizbow-painted", () => (paintCount += isDragging));
    const start = performance.now();
    for (let fraction = 0; fraction < 1; fraction = (performance.now() - start) / 1000 / seconds) {
        slider.value = fraction;
        slider.dispatchEvent(new Event("input"));
        await new Promise(requestAnimationFrame);
    }
    isDragging = false;
    return paintCount / seconds;
}"""


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table. `data_directory` is unused."""
    with TemporaryDirectory() as directory, launch_chromium() as browser:
        home = Path(directory)
        environment = {"NUMBA_CACHE_DIR": str(home / "kernels")}
        for condition, limit in (("the first time ever", 15), ("later", 4)):
            label = f"Server start to first computed picture, {condition}"
            yield create_limit_row(label, _time_startup(browser, home, environment), limit, "s")

        with run_server(home, environment=environment) as address:
            session = create_timed_session(browser, address)
            seconds = _time_slowest_navigation(session)
            yield create_limit_row("Slowest switch to a visited page", seconds, 0.5, "s")
            _open_histograms(session, word_count=1000)
            times = _time_key_presses(session, "waitForCanvas('histograms')", _KEY_PRESS_COUNT)
            milliseconds = 1000 * np.percentile(times, 95)
            yield create_limit_row("Moving α, input to paint, p95", milliseconds, 100, "ms")
            yield _measure_drag_rate(session, word_count=1000, min_rate=20)
            yield _measure_drag_rate(session, word_count=4000, min_rate=10)
            session.page.context.close()

        baseline_times = _time_plain_slider(browser, home, environment)
        medians = float(np.median(times)), float(np.median(baseline_times))
        label = "Moving α, input to paint, median"
        yield create_speedup_row(label, *medians, "st.slider with Plotly", 5)


def create_timed_session(browser: Browser, address: str) -> BrowserSession:
    """Open a 1280 × 720 tab that records the latency of its inputs."""
    page = browser.new_context(viewport={"width": 1280, "height": 720}).new_page()
    page.add_init_script(f"({_TIMER_SCRIPT})()")
    return BrowserSession(page, address)


def _time_startup(browser: Browser, home: Path, environment: Mapping[str, str]) -> float:
    start = time.perf_counter()
    with run_server(home, environment=environment) as address:
        session = create_timed_session(browser, address)
        session.page.goto(address)
        session.locate_canvas("step-keypoints").wait_for()
        seconds = time.perf_counter() - start
        session.wait_until_idle()
        session.page.context.close()
    return seconds


def _time_plain_slider(browser: Browser, home: Path, environment: Mapping[str, str]) -> list[float]:
    script = Path(shutil.copy(Path(__file__).with_name("plain_slider.py"), home))
    shutil.copytree(Path(__file__).parents[1] / ".streamlit", home / ".streamlit")
    with run_server(home, script, environment) as address:
        session = create_timed_session(browser, address)
        session.open_page()
        session.page.locator(".js-plotly-plot .point").first.wait_for(state="attached")
        return _time_key_presses(session, "waitForPlotly()", _KEY_PRESS_COUNT // 5)


def _measure_drag_rate(session: BrowserSession, word_count: int, min_rate: int) -> Row:
    _open_histograms(session, word_count)
    rate = session.page.get_by_role("slider", name="alpha").evaluate(_DRAG_SCRIPT, _DRAG_SECONDS)
    return Row(
        f"Dragging α, {word_count:,} words",
        format_duration(1 / rate),
        "",
        f"{rate:.0f} a second",
        f"{min_rate} a second",
        rate >= min_rate,
    )


def _open_histograms(session: BrowserSession, word_count: int) -> None:
    session.open_page("histograms", recipe=f"words={word_count}")
    # The job that computes the curve under the slider would compete for the CPU.
    session.locate_canvas("alpha-curve").or_(session.main.get_by_text("Draw accuracy")).wait_for()
    session.wait_until_idle()


def read_latency(session: BrowserSession) -> float:
    """Wait for the tab's latency measurement, and return it in seconds."""
    return session.page.wait_for_function("latency", polling=20).json_value() / 1000


def _time_key_presses(session: BrowserSession, promise_source: str, count: int) -> list[float]:
    session.page.get_by_role("slider", name="alpha").focus()
    times = []
    for _ in range(count):
        session.page.evaluate(f"startTimer({promise_source})")
        session.page.keyboard.press("ArrowLeft")
        times.append(read_latency(session))
    return times


def _time_slowest_navigation(session: BrowserSession) -> float:
    """Return the maximum, over the pages, of the median of three repeat visits."""
    _open_histograms(session, word_count=1000)
    times_by_title: dict[str, list[float]] = {title: [] for title in _LAST_CANVAS_KEYS}
    for _ in range(4):
        for title, key in _LAST_CANVAS_KEYS.items():
            session.page.evaluate(f"startTimer(waitForCanvas('{key}'))")
            session.navigate_to(title)
            times_by_title[title].append(read_latency(session))
    return max(float(np.median(times[1:])) for times in times_by_title.values())
