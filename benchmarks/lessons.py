"""The latency of the lessons, from a click to the frame that shows the figure."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Locator

from benchmarks.measure import Row, create_limit_row
from tests.support.browser import BrowserSession, launch_chromium, run_server
from tests.support.pretrained import needs_weights
from vizbow.lessons.loader import load_course

# The pause after each type of figure. The simulated visitor reads only a lesson's first one.
_PAUSE_MILLISECONDS = {"first": 3000, "later": 300, "evidence": 300}

# A paint counts only after the heading has changed, which implies a new figure.
_TIMER_SCRIPT = """() => addEventListener("click", ({ timeStamp }) => {
    const getHeading = () => document.querySelector('[data-testid="stMain"] h1')?.textContent;
    const previousHeading = getHeading();
    window.latency = new Promise((resolve) => addEventListener("vizbow-painted", ({ detail }) => {
        const stopTimer = () => resolve(performance.now() - timeStamp);
        const isFigure = detail.getRootNode().host.closest(".st-key-lesson-figure");
        if (isFigure && getHeading() !== previousHeading) {
            requestAnimationFrame(() => setTimeout(stopTimer));
        }
    }));
}, true)"""


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table. `data_directory` is unused."""
    latencies = {figure_type: list[float]() for figure_type in _PAUSE_MILLISECONDS}
    with (
        TemporaryDirectory() as home,
        launch_chromium() as browser,
        run_server(Path(home)) as address,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.add_init_script(f"({_TIMER_SCRIPT})()")
        session = BrowserSession(page, address)

        def time_click(target: Locator, figure_type: str) -> None:
            target.click()
            # If a check fails, the heading does not change, and this raises a timeout.
            latencies[figure_type].append(page.wait_for_function("latency").json_value() / 1000)
            page.wait_for_timeout(_PAUSE_MILLISECONDS[figure_type])

        session.open_page("lessons")
        next_button = page.locator(".st-key-lesson-next button")
        for index, lesson in enumerate(load_course().lessons.values()):
            if any(needs_weights(step.recipe) for step in lesson.steps):
                continue
            time_click(session.locate_canvas("lessons").nth(index), "first")
            time_click(next_button, "evidence")
            for _ in lesson.steps[1:]:
                time_click(next_button, "later")
                time_click(next_button, "evidence")
            page.locator(".st-key-lesson-list button").click()
            session.wait_until_idle()

        # Another seed gives a teaching set that has not been rendered yet.
        start = time.perf_counter()
        page.goto(f"{address}/lessons?lesson=8-constellations&seed=1")
        session.locate_canvas("lesson-figure").first.wait_for()
        link_seconds = time.perf_counter() - start
    yield create_limit_row("Link to a lesson whose images are not drawn yet", link_seconds, 3, "s")
    yield create_limit_row("Slowest first step of a lesson", max(latencies["first"]), 3, "s")
    yield create_limit_row("Slowest later step", max(latencies["later"]), 1, "s")
    label = "Slowest evidence, after a prediction"
    yield create_limit_row(label, max(latencies["evidence"]), 1, "s")
