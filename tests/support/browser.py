"""Running the app and driving it in Chromium, for the browser tests and the page benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import Browser, Locator, Page, Request, sync_playwright

from vizbow.runtime.paths import TOP_LEVEL

TIMEOUT_SECONDS = 120

_IS_IDLE_SCRIPT = """() => document.querySelector('[data-test-script-state="notRunning"]')
    && document.querySelector('[data-testid="stMain"] h1, [data-testid="stAlert"]')
    && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')
    && [...document.querySelectorAll('[data-testid="stBidiComponentIsolated"]')]
        .every((host) => host.shadowRoot?.querySelector('.slider, .board[style]'))"""


@contextmanager
def run_server(
    home: Path, script: Path = TOP_LEVEL / "app.py", environment: Mapping[str, str] = frozendict()
) -> Iterator[str]:
    """Run a fresh server that keeps its files in `home`, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "streamlit", "run", str(script)]
    command += [f"--server.port={port}", "--server.headless=true", "--logger.level=warning"]
    variables = os.environ | {"VIZBOW_HOME": str(home), **environment}
    with subprocess.Popen(command, cwd=home, env=variables, stdout=subprocess.DEVNULL) as server:
        try:
            _wait_for_port(port, server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _wait_for_port(port: int, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.03)
    raise TimeoutError(f"The server did not listen on port {port} within {TIMEOUT_SECONDS} s.")


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    """Launch the Chromium on the PATH, or else Playwright's own."""
    with sync_playwright() as playwright:
        # Without a GPU, Chromium would emulate one, at the cost of most of a core.
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )


def _is_preview_request(request: Request) -> bool:
    """A dragged slider requests its frames without a script run."""
    return "/preview/" in request.url


class BrowserSession:
    """One browser tab on the app."""

    def __init__(self, page: Page, address: str) -> None:
        self.page, self.address = page, address
        self.main = page.get_by_test_id("stMain")
        self.sidebar = page.get_by_test_id("stSidebar")
        self.requests: list[str] = []
        self.script_errors: list[str] = []
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        page.on("request", lambda request: self.requests.append(request.url))
        self._pending_previews: set[Request] = set()
        page.on("request", lambda request: self._track_preview(request))
        page.on("requestfinished", lambda request: self._pending_previews.discard(request))
        page.on("requestfailed", lambda request: self._pending_previews.discard(request))
        page.on("pageerror", lambda error: self.script_errors.append(str(error)))

    def open_page(self, path: str = "", **query: object) -> None:
        self.page.goto(f"{self.address}/{path}?{urlencode(query)}")
        self.wait_until_idle()

    def navigate_to(self, title: str) -> None:
        """Follow a link of the top bar."""
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        """Wait until the page has run and drawn. Raise if it shows a traceback."""
        # A click takes a moment to start a run, and one run may start another.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for delay_ms in (200, 100):
            self.page.wait_for_timeout(delay_ms)
            while self._pending_previews:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"A preview request took over {TIMEOUT_SECONDS} s.")
                self.page.wait_for_timeout(delay_ms)
            self.page.wait_for_function(f"""() => ({_IS_IDLE_SCRIPT})()
                || document.querySelector('[data-testid="stException"]')""")
        if exceptions := self.page.get_by_test_id("stException").all_inner_texts():
            raise AssertionError(exceptions[0])

    def drag_slider(self, name: str, fraction: float) -> None:
        """Drag a slider to `fraction` of its length, and keep the mouse button down."""
        slider = self.page.get_by_role("slider", name=name)
        slider.hover()
        box = slider.bounding_box()
        assert box is not None
        self.page.mouse.down()
        x, y = box["x"] + fraction * box["width"], box["y"] + box["height"] / 2
        self.page.mouse.move(x, y, steps=3)
        self.wait_until_idle()

    def locate_canvas(self, key: str) -> Locator:
        """Return the panels of the canvas with this key."""
        return self.page.locator(f".st-key-{key} .stage")

    def capture_canvas(self, key: str) -> list[str]:
        """Return the image of each panel of a canvas, as a data URL."""
        script = "(stages) => stages.map((stage) => stage.firstChild.toDataURL())"
        return self.locate_canvas(key).evaluate_all(script)

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def _track_preview(self, request: Request) -> None:
        if _is_preview_request(request):
            self._pending_previews.add(request)
