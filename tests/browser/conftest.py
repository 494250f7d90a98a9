"""One server and one browser for all tests, and a new browser session for each."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import BrowserSession, launch_chromium, run_server

expect.set_options(timeout=60_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send the browser tests to one worker, so that they share a server."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="session")
def server_address(vizbow_home):
    """The server shares its home with the tests, so it sees the runs and collections they save."""
    with run_server(vizbow_home) as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def create_session(browser, request):
    """Create sessions that share no cookies. A script error or an external request fails."""
    sessions = []
    with ExitStack() as contexts:

        def add_session(address=None, width=1280, height=720, **options):
            viewport = {"width": width, "height": height}
            context = contexts.enter_context(browser.new_context(viewport=viewport, **options))
            address = address or request.getfixturevalue("server_address")
            sessions.append(BrowserSession(context.new_page(), address))
            return sessions[-1]

        yield add_session
    for session in sessions:
        local_prefixes = (f"{session.address}/", "blob:", "data:")
        assert [url for url in session.requests if not url.startswith(local_prefixes)] == []
        assert session.script_errors == []


@pytest.fixture
def app(create_session):
    return create_session()
